"""A table as it was found in a file or frame, before any of its cells is understood."""

from dataclasses import dataclass

import polars as pl

from localagent.panel.header import Header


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


def numbered(cells: pl.DataFrame, width: int, places: pl.Series) -> pl.DataFrame:
    """The form that `Sheet.cells` has, padded with empty columns to `width`."""
    blank = pl.Series(dtype=pl.String).clear(len(places))
    columns = cells.get_columns() + [blank] * (width - cells.width)
    return pl.DataFrame([*(column.alias(str(index)) for index, column in enumerate(columns)), places])


def padded(header: Header, width: int) -> Header:
    symbols = header.symbols and (header.symbols + header.symbols[-1:] * width)[:width]
    return Header((header.fields + [""] * width)[:width], header.start, symbols)
