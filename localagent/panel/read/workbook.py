"""Excel and OpenDocument workbooks: each visible sheet is a table."""

import io
import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise

import fastexcel
import polars as pl

from localagent.errors import InputError
from localagent.panel.limits import MAX_BYTES, refuse_past
from localagent.panel.log import Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.header import HEAD_ROWS, NoTable, find_header
from localagent.panel.read.sheet import Sheet, numbered, padded

SMALL_SHEET = 200_000  # Cells.
FAR_COLUMNS, FAR_ROWS = 200, 1000
MOST_FAR_CELLS = 20
_ROW = re.compile(rb'\br="[A-Z]*(\d+)"')
_WIDE_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</(?:\w+:)?c>', re.DOTALL)

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # It would print a line for each empty column.


def read_workbook(raw: bytes, label: str, stem: str, options: ReadOptions, log: Log) -> Iterator[Sheet]:
    try:
        book = fastexcel.read_excel(_without_far_cells(raw, label, log))
        names = [options.sheet] if options.sheet in book.sheet_names else book.sheet_names
        if options.sheet not in (None, *names) and len(names) > 1:
            raise InputError(f"it has no sheet {options.sheet!r}, only {listed(names, 12)}")
        heads = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
            for name in names
        }
        if hidden := [name for name, head in heads.items() if head.visible != "visible" and not options.sheet]:
            log.warn(f"Skipped the hidden sheets of {label}: {listed(hidden)}.")
        heads = {name: head for name, head in heads.items() if head.height and name not in hidden}
        if not heads:
            raise NoTable("it is empty")
        for name, head in heads.items():
            header = find_header(head.to_polars().fill_null("").rows(), options.columns.values())  # type: ignore[arg-type]
            # Read again below the header, so that numbers come as numbers, in full precision.
            cells = _cells(book.load_sheet(name, header_row=None, skip_rows=header.start, schema_sample_rows=None))
            where = f"{label}, sheet {name}" if len(heads) > 1 else label
            width = max(cells.width, len(header.fields))
            places = log.places(where, header.start + 1, len(cells))
            own_name = len(heads) > 1 or options.sheet == name
            yield Sheet(where, name if own_name else stem, padded(header, width), numbered(cells, width, places))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError("it is not a readable workbook or archive") from error


def _without_far_cells(raw: bytes, label: str, log: Log) -> bytes:
    """The reader fills the whole rectangle around a sheet's cells, so one typed far away can ask for 550 GB."""
    if not raw.startswith(b"PK"):
        return raw
    with zipfile.ZipFile(io.BytesIO(raw)) as book:
        refuse_past(MAX_BYTES, sum(entry.file_size for entry in book.infolist()), "bytes when unpacked")
        names = (name for name in book.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name))
        trimmed = {name: sheet for name in names if (sheet := _trimmed(book.read(name), label, log))}
        if not trimmed:
            return raw
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as rewritten:
            for name in book.namelist():
                rewritten.writestr(name, trimmed.get(name) or book.read(name))
    return copy.getvalue()


def _trimmed(xml: bytes, label: str, log: Log) -> bytes | None:
    end = xml.rfind(b"sheetData>")
    last_row = next((int(found) for found in reversed(_ROW.findall(xml, max(0, end - (1 << 16)), end))), 0)
    width = max(map(_column_number, {b"Z", *_WIDE_COLUMN.findall(xml)}))
    if last_row * width <= max(SMALL_SHEET, len(xml)):
        return None
    cells = [(_column_number(found[1]), int(found[2]), found) for found in _FILLED_CELL.finditer(xml)]
    columns, rows = _reach({cell[0] for cell in cells}, FAR_COLUMNS), _reach({cell[1] for cell in cells}, FAR_ROWS)
    far = [found for column, row, found in cells if column > columns or row > rows]
    places = listed(((found[1] + found[2]).decode() for found in far), 3)
    if len(far) > MOST_FAR_CELLS:
        raise InputError(f"it has cells far from its table ({places}); delete them, or move them to another sheet")
    if columns * rows > max(SMALL_SHEET, 20 * len(xml)):
        raise InputError(f"its {len(cells):,} cells are scattered over {rows:,} rows and {columns:,} columns")
    if far:
        log.warn(f"Left out cells of {label} that lie far from its table: {places}.")
    for found in reversed(far):
        xml = xml[: found.start()] + xml[found.end() :]
    return xml


def _reach(used: set[int], gap: int) -> int:
    """The last row or column before the first wide gap."""
    return next((at for at, following in pairwise([*sorted(used), 1 << 40]) if following - at > gap), 0)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)


def _cells(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """A failed formula comes as text such as #DIV0!, as it would in a CSV file, and not as an empty cell."""
    batch, unread = sheet.to_arrow_with_errors()
    cells = pl.DataFrame(batch)
    failures: dict[int, dict[int, str]] = defaultdict(dict)
    for error in unread.errors if unread else ():
        if (kind := re.search(r"Error\((\w+)\)", error.detail)) and kind[1] != "NA":
            row, column = error.offset_position
            failures[column][row] = f"#{kind[1].upper()}!"
    return cells.with_columns(
        cells.to_series(column).cast(pl.String).scatter(list(texts), list(texts.values()))
        for column, texts in failures.items()
    )
