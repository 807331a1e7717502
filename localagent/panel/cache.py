"""Clean panels kept between runs, under a hash of the files' bytes, the options and the product.

An entry is a zip of arrays, whose checksums are verified as it is read. Any may be deleted at any time.
"""

import ast
import hashlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.files import cache_folder, caching, product_digest, sha256_of
from localagent.panel.limits import MAX_BYTES
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.read.listing import listing_of, paths_in

MOST_BYTES = 2 * 10**9
FEWEST_BYTES = 1 << 18  # Smaller files are read as quickly as an entry is.
SPARE_DISK = 10**9
DTYPES = {str(dtype): dtype for dtype in (pl.Float64(), pl.String(), pl.Date(), pl.Boolean())}

Loaded = tuple[Panel, Log]


def cached(source: Any, options: ReadOptions, load: Callable[[], Loaded]) -> Loaded:
    """What `load` makes of the source, or made of the same bytes before."""
    if not caching() or not (identity := _identity(source, options)):
        return load()
    key, states = identity
    entry = cache_folder() / "panels" / f"{key}.zip"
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
        hashes = list(map(sha256_of, states))
    except (InputError, OSError):  # Loading will name the cause.
        return None
    # Names count as well as bytes: they give symbols, columns' names and the text of warnings.
    parts = (product_digest(), options.model_dump_json(), Path.cwd(), sources, listings, hashes)
    return hashlib.sha256(ascii(parts).encode()).hexdigest(), states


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
        with os.fdopen(handle, "wb") as file, zipfile.ZipFile(file, "w") as archive:
            columns = [_write_column(archive, str(at), column) for at, column in enumerate(panel.frame)]
            rows = {name: _write_column(archive, name, values.pop(name)) for name in panel.row_fields}
            archive.writestr("contents", ascii((columns, rows, values, vars(log))))
        Path(scratch).replace(entry)
    finally:
        Path(scratch).unlink(missing_ok=True)


def _read(entry: Path) -> Loaded:
    with zipfile.ZipFile(entry) as archive:
        columns, rows, values, log = ast.literal_eval(archive.read("contents").decode())
        frame = pl.DataFrame([_read_column(archive, str(at), *column) for at, column in enumerate(columns)])
        values |= {name: _read_column(archive, name, *column) for name, column in rows.items()}
    return Panel(frame, **values), Log(**log)


def _write_column(archive: zipfile.ZipFile, key: str, column: pl.Series) -> tuple[str, str, list[str | None]]:
    """Returns its name, its type and, for text, the labels that the array points to."""
    labels: list[str | None] = []
    if column.dtype == pl.String:
        runs = column.rle().struct.unnest()
        labels = runs["value"].unique(maintain_order=True).to_list()
        codes = runs["value"].replace_strict(labels, range(len(labels)), return_dtype=pl.UInt32)
        array = np.stack([codes.to_numpy(), runs["len"].to_numpy()])
    else:
        array = (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_physical().to_numpy()
    with archive.open(key, "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)
    return column.name, str(column.dtype), labels


def _read_column(archive: zipfile.ZipFile, key: str, name: str, dtype: str, labels: list[str | None]) -> pl.Series:
    with archive.open(key) as member:
        array = np.lib.format.read_array(member)
    if dtype == "String":
        return pl.Series(name, labels, pl.String).gather(array[0].repeat(array[1]))
    return pl.Series(name, array, nan_to_null=True).cast(DTYPES[dtype])


def _make_room(folder: Path, limit: int) -> None:
    """Delete the entries that were used longest ago."""
    for status, file in sorted(((file.stat(), file) for file in folder.iterdir()), key=lambda f: -f[0].st_mtime_ns):
        if (limit := limit - status.st_size) < 0:
            file.unlink(missing_ok=True)
