"""output.csv and its Parquet twin."""

import hashlib
import re
from pathlib import Path

import polars as pl

from localagent.errors import InputError
from localagent.files import DefaultPath, check_target, defused, replacing
from localagent.runs.job import Setup

ROWS_AT_ONCE = 500_000


def check_destination(
    path: Path, setup: Setup, suffixes: tuple[str, ...] = (".csv", ".parquet"), also_read: Path | None = None
) -> None:
    """Refuse before the work starts, not after it."""
    check_target(path, (*setup.inputs, also_read), suffixes)
    if isinstance(path, DefaultPath) and not setup.data and _holds_real_results(path):
        cause = f"{path} holds real results, and with no --data this runs on the simulated market"
        raise InputError(f"{cause}: give --data, or {path.choices}")


def _holds_real_results(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        start = file.read(1 << 16)
    signs = rb'class="badge">Simulated market|<meta name="simulated"|,SIM\d{4},|,"?the simulated market'
    return bool(start) and not re.search(signs, start)


def write_output(path: Path, table: pl.DataFrame, expression: str) -> None:
    if path.suffix.lower() == ".parquet":
        head = defused(pl.DataFrame({"expression": [expression]})).to_series()
        with replacing(path) as scratch:
            table.with_columns(head.extend_constant(None, table.height - 1)).write_parquet(scratch)
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        defused(table.head(1).with_columns(expression=pl.lit(expression)), ["symbol"]).write_csv(file)
        for part in table.slice(1).iter_slices(ROWS_AT_ONCE):
            rows = defused(part.with_columns(date=_as_text(part["date"])), ["symbol"])
            rows.write_csv(file, include_header=False, line_terminator=",\n")  # The expression's empty cell.


def _as_text(dates: pl.Series) -> pl.Series:
    """Each day is formatted once, not once for every stock, which halves the time to write the file."""
    days = dates.to_physical()
    first, last = int(days.min()), int(days.max())  # type: ignore[arg-type]
    texts = pl.int_range(first, last + 1, eager=True).cast(pl.Date).cast(pl.String)
    return (days - first).cast(pl.UInt32).cat.to(pl.Enum(texts))


def values_digest(table: pl.DataFrame) -> str:
    """Identifies the output's values, whatever file they are saved in."""
    digest = hashlib.sha256(table["symbol"].str.join("\n").item().encode())
    digest.update(table["date"].to_physical().to_numpy().astype("<i4").tobytes())
    digest.update(table["factor"].fill_null(float("inf")).to_numpy().astype("<f8").tobytes())
    return digest.hexdigest()
