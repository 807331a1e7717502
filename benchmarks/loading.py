"""Time loading against bare polars: a long CSV in two orders, a folder of one file a stock, and any other FILES."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import polars as pl

from localagent.panel.load import load_panel
from localagent.panel.simulate import simulated_market

BLOCK = 200  # Stocks simulated; copies of them under other symbols fill the file.


def bare(path: Path) -> pl.DataFrame:
    if path.is_dir():
        return pl.scan_csv(path / "*.csv", include_file_paths="symbol").collect().sort("symbol", "date")
    return (pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)).sort("symbol", "date")


def uncached(path: Path) -> None:
    with patch.dict(os.environ, LOCALAGENT_NO_CACHE="1"):
        load_panel(path)


def clean_bars(stocks: int, days: int) -> pl.DataFrame:
    block = simulated_market(stocks=BLOCK, days=days).frame.drop("amount", "vwap", "sector").cast({"volume": pl.Int64})
    return pl.concat(block.with_columns(symbol=f"C{copy:02}" + pl.col("symbol")) for copy in range(stocks // BLOCK))


def compare(name: str, path: Path, repeats: int) -> None:
    """The contenders take turns, and each keeps its best time."""
    contenders: list[Callable[[], object]] = [partial(read, path) for read in (bare, uncached, load_panel)]
    best = [float("inf")] * len(contenders)
    load_panel(path)
    for _ in range(repeats):
        for index, contender in enumerate(contenders):
            start = time.process_time()
            contender()
            best[index] = min(best[index], time.process_time() - start)
    peer, first, again = best
    print(f"| {name} | {peer:.2f} | {first:.2f} | {first / peer:.2f} | {again:.2f} | {again / peer:.2f} |", flush=True)


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--stocks", default=5000, show_default=True)
@click.option("--days", default=1250, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(files: tuple[Path, ...], stocks: int, days: int, repeats: int) -> None:
    print("| Data | polars, CPU s | localagent, CPU s | Ratio | From the cache, CPU s | Ratio |\n" + "|---" * 6 + "|")
    bars = clean_bars(stocks, days)
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, LOCALAGENT_CACHE=scratch):
        path, folder = Path(scratch, "bars.csv"), Path(scratch, "stocks")
        for order in ("symbol", "date"):
            bars.sort(order, maintain_order=True).write_csv(path)
            compare(f"CSV of {len(bars):,} rows, by {order}", path, repeats)
        folder.mkdir()
        for (symbol,), rows in bars.partition_by("symbol", as_dict=True, include_key=False).items():
            rows.write_csv(folder / f"{symbol}.csv")
        compare(f"The same as {stocks:,} files", folder, repeats)
        for file in files:
            compare(file.name, file, repeats)


if __name__ == "__main__":
    main()
