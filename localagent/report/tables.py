"""The top-N backtest's tables as files."""

from collections.abc import Iterable
from pathlib import Path

from localagent.errors import InputError
from localagent.files import check_target, is_own_output, write_table
from localagent.scoring.analysis import Analysis

TABLES = ("daily", "holdings", "orders", "trades")


def check_tables(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """The user named the folder and not its files, and holdings.csv may well be their own."""
    for path in (folder / f"{name}.csv" for name in TABLES):
        check_target(path, inputs)
        if path.exists() and not is_own_output(path):
            raise InputError(f"{path} exists, and localagent did not write it: pass --tables with another folder")


def write_tables(folder: Path, analysis: Analysis | None) -> None:
    """Without a top-N backtest there are none."""
    if analysis and analysis.portfolios and (top := analysis.portfolios.top):
        check_tables(folder)
        for name in TABLES:
            table = getattr(top, name)
            write_table(
                folder / f"{name}.csv", table, untrusted=[column for column in table.columns if column == "symbol"]
            )
