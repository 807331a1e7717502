"""A path, folder or glob -> the sheets in it. A file's kind is told by its first bytes, since names often lie."""

import bz2
import glob
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from localagent.errors import InputError
from localagent.panel.limits import MAX_BYTES, MAX_ROWS, refuse_past
from localagent.panel.log import Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.frames import any_frame_sheet, frame_sheet
from localagent.panel.read.header import NoTable
from localagent.panel.read.sheet import Sheet, with_constant

Sources = Any
TABLES = {".csv", ".tsv", ".txt", ".dat", ".prn", ".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xls", ".ods"}
COMPRESSED: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PARQUET, ARROW, WORKBOOKS = b"PAR1", b"ARROW1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def files_of(source: str | Path) -> list[Path]:
    """The files that a path, folder or glob stands for, in a fixed order."""
    try:
        path = Path(source).expanduser()
        if not str(source):
            raise InputError("the path of the data is empty")
        if path.exists() and not path.is_dir():
            return [path]
        if path.is_dir():
            found = [file for file in path.rglob("*") if _plain(file).suffix.lower() in TABLES]
            found = [file for file in found if not any(map(_is_hidden, file.relative_to(path).parts))]
        else:
            found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        files = sorted(file for file in found if file.is_file() and not _is_hidden(file.name))
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot read {source}: {error}") from error
    if not files:
        raise InputError(
            f"{source} holds no CSV, Parquet or Excel files" if path.is_dir() else f"{source} does not exist"
        )
    return files


def read_sheets(source: Sources, options: ReadOptions, log: Log) -> list[Sheet]:
    paths = [source] if isinstance(source, str | Path) else source
    if not isinstance(paths, list | tuple) or not all(isinstance(path, str | Path) for path in paths):
        return [any_frame_sheet(source, log)]
    files = list(dict.fromkeys(file for path in paths for file in files_of(path)))
    refuse_past(MAX_BYTES, sum(file.stat().st_size for file in files), "bytes")
    names_differ = len({file.name for file in files}) == len(files)
    sheets: list[Sheet] = []
    skipped, rows = [], 0
    for file in files:
        label = file.name if names_differ else f"{file.parent.name}/{file.name}"
        try:
            found = [_with_partitions(sheet, file) for sheet in _read_file(file, label, options, log)]
        except InputError as error:
            if len(files) == 1 or not isinstance(error, NoTable):
                raise InputError(f"{label}: {error}") from error
            skipped.append(label)
            continue
        except (OSError, EOFError, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"cannot read {file}: {cause}") from error
        sheets += found
        rows += sum(len(sheet.cells) for sheet in found)
        refuse_past(MAX_ROWS, rows, "rows")
    if not sheets:
        raise InputError(f"no file in {source} holds a table")
    if skipped:
        log.warn(f"Skipped files that hold no table: {listed(skipped)}.")
    return sheets


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _plain(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() in COMPRESSED else file


def _read_file(file: Path, label: str, options: ReadOptions, log: Log) -> list[Sheet]:
    stem = _plain(file).stem
    if unpack := COMPRESSED.get(file.suffix.lower()):
        with unpack(file) as stream:
            raw = stream.read(MAX_BYTES + 1)
        refuse_past(MAX_BYTES, len(raw), "bytes or more when unpacked")
    else:
        raw = file.read_bytes()
    if raw.startswith((PARQUET, ARROW)):
        scan = pl.scan_parquet(raw) if raw.startswith(PARQUET) else pl.scan_ipc(raw)
        refuse_past(MAX_ROWS, scan.select(pl.len()).collect().item(), "rows")
        return [frame_sheet(scan.collect(), label, stem, log)]
    # Imported here, so that a run on Parquet does not pay for them.
    if raw.startswith(WORKBOOKS):
        from localagent.panel.read.workbook import read_workbook

        return list(read_workbook(raw, label, stem, options, log))
    from localagent.panel.read.delimited import read_delimited

    return [read_delimited(raw, label, stem, options, log)]


def _with_partitions(sheet: Sheet, file: Path) -> Sheet:
    """A folder named like symbol=AAPL stands for a column that its files leave out."""
    name, equals, value = file.parent.name.partition("=")
    if not equals or name in sheet.header.fields or sheet.header.symbols:
        return sheet
    return _with_partitions(with_constant(sheet, name, value), file.parent)
