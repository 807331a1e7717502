"""Time loading a clean CSV against a bare polars.read_csv and sort, and any other files against a bare read."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import polars as pl

from localagent.panel.load import load_panel
from localagent.panel.simulate import simulated_market

DAYS = 2500
BLOCK = 200  # Stocks simulated; copies of them under other symbols fill the file.


def bare(path: Path) -> pl.DataFrame:
    return (pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)).sort("symbol", "date")


def clean_bars(rows: int) -> pl.DataFrame:
    block = simulated_market(stocks=BLOCK, days=DAYS).frame.drop("amount", "vwap", "sector").cast({"volume": pl.Int64})
    copies = (block.with_columns(symbol=f"{copy:02}" + pl.col("symbol")) for copy in range(rows // len(block) + 1))
    return pl.concat(copies).head(rows)


def compare(name: str, path: Path, repeats: int) -> None:
    """The contenders take turns, and each keeps its best time."""
    contenders: list[Callable[[], object]] = [partial(bare, path), partial(load_panel, path)]
    best = [float("inf")] * 2
    for _ in range(repeats):
        for index, contender in enumerate(contenders):
            start = time.perf_counter()
            contender()
            best[index] = min(best[index], time.perf_counter() - start)
    print(f"| {name} | {best[0]:.2f} | {best[1]:.2f} | {best[1] / best[0]:.2f} |", flush=True)


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(files: tuple[Path, ...], rows: int, repeats: int) -> None:
    print("| File | polars read and sort, s | localagent, s | Ratio |\n|---|---|---|---|")
    bars = clean_bars(rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bars.csv"
        for order in ("symbol", "date"):
            bars.sort(order, maintain_order=True).write_csv(path)
            compare(f"CSV, {rows:,} rows, in order of {order}", path, repeats)
    for file in files:
        compare(file.name, file, repeats)


if __name__ == "__main__":
    main()
