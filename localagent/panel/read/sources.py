"""Paths or a frame -> the sheets in them. A file's kind is told by its first bytes, since names often lie."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from localagent.errors import InputError
from localagent.panel.limits import MAX_BYTES, MAX_ROWS, refuse_past
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.read import qlib, vipdoc
from localagent.panel.read.frames import any_frame_sheet, frame_sheet
from localagent.panel.read.header import NoTable
from localagent.panel.read.listing import Listing, is_hidden, lacks_suffix, listing_of, paths_in, plain, tables_among
from localagent.panel.read.listing import files_of as files_of
from localagent.panel.read.names import chosen_columns
from localagent.panel.read.sheet import Sheet, with_constant

PARQUET, ARROW, ZIP, OLD_WORKBOOK = b"PAR1", b"ARROW1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
BATCH_BYTES = 1 << 25
LONG_BYTES = 1 << 23
BLOCK_BYTES = 1 << 20
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError)


def _zstandard(stream: IO[bytes]) -> Any:
    import pyarrow  # type: ignore[import-untyped]

    return pyarrow.input_stream(stream, compression="zstd")


PACKED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _zstandard,
}


@dataclass(frozen=True)
class Opened:
    path: PurePath
    label: str
    content: bytes | pl.DataFrame | Path
    """A path is that of a long text file, which is not read ahead."""

    @property
    def stem(self) -> str:
        return plain(self.path).name if lacks_suffix(self.path) else plain(self.path).stem


def read_sheets(source: Any, options: ReadOptions, log: Log) -> list[Sheet]:
    """`source` is a file, a folder, a glob, several of those, or a frame."""
    if paths := paths_in(source):
        listing = listing_of(paths)
        sheets = _read_files(listing, options, log)
        if not sheets:
            raise InputError(f"no file in {', '.join(map(str, paths))} holds a table")
        listing.report(log)
    else:
        sheets = [any_frame_sheet(source, log)]
    for fields in {tuple(sheet.header.fields) for sheet in sheets}:
        log.applied.update(chosen_columns(list(fields), options.columns))
    return sheets


def _read_files(listing: Listing, options: ReadOptions, log: Log) -> list[Sheet]:
    files, sheets = listing.files, []
    sizes = {}
    for file in files:
        with _naming(file):
            sizes[file] = file.stat().st_size
    refuse_past(MAX_BYTES, sum(sizes.values()), "bytes")
    if features := [file for file in files if qlib.is_feature(file)]:
        roots = {folder: qlib.root_of(folder / "_") for folder in {file.parent for file in features}}
        for root in sorted(set(roots.values())):
            with _naming(root):
                frame = qlib.read_qlib([file for file in features if roots[file.parent] == root])
            sheets.append(frame_sheet(frame, root.name, root.name, log))
            used = {*features, *qlib.companions(root)}
            files = [file for file in files if file not in used]

    names_differ = len({file.name for file in files}) == len(files)
    labels = {file: file.name if names_differ else f"{file.parent.name}/{file.name}" for file in files}
    rows = unpacked = 0
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for batch in _batches(files, sizes):
            opened = []
            for members, passed in pool.map(lambda file: _open(file, labels[file]), batch):
                opened += members
                unpacked += sum(len(member.content) for member in members if isinstance(member.content, bytes))
                refuse_past(MAX_BYTES, unpacked, "bytes or more when unpacked")
                for kind, names in passed.skipped.items():
                    listing.skip(kind, names)
            found = _sheets(opened, options, listing if len(files) > 1 or len(opened) > 1 else None, log)
            sheets += found
            rows += sum(len(sheet.cells) for sheet in found)
            refuse_past(MAX_ROWS, rows, "rows")
    return sheets


def _batches(files: list[Path], sizes: dict[Path, int]) -> Iterator[list[Path]]:
    """So that a folder's bytes are never all in memory beside its table."""
    batch: list[Path] = []
    size = 0
    for file in files:
        batch.append(file)
        if (size := size + sizes[file]) >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@contextmanager
def _naming(file: PurePath) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot read {file}: {cause}") from error


def _open(file: Path, label: str) -> tuple[list[Opened], Listing]:
    """The file's content, or that of each table in an archive, and what the archive holds besides."""
    passed = Listing()
    with _naming(file), file.open("rb") as stream:
        if stream.peek(len(PARQUET)).startswith(PARQUET) and file.is_file():
            return [Opened(file, label, _collected(pl.scan_parquet(file, glob=False, hive_partitioning=False)))], passed
        is_binary = stream.peek(len(ARROW)).startswith((ARROW, ZIP, OLD_WORKBOOK, *PACKED)) or file.suffix == ".day"
        if not is_binary and file.stat().st_size > LONG_BYTES:
            return [Opened(file, label, file)], passed
        raw = _unpacked(stream)
        if not raw.startswith(ZIP) or not zipfile.is_zipfile(io.BytesIO(raw)):
            return [Opened(file, label, _typed(raw))], passed
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            if {"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(archive.namelist()):
                return [Opened(file, label, raw)], passed
            return list(_members(archive, file, label, passed)), passed


def _members(archive: zipfile.ZipFile, file: Path, label: str, passed: Listing) -> Iterator[Opened]:
    entries = {PurePath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist() if not entry.is_dir()}
    names = tables_among([name for name in sorted(entries) if not any(map(is_hidden, name.parts))], passed)
    refuse_past(MAX_BYTES, sum(entries[name].file_size for name in names), "bytes when unpacked")
    for name in names:
        try:
            with archive.open(entries[name]) as stream:
                content = _typed(_unpacked(stream))
        except RuntimeError as error:  # A password, or a rare compression.
            raise InputError(f"cannot read {name} in {file}; unpack the archive first") from error
        yield Opened(file.with_suffix("") / name, label if len(names) == 1 else f"{label}/{name}", content)


def _unpacked(stream: Any) -> bytes:
    unpack = next((opener for start, opener in PACKED.items() if stream.peek(len(start)).startswith(start)), None)
    if unpack is None:
        return bytes(stream.read())
    content = io.BytesIO()
    with unpack(stream) as source:
        while block := source.read(BLOCK_BYTES):  # Asked for the limit at once, gzip reserves it.
            refuse_past(MAX_BYTES, content.tell() + content.write(block), "bytes or more when unpacked")
    return content.getvalue()


def _typed(raw: bytes) -> bytes | pl.DataFrame:
    if raw.startswith((PARQUET, ARROW)):
        return _collected(pl.scan_parquet(raw) if raw.startswith(PARQUET) else pl.scan_ipc(raw))
    return raw


def _collected(scan: pl.LazyFrame) -> pl.DataFrame:
    refuse_past(MAX_ROWS, scan.select(pl.len()).collect().item(), "rows")
    return scan.collect()


def _sheets(opened: list[Opened], options: ReadOptions, listing: Listing | None, log: Log) -> list[Sheet]:
    """With a `listing`, these are some of many files, and one that holds no table is skipped."""
    found: dict[int, Iterable[Sheet]] = {}
    if len(texts := {at: file for at, file in enumerate(opened) if _is_text(file)}) > 1:
        from localagent.panel.read.alike import read_alike

        files = {at: (file.content, file.label, file.stem) for at, file in texts.items()}
        found = {at: [sheet] for at, sheet in read_alike(files, options, log).items()}  # type: ignore[arg-type]
    sheets = []
    for at, file in enumerate(opened):
        try:
            with _naming(file.path):
                sheets += [_placed(sheet, file.path) for sheet in found.get(at) or _read(file, options, log)]
        except InputError as error:
            if listing is None or not (isinstance(error, NoTable) or lacks_suffix(file.path)):
                raise InputError(f"{file.label}: {error}") from error
            listing.skip("files that hold no table", [file.label])
    return sheets


def _is_text(file: Opened) -> bool:
    is_binary = not isinstance(file.content, bytes) or file.content.startswith((ZIP, OLD_WORKBOOK))
    return not is_binary and file.path.suffix.lower() != ".day"


def _read(file: Opened, options: ReadOptions, log: Log) -> Iterable[Sheet]:
    if isinstance(file.content, pl.DataFrame):
        return [frame_sheet(file.content, file.label, file.stem, log)]
    if isinstance(file.content, bytes) and file.path.suffix.lower() == ".day":
        return [frame_sheet(vipdoc.read_daily_file(file.content, file.stem), file.label, file.stem, log)]
    # Imported here, so that a run on Parquet does not pay for them.
    if isinstance(file.content, Path) or _is_text(file):
        from localagent.panel.read.delimited import read_delimited

        return [read_delimited(file.content, file.label, file.stem, options, log)]
    from localagent.panel.read.workbook import read_workbook

    return read_workbook(file.content, file.label, file.stem, options, log)


def _placed(sheet: Sheet, file: PurePath) -> Sheet:
    """A folder named like symbol=AAPL stands for a column that its files leave out."""
    folders = file.parts[:-1]
    for folder in reversed(folders):
        name, equals, value = folder.partition("=")
        if not equals or sheet.header.symbols:
            break
        if name not in sheet.header.fields:
            sheet = with_constant(sheet, name, value)
    return replace(sheet, folders=folders[-3:])
