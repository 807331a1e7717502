"""Write the specialist's training examples, one {"id", "prompt", "completion"} a line."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import click

from localagent.catalogue.entries import words_of
from localagent.files import replacing
from training.data.examples import Sampler

BENCHMARKS = sorted(Path(__file__).parents[2].glob("data/requests/*.jsonl"))


def records(seed: int, benchmarks: Iterable[Path]) -> Iterator[dict[str, str]]:
    """Examples in random order, without any whose request happens to be a benchmark's."""
    lines = (line for path in benchmarks for line in path.read_text(encoding="utf-8").splitlines())
    reserved = {words_of(json.loads(line)["request"]) for line in lines}
    return (example.record() for example in Sampler(seed) if words_of(example.task.request) not in reserved)


@click.command(help=__doc__)
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--count", default=40_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--exclude",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Another benchmark to keep out, besides those in data/requests.",
)
def main(output: Path, count: int, seed: int, exclude: tuple[Path, ...]) -> None:
    with replacing(output) as draft, draft.open("w", encoding="utf-8") as file:
        for number, record in enumerate(islice(records(seed, [*BENCHMARKS, *exclude]), count)):
            # The trainer skips lines that it has seen, and turns such as `finish` must recur.
            file.write(json.dumps({"id": f"{seed}.{number}", **record}, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
