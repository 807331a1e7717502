"""Text files: decode, find the separator and the header, and let polars read the rest."""

import codecs
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import methodcaller
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from localagent.errors import InputError
from localagent.panel.aliases import GROUPS, KEYS, key_of, roles_of
from localagent.panel.limits import MAX_ROWS, refuse_past
from localagent.panel.log import PLACE, ROW_BITS, Log
from localagent.panel.options import ReadOptions
from localagent.panel.read.dates import looks_like_date
from localagent.panel.read.header import HEAD_ROWS, Header, NoTable, Row, find_header
from localagent.panel.read.sheet import Sheet, numbered, padded, with_constant

# A table is mostly digits, too little text to choose among every encoding there is, and too unlike
# prose to be held to the detector's usual threshold. Its matches come best first, but bytes are not
# valid UTF-8 by accident.
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
SAMPLE_BYTES = 1 << 18
SEPARATORS = "\t;|,"
USUAL_DECIMAL = {",": ".", ";": None, "\t": ".", "|": "."}

_TITLE = re.compile(r"\s*\d{6} +(.+?) +[日周月]线")
_PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)?")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    skipped: int
    """Lines above the data."""
    named: int
    """Columns that the header covers."""
    schemas: list[dict[str, type[pl.DataType]]]
    """To be tried in this order; the last is all text."""
    tidied: Callable[[bytes], bytes]
    """What the text needs before polars can split it."""

    @property
    def decimal(self) -> str | None:
        return USUAL_DECIMAL[self.separator]


def read_delimited(source: bytes | Path, label: str, stem: str, options: ReadOptions, log: Log) -> Sheet:
    """Given a path, polars reads from the disk if the text needs no change, so that it is never all in memory."""
    raw = source if isinstance(source, bytes) else _start_of(source)
    if isinstance(source, Path) and (b"\0" in raw or not raw.endswith(b"\n")):  # It was cut inside a character.
        source = raw = source.read_bytes()
    data, _ = as_utf8(raw, options.encoding, log)
    layout = layout_of(data, options)
    if isinstance(source, Path) and (data != raw.removeprefix(codecs.BOM_UTF8) or layout.tidied is not bytes):
        return read_delimited(source.read_bytes(), label, stem, options, log)
    body = source if isinstance(source, Path) else layout.tidied(data)
    if (source.stat().st_size if isinstance(source, Path) else len(data)) > MAX_ROWS * 30:
        refuse_past(MAX_ROWS, pl.scan_lines(body, glob=False).select(pl.len()).collect().item() - HEAD_ROWS, "rows")
    cells = read_body(body, layout, partial(log.places, label, layout.skipped + 1), log)
    return with_title(Sheet(label, stem, layout.header, cells, layout.decimal), data[:200] if layout.skipped else b"")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SAMPLE_BYTES) + b"".join(file.readline(SAMPLE_BYTES) for _ in range(HEAD_ROWS))


def layout_of(data: bytes, options: ReadOptions) -> Layout:
    lines = _head(data)
    if "".join(lines).lstrip().startswith(("{", "[{", "[[", "<!", "<?", "<html", "<table")) or "\0" in "".join(lines):
        raise NoTable("it is not a table; save it as CSV, Parquet or xlsx")
    separator = _separator(lines)
    tidied: Callable[[bytes], bytes] = bytes
    if separator is None:  # Columns lined up with spaces.
        separator, gap = "\t", rb" {2,}" if re.search(r"\S {2,}\S", "".join(lines[-2:])) else rb" "
        tidied = partial(re.compile(rb"(?<=\S)" + gap + rb"(?=\S)(?!\d\d:\d\d)").sub, b"\t")
    elif any(f'{separator} "' in line for line in lines):
        tidied = methodcaller("replace", f'{separator} "'.encode(), f'{separator}"'.encode())
    rows, ends = _rows(_head(tidied("".join(lines).encode())), separator)
    header = find_header(rows, options.columns.values())
    body = rows[header.start :]
    named = len(header.fields)
    header = padded(header, max([named, *map(len, body)]))
    text: dict[str, type[pl.DataType]] = dict.fromkeys(map(str, range(len(header.fields))), pl.String)
    typed = _plain_types(header, body, options)
    numbers = {name: dtype for name, dtype in typed.items() if dtype != pl.Date}  # A footer is no date.
    schemas = [text | types for types in (typed, numbers) if types][: 1 + (numbers != typed)]
    return Layout(separator, header, ends[header.start - 1] if header.start else 0, named, [*schemas, text], tidied)


def read_body(data: bytes | Path, layout: Layout, places: Callable[[int], pl.Series], log: Log) -> pl.DataFrame:
    """The cells as a Sheet holds them. `places` numbers the rows, given their count."""
    cells = _parsed(data, layout.separator, layout.skipped, layout.schemas)
    cells = numbered(cells, len(layout.header.fields), places(len(cells)))
    _check_widths(cells, data, layout, log)
    return cells


def with_title(sheet: Sheet, first_line: bytes) -> Sheet:
    """TongDaXin's exports give the stock's name in their title."""
    title = _TITLE.match(first_line.decode(errors="replace"))
    return with_constant(sheet, "name", title[1]) if title and "name" not in sheet.header.fields else sheet


def as_utf8(raw: bytes, encoding: str | None, log: Log) -> tuple[bytes, str]:
    """The text, with a line feed after each row, and the encoding that it had."""
    if encoding is None:
        cut = raw.find(b"\n", SAMPLE_BYTES)
        matches = from_bytes(raw[: cut + cut % 2] if cut > 0 else raw, cp_isolation=ENCODINGS, threshold=math.inf)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise NoTable("it is not text in a known encoding; pass --encoding, or save it as CSV, Parquet or xlsx")
        encoding = match.encoding
        if encoding != "utf_8":
            log.note(f"Text was read as {encoding}; if it looks garbled, pass --encoding.")
    try:
        data = raw if codecs.lookup(encoding).name == "utf-8" else raw.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it cannot be read as {encoding}; pass another --encoding") from error
    if re.search(rb"\r[^\r\n]", data[:SAMPLE_BYTES]):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(codecs.BOM_UTF8), encoding


def _head(data: bytes) -> list[str]:
    try:
        return [line.decode() for line in islice(io.BytesIO(data), HEAD_ROWS)]
    except UnicodeError as error:
        raise InputError("it cannot be read as UTF-8; pass another --encoding") from error


def _cells(line: str, separator: str) -> Row:
    try:
        return next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _separator(lines: list[str]) -> str | None:
    """The one that splits most lines of data alike, sets their dates apart, and splits a header above them too."""
    data = [line for line in lines if re.search(r"\d\d", line)] or [line for line in lines if line.strip()]
    scores = {}
    for separator in SEPARATORS:
        widths = [len(_cells(line, separator)) for line in data[-30:] if separator in line]
        splits_header = any(sum(bool(roles_of(cell)) for cell in line.split(separator)[:12]) > 2 for line in lines[:30])
        if widths and (splits_header or 2 * len(widths) >= len(data[-30:])):
            width = Counter(widths).most_common(1)[0][0]
            split = (_cells(line, separator) for line in lines)
            top = next((cells for cells in split if len(cells) >= max(2, width - 1)), [])
            has_dates = any(looks_like_date(cell) for line in data[-5:] for cell in _cells(line, separator)[:12])
            scores[separator] = (has_dates, not any(map(looks_like_date, top[:12])))
    if scores:
        return max(scores, key=scores.__getitem__)
    return None if data and all(len(line.split()) > 1 for line in data[-3:]) else ","


def _rows(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows, and the number of the line on which each ends: a quoted header can span several."""
    rows: list[Row] = []
    ends: list[int] = []
    while (at := ends[-1] if ends else 0) < len(lines):
        closed = (end for end in range(at + 1, at + 30) if "".join(lines[at:end]).count('"') % 2 == 0)
        end = min(next(closed, at + 1), len(lines)) if re.search(f'(^|[{separator}])"', lines[at]) else at + 1
        line = " ".join(part.rstrip("\r\n") for part in lines[at:end])
        # Some programs separate the header with tabs and the data with commas.
        rows.append(_cells(line, separator if separator in line else "\t"))
        ends.append(end)
    return rows, ends


def _plain_types(header: Header, body: list[Row], options: ReadOptions) -> dict[str, type[pl.DataType]]:
    """In a long file, the columns that polars can read as numbers or dates at once, which makes loading fast."""
    if len(body) < HEAD_ROWS // 2 or options.decimal == "," or options.date_format:
        return {}
    keys = {key_of(name) for role, name in options.columns.items() if role in KEYS}
    types: dict[str, type[pl.DataType]] = {}
    proves_point = False
    for index, field in enumerate(header.fields):
        cells = [row[index] for row in body if index < len(row)]
        is_label = (
            not field or roles_of(field).keys() & KEYS or key_of(field) in keys | GROUPS or str(index + 1) in keys
        )
        if cells and all(map(_PLAIN_DATE.fullmatch, cells)):
            types[str(index)] = pl.Date
        elif not is_label and any(cells) and all(map(_PLAIN_NUMBER.fullmatch, cells)):
            types[str(index)] = pl.Float64
            proves_point |= any(re.search(r"\.(\d{1,2}|\d{4,})$", cell) for cell in cells)
    return types if proves_point else {}


def _parsed(
    data: bytes | Path, separator: str, skipped: int, schemas: Sequence[Mapping[str, type[pl.DataType]]]
) -> pl.DataFrame:
    """Read with the first schema that fits; the last one is all text."""
    for schema in schemas:
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                skip_lines=skipped,
                schema=schema,
                missing_columns="insert",
                raise_if_empty=False,
                glob=False,
            )
        except pl.exceptions.PolarsError as error:
            cause = str(error)
    if "utf-8" in cause.lower() or "utf8" in cause.lower():
        raise InputError("it cannot be read as UTF-8; pass another --encoding")
    for number, line in islice(
        enumerate(io.BytesIO(data if isinstance(data, bytes) else data.read_bytes()), 1), skipped, None
    ):
        if line.count(b'"') % 2:
            raise InputError(f"row {number} has a quotation mark that is never closed")
        if line.count(separator.encode()) >= len(schema) < len(_cells(line.decode(errors="replace"), separator)):
            raise InputError(f"row {number} has more cells than the header")
    raise InputError(f"it cannot be read as a table: {cause.splitlines()[0]}")


def _check_widths(cells: pl.DataFrame, data: bytes | Path, layout: Layout, log: Log) -> None:
    """A cell too many or too few shifts the rest of its row into the wrong columns."""
    header, named, separator = layout.header, layout.named, layout.separator
    for index in range(named, len(header.fields)):
        beyond = cells.filter(pl.col(str(index)).str.strip_chars() != "")
        if not beyond.is_empty() and header.symbols is None:
            raise InputError(f"row {beyond[PLACE][0] % (1 << ROW_BITS)} has more cells than the header")
    last = str(max((index for index, field in enumerate(header.fields) if field), default=0))
    if named > 2 and cells[last].has_nulls():
        lines = pl.read_lines(data, glob=False).to_series().slice(layout.skipped)
        if len(lines) == len(cells):
            short = lines.str.count_matches(separator, literal=True).is_between(max(1, int(last) // 2), int(last) - 1)
            log.warn_about(cells.filter(short), "The last columns are empty in {} with fewer cells than the header")
