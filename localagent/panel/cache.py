"""Clean panels kept between runs, under a hash of the files' bytes, the options and the product.

An entry is its columns as NumPy arrays, then all else as text, then a checksum. Any may be deleted at any time.
"""

import ast
import os
import shutil
import struct
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from xxhash import xxh3_128

from localagent.errors import InputError
from localagent.files import cache_folder, caching, product_digest
from localagent.panel.limits import MAX_BYTES
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.read.listing import listing_of, paths_in

MOST_BYTES = 2 * 10**9
FEWEST_BYTES = 1 << 18  # Smaller files are read as quickly as an entry is.
SPARE_DISK = 10**9
TAIL = struct.Struct("<Q16s")
DTYPES = {str(dtype): dtype for dtype in (pl.Float64(), pl.String(), pl.Date(), pl.Boolean())}

Loaded = tuple[Panel, Log]


def cached(source: Any, options: ReadOptions, load: Callable[[], Loaded]) -> Loaded:
    """What `load` makes of the source, or made of the same bytes before."""
    if not caching() or not (identity := _identity(source, options)):
        return load()
    key, states = identity
    entry = cache_folder() / "panels" / f"{key}.panel"
    with suppress(Exception):  # However an entry is damaged, the files are still there to be read.
        loaded = _read(entry)
        with suppress(OSError):
            os.utime(entry)
        return loaded
    loaded = load()
    with suppress(OSError):
        if all(_state(file) == state for file, state in states.items()):  # None changed while it was read.
            _write(entry, *loaded)
    return loaded


def _identity(source: Any, options: ReadOptions) -> tuple[str, dict[Path, tuple[int, ...]]] | None:
    """The key, and each file's state before it was hashed. None for frames, pipes and small files."""
    tables = [source, *(join[1] if isinstance(join, tuple) else join for join in options.joins)]
    sources = [paths_in(table) for table in (*tables, options.benchmark) if table is not None]
    if None in sources:
        return None
    try:
        listings = [listing_of(paths) for paths in sources if paths]
        states = {file: _state(file) for listing in listings for file in listing.files}
        if not all(map(Path.is_file, states)) or not FEWEST_BYTES <= sum(s[0] for s in states.values()) <= MAX_BYTES:
            return None
        hashes = list(map(_digest, states))
    except (InputError, OSError):  # Loading will name the cause.
        return None
    # Names count as well as bytes: they give symbols, columns' names and the text of warnings.
    parts = (product_digest(), options.model_dump_json(), Path.cwd(), sources, listings, hashes)
    return xxh3_128(ascii(parts).encode()).hexdigest(), states


def _digest(file: Path) -> str:
    digest = xxh3_128()
    with file.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def _state(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _write(entry: Path, panel: Panel, log: Log) -> None:
    size = int(panel.frame.estimated_size()) + 8 * len(panel.frame) * len(panel.row_fields)
    entry.parent.mkdir(parents=True, exist_ok=True)
    if size > MOST_BYTES / 2:
        return
    _make_room(entry.parent, MOST_BYTES - size)
    if shutil.disk_usage(entry.parent).free < size + SPARE_DISK:  # The user's results come first.
        return
    values = {field.name: getattr(panel, field.name) for field in fields(panel) if field.name != "frame"}
    handle, scratch = tempfile.mkstemp(".part", dir=entry.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            digest, contents = xxh3_128(), []
            for field, column in [*(("frame", column) for column in panel.frame), *panel.row_fields.items()]:
                array, labels = _as_array(column)
                file.write(array.data)
                digest.update(array.data)
                contents.append((field, column.name, str(column.dtype), labels, array.dtype.str, array.shape))
                values.pop(field, None)
            text = ascii((contents, values, vars(log))).encode()
            digest.update(text)
            file.write(text + TAIL.pack(len(text), digest.digest()))
        Path(scratch).replace(entry)
    finally:
        Path(scratch).unlink(missing_ok=True)


def _read(entry: Path) -> Loaded:
    with entry.open("rb") as file:
        end = file.seek(-TAIL.size, os.SEEK_END)
        length, checksum = TAIL.unpack(file.read())
        file.seek(end - length)
        text = file.read(length)
        contents, values, log = ast.literal_eval(text.decode())
        file.seek(0)
        digest, arrays = xxh3_128(), []
        for *_, kind, shape in contents:
            arrays.append(array := np.empty(shape, kind))
            file.readinto(array.data)
            digest.update(array.data)
    digest.update(text)
    if digest.digest() != checksum:
        raise ValueError(f"{entry} is damaged")
    columns = []
    for (field, name, dtype, labels, *_), array in zip(contents, arrays, strict=True):
        column = _as_column(array, dtype, labels).rename(name)
        if field == "frame":
            columns.append(column)
        else:
            values[field] = column
    return Panel(pl.DataFrame(columns), **values), Log(**log)


def _as_array(column: pl.Series) -> tuple[np.ndarray, list[str | None]]:
    """Text becomes runs: a row of places in the list of labels, and a row of lengths."""
    if column.dtype != pl.String:
        numbers = (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_physical().to_numpy()
        return np.ascontiguousarray(numbers), []
    runs = column.rle().struct.unnest()
    labels = runs["value"].unique(maintain_order=True).to_list()
    places = runs["value"].replace_strict(labels, range(len(labels)), return_dtype=pl.UInt32)
    return np.stack([places.to_numpy(), runs["len"].to_numpy()]), labels


def _as_column(array: np.ndarray, dtype: str, labels: list[str | None]) -> pl.Series:
    if dtype == "String":
        return pl.Series(labels, dtype=pl.String).gather(pl.Series(array[0].repeat(array[1])))
    has_gaps = array.dtype.kind == "f" and bool(np.isnan(array.min()))
    return pl.Series(array, nan_to_null=has_gaps).cast(DTYPES[dtype])


def _make_room(folder: Path, limit: int) -> None:
    """Delete the entries that were used longest ago."""
    for status, file in sorted(((file.stat(), file) for file in folder.iterdir()), key=lambda f: -f[0].st_mtime_ns):
        if (limit := limit - status.st_size) < 0:
            file.unlink(missing_ok=True)
