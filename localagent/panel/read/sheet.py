"""A table as it was found in a file or frame, before any of its cells is understood."""

from dataclasses import dataclass, replace

import polars as pl

from localagent.panel.read.header import Header

STEM = "#stem"
"""A working column in stacked sheets: the folders and stem of each row's sheet, between slashes."""


@dataclass(frozen=True)
class Sheet:
    label: str
    """How messages refer to it."""
    stem: str
    """The symbol, if no column gives one."""
    header: Header
    cells: pl.DataFrame
    """One column for each of the header's fields, named "0", "1", ..., and then PLACE."""
    decimal: str | None = "."
    """The decimal mark to expect where the numbers themselves do not tell; None if either is likely."""
    typed: bool = False
    """Whether the source has types of its own, so that digits stored as text are meant as text."""
    wide: bool = False
    """Whether it came from a table of one field, with a column for each stock or date."""
    folders: tuple[str, ...] = ()
    """The innermost ones around its file."""


def numbered(cells: pl.DataFrame, width: int, places: pl.Series) -> pl.DataFrame:
    """The form that `Sheet.cells` has, padded with empty columns to `width`."""
    columns = cells.get_columns()
    columns += [pl.Series(dtype=pl.String).clear(len(places)) for _ in range(width - len(columns))]
    if not columns:
        return places.to_frame()
    frame = cells.clone() if len(columns) == cells.width else pl.DataFrame({str(at): c for at, c in enumerate(columns)})
    frame.columns = list(map(str, range(len(columns))))
    return frame.hstack([places])


def padded(header: Header, width: int) -> Header:
    symbols = header.symbols and (header.symbols + header.symbols[-1:] * width)[:width]
    return Header((header.fields + [""] * width)[:width], header.start, symbols)


def with_constant(sheet: Sheet, field: str, value: str) -> Sheet:
    """The sheet with one more column, for something that only its path tells."""
    constant = pl.Series(str(len(sheet.header.fields)), [value]).new_from_index(0, len(sheet.cells))
    *columns, places = sheet.cells.get_columns()
    cells = pl.DataFrame([*columns, constant, places])
    return replace(sheet, header=Header([*sheet.header.fields, field], sheet.header.start), cells=cells)
