"""Excel and OpenDocument workbooks: each visible sheet is a table."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator

import fastexcel
import polars as pl

from localagent.errors import InputError
from localagent.panel.log import Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.header import HEAD_ROWS, NoTable, find_header
from localagent.panel.read.sheet import Sheet, numbered, padded

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # It would print a line for each empty column.


def read_workbook(raw: bytes, label: str, stem: str, options: ReadOptions, log: Log) -> Iterator[Sheet]:
    try:
        book = fastexcel.read_excel(raw)
        names = [options.sheet] if options.sheet in book.sheet_names else book.sheet_names
        if options.sheet not in (None, *names) and len(names) > 1:
            raise InputError(f"it has no sheet {options.sheet!r}, only {listed(names, 12)}")
        heads = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
            for name in names
        }
        heads = {
            name: head for name, head in heads.items() if head.height and (head.visible == "visible" or options.sheet)
        }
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
    except fastexcel.FastExcelError as error:
        raise InputError("it is not a readable workbook; if it is an archive, unpack it first") from error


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
