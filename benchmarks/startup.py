"""Whole commands beside those of EARLIER, a checkout of another version, taking turns on the same interpreter.

PANEL is a Parquet file of daily bars. The earlier version's libraries must be installed too.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.cost import Cost, cost

ROOT = Path(__file__).parents[1]
FORMULA = "-ts_corr(close, volume, 10)"
REQUEST = "20-day correlation of close and volume"
LAUNCH = ("-c", "from localagent.cli import main; main()")
# These run in processes of their own, as a child's peak memory starts from its parent's.
AS_CSV = "import polars, sys; polars.read_parquet(sys.argv[1]).write_csv(sys.argv[2])"
LARGE = "from benchmarks.loading import clean_bars; import sys; clean_bars(5000, 1250).write_csv(sys.argv[1])"
AS_FOLDER = """import polars, sys
for (symbol,), rows in polars.read_csv(sys.argv[1]).partition_by("symbol", as_dict=True, include_key=False).items():
    rows.write_csv(f"{sys.argv[2]}/{symbol}.csv")"""
UNCACHED = {"LOCALAGENT_NO_CACHE": "1"}


@dataclass
class Race:
    earlier: Path
    panel: Path
    folder: Path
    count: int

    def made(self, name: str, script: str, *sources: Path) -> Path:
        path = self.folder / name
        if not path.exists():
            if not path.suffix:
                path.mkdir()
            subprocess.run([sys.executable, "-c", script, *sources, path], cwd=ROOT, check=True)
        return path

    def run(
        self,
        checkout: Path,
        arguments: Sequence[str | Path],
        settings: Mapping[str, str] = {},
        statuses: Sequence[int] = (0,),
    ) -> Cost:
        own = {"PYTHONPATH": str(checkout), "LOCALAGENT_CACHE": str(self.folder / f"cache-{checkout == ROOT}")}
        return cost([sys.executable, *arguments], self.folder, {**own, **settings}, statuses)

    def mine(self, checkout: Path, *words: str, statuses: Sequence[int] = (0,)) -> tuple[Cost, Cost]:
        """What the model's turns cost, and what the rest of the command does."""
        note = self.folder / "turns.txt"
        command = (ROOT / "benchmarks/turns.py", note, "mine", "--data", self.panel, *words)
        whole = self.run(checkout, command, statuses=statuses)
        cpu, wall = map(float, note.read_text().split())
        return Cost(cpu, wall, whole.gigabytes), Cost(whole.cpu - cpu, whole.wall - wall, whole.gigabytes)

    def both(self, measure: Callable[[Path], Cost]) -> tuple[Cost, Cost]:
        """The earlier version's medians and ours, after one run of ours to fill its caches."""
        measure(ROOT)
        rounds = [(measure(self.earlier), measure(ROOT)) for _ in range(self.count)]
        theirs, ours = (Cost(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True))
        return theirs, ours

    def evals(self, data: Path, settings: Mapping[str, str] = {}) -> tuple[Cost, Cost]:
        return self.both(lambda checkout: self.run(checkout, (*LAUNCH, "eval", FORMULA, "--data", data), settings))


Rows = Iterator[tuple[str, tuple[Cost, Cost]]]


def help_rows(race: Race) -> Rows:
    def bare_or_ours(checkout: Path) -> Cost:
        return race.run(checkout, (*LAUNCH, "--help") if checkout == ROOT else ("-c", "import click"))

    yield "`--help`, beside `import click`", race.both(bare_or_ours)
    yield "`--help`", race.both(lambda checkout: race.run(checkout, (*LAUNCH, "--help")))


def eval_rows(race: Race) -> Rows:
    csv = race.made("panel.csv", AS_CSV, race.panel)
    yield "`eval`, CSV, second run", race.evals(csv)
    yield "`eval`, CSV, no cache", race.evals(csv, UNCACHED)
    yield "`eval`, Parquet, no cache", race.evals(race.panel, UNCACHED)


def mine_rows(race: Race) -> Rows:
    def outside_turns(checkout: Path) -> Cost:
        _, outside = race.mine(checkout, REQUEST)
        return outside

    outside_turns(race.earlier)  # sets up its model
    yield "`mine`, second run, outside the model's turns", race.both(outside_turns)


def turn_rows(race: Race) -> Rows:
    from localagent.runs.batch.requests import read_requests  # Any sooner, it would add to the memory of `--help`.

    lines = read_requests(ROOT / "data/requests/tuning_varied.jsonl")
    requests = [line.request for line in lines[:: len(lines) // race.count]]
    waiting = {race.earlier: iter(requests), ROOT: iter([REQUEST, *requests])}

    def in_turns(checkout: Path) -> Cost:
        turns, _ = race.mine(checkout, "--threads", "1", "--", next(waiting[checkout]), statuses=(0, 3))
        return turns

    yield "`mine`, the model's turns, over varied requests", race.both(in_turns)


def large_rows(race: Race) -> Rows:
    csv = race.made("large.csv", LARGE)
    yield "`eval`, 5,000 stocks × 1,250 days, no cache", race.evals(csv, UNCACHED)
    yield "The same, second run", race.evals(csv)


def folder_rows(race: Race) -> Rows:
    stocks = race.made("stocks", AS_FOLDER, race.made("large.csv", LARGE))
    yield "The same as 5,000 files, no cache", race.evals(stocks, UNCACHED)


PARTS = {
    "help": help_rows,
    "eval": eval_rows,
    "mine": mine_rows,
    "turns": turn_rows,
    "large": large_rows,
    "folder": folder_rows,
}


@click.command(help=__doc__)
@click.argument("earlier", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("panel", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--only", "parts", type=click.Choice(list(PARTS)), multiple=True, default=list(PARTS))
@click.option("--count", default=5, show_default=True, help="Runs of each.")
@click.option("--folder", type=click.Path(resolve_path=True, path_type=Path), help="Keep the data and caches here.")
def main(earlier: Path, panel: Path, parts: tuple[str, ...], count: int, folder: Path | None) -> None:
    click.echo("| Command | Earlier, CPU s | Now, CPU s | Ratio | Ratio of wall time | Earlier, GB | Now, GB |")
    click.echo("|---" * 7 + "|")
    with TemporaryDirectory() as scratch:
        race = Race(earlier, panel, folder or Path(scratch), count)
        race.folder.mkdir(parents=True, exist_ok=True)
        for name, (old, new) in (row for part in parts for row in PARTS[part](race)):
            times = f"{old.cpu:.3f} | {new.cpu:.3f} | {old.cpu / new.cpu:.2f} | {old.wall / new.wall:.2f}"
            click.echo(f"| {name} | {times} | {old.gigabytes:.2f} | {new.gigabytes:.2f} |")


if __name__ == "__main__":
    main()
