"""Write the specialist's training examples, one a line: pieces of text, and whether each is to be learnt."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import click

from localagent.files import replacing
from localagent.request.reading import paraphrase
from training.data.examples import FOLLOW_UP_SHARE, Sampler
from training.data.lessons import Lesson

BENCHMARKS = sorted(Path(__file__).parents[2].glob("data/requests/*.jsonl"))
_LONG, _ALIKE = 8, 0.75
"""A request of this many words is also matched by one that shares this much of them."""


def shape_of(words: str) -> str:
    return re.sub(r"[\d.]+", "#", words)


def lessons(seed: int, benchmarks: Iterable[Path], follow_ups: float = FOLLOW_UP_SHARE) -> Iterator[Lesson]:
    """In random order, without any that the model would read as a benchmark's request, whatever its numbers."""
    lines = (line for path in benchmarks for line in path.read_text(encoding="utf-8").splitlines())
    reserved = {shape_of(paraphrase(json.loads(line)["request"])) for line in lines}
    long = [words for shape in reserved if len(words := set(shape.split())) >= _LONG]

    def is_reserved(shape: str) -> bool:
        words = set(shape.split())
        return shape in reserved or any(len(words & other) >= _ALIKE * len(words | other) for other in long)

    return (lesson for lesson in Sampler(seed, follow_ups) if not is_reserved(shape_of(lesson.reading.words)))


@click.command(help=__doc__)
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--count", default=40_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--follow-ups", type=click.FloatRange(0, 0.9), default=FOLLOW_UP_SHARE, help="Their share of the draws.")
@click.option(
    "--exclude",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Another benchmark to keep out, besides those in data/requests.",
)
def main(output: Path, count: int, seed: int, follow_ups: float, exclude: tuple[Path, ...]) -> None:
    with replacing(output) as draft, draft.open("w", encoding="utf-8") as file:
        for lesson in islice(lessons(seed, [*BENCHMARKS, *exclude], follow_ups), count):
            file.write(json.dumps(lesson.pieces(), ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
