"""output.csv and its Parquet twin."""

import hashlib
import tempfile
from pathlib import Path

import polars as pl

from localagent.errors import InputError
from localagent.files import replacing
from localagent.runs.job import Setup

# A spreadsheet runs a cell that starts with one of these.
_RUNS_AS_FORMULA = r"^([=+\-@\t\r])"


def check_destination(
    path: Path, setup: Setup, suffixes: tuple[str, ...] = (".csv", ".parquet"), also_read: Path | None = None
) -> None:
    """Refuse before the work starts, not after it."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
    inputs = [Path(source).resolve() for source in (setup.data, *setup.reading.joins, also_read) if source]
    if path.resolve() in inputs:
        raise InputError(f"cannot write {path}: it is one of the files being read")
    try:
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def write_output(path: Path, table: pl.DataFrame, expression: str) -> None:
    column = pl.Series("expression", [expression]).extend_constant(None, table.height - 1)
    write_table(path, table.with_columns(column), untrusted=("symbol",))


def write_table(path: Path, table: pl.DataFrame, untrusted: tuple[str, ...]) -> None:
    """What a spreadsheet would run is defused: expressions by parentheses, `untrusted` CSV cells by an apostrophe."""
    table = table.with_columns(pl.col("expression").str.replace(r"^(-.*)$", "($1)"))
    with replacing(path) as scratch:
        try:
            if path.suffix.lower() == ".parquet":
                table.write_parquet(scratch)
            else:
                table.with_columns(pl.col(untrusted).str.replace(_RUNS_AS_FORMULA, "'$1")).write_csv(scratch)
        except pl.exceptions.ComputeError as error:  # The Parquet writer reports a full disk this way.
            raise OSError(str(error).splitlines()[0]) from error


def values_digest(table: pl.DataFrame) -> str:
    """Identifies the output's values, whatever file they are saved in."""
    digest = hashlib.sha256(table["symbol"].str.join("\n").item().encode())
    digest.update(table["date"].to_physical().to_numpy().astype("<i4").tobytes())
    digest.update(table["factor"].fill_null(float("inf")).to_numpy().astype("<f8").tobytes())
    return digest.hexdigest()
