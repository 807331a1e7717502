"""Sheets of prices -> one row for each stock and date, in order."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import ADJUSTMENTS, PRICES, roles_of
from localagent.panel.limits import MAX_ROWS, refuse_grid, refuse_past
from localagent.panel.log import Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.dates import TIME
from localagent.panel.read.layouts import (
    CLOSES,
    by_stock,
    dates_across,
    unstacked,
    wide_fields,
    wide_symbols,
    with_dates_of_names,
    without_shared_word,
)
from localagent.panel.read.names import BAR_ROLES, chosen_columns, find_roles, missing_column
from localagent.panel.read.repeats import merged_repeats
from localagent.panel.read.securities import main_series_only, share_series_only, with_one_spelling
from localagent.panel.read.sheet import Sheet
from localagent.panel.read.sources import read_sheets
from localagent.panel.read.stems import with_symbols_of_files
from localagent.panel.read.table import merged, parse_table, stacked
from localagent.panel.symbols import distinct

KEY = ("symbol", "date")


def read_rows(source: Any, options: ReadOptions, log: Log) -> pl.DataFrame:
    """Every row of a path, several paths or a frame, with PLACE: sorted, and one for each symbol and date."""
    priced, single_fields = _tables(_long_sheets(read_sheets(source, options, log), options, log), options, log)
    frame = with_symbols_of_files(stacked(priced), log)
    del priced  # Sorting makes a second copy, and must be able to let go of the first.
    frame = _in_order(frame, log)
    for table in single_fields:
        added = _in_order(table, log).select(*KEY, pl.exclude(frame.columns))
        frame = frame.join(added, on=KEY, how="left", maintain_order="left")
    return _column_by_column(frame, pl.Series.rechunk)


def _long_sheets(sheets: list[Sheet], options: ReadOptions, log: Log) -> list[Sheet]:
    fields = cache(partial(wide_fields, {sheet.stem for sheet in sheets}))
    parts, long_headers = [], set()
    for sheet in sheets:
        header = tuple(sheet.header.fields)
        if header in long_headers and not sheet.header.symbols:
            parts.append(sheet)
            continue
        parts += (found := _long(sheet, fields, options, log))
        if found[0] is sheet and len(sheet.cells):
            long_headers.add(header)
    long = merged(with_dates_of_names(parts, options.columns), options, log)
    refuse_past(MAX_ROWS, sum(len(sheet.cells) for sheet in long), "rows")
    return long


def _tables(long: list[Sheet], options: ReadOptions, log: Log) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
    """Those with a close, and those that hold another field of a wide layout."""
    priced, single_fields, strays = [], [], []
    for sheet in long:
        found = find_roles(sheet, BAR_ROLES, options.columns)
        if "date" in found and found.keys() & CLOSES:
            priced.append(parse_table(sheet, found, options, log))
        elif len(long) > 1 and sheet.wide:
            single_fields.append(parse_table(sheet, found, options, log))
        elif len(long) > 1 and not found.keys() & {"date", *PRICES}:
            strays.append(sheet.label)
        else:
            raise missing_column(sheet, "close" if "date" in found else "date", among_others=len(long) > 1)
    if not priced:
        raise missing_column(long[0], "close")
    if not any(map(len, priced)):
        raise InputError(f"{long[0].label} has no rows with a closing price")
    if strays:
        log.warn(f"Skipped tables without dates or prices: {listed(strays)}.")
    return priced, single_fields


def _long(sheet: Sheet, field_of_stem: Callable[[], dict[str, str]], options: ReadOptions, log: Log) -> list[Sheet]:
    """The sheet itself, or the sheets that it holds side by side."""
    sheet = without_shared_word(sheet, options.columns, log)
    fields = sheet.header.fields
    if len(parts := by_stock(sheet)) > 1 or parts[0] is not sheet:
        return parts
    # In a long list of tickers, one can be spelled like a close.
    closes = [name for name in fields if len(name.encode()) > 1 and roles_of(name).keys() & CLOSES]
    if len(closes) > (len(fields) > 50) or "close" in chosen_columns(fields, options.columns):
        return [sheet]
    field = field_of_stem()[sheet.stem]
    if across := dates_across(sheet, field):
        parts = [across]
    elif (found := find_roles(sheet, ("date", "symbol"), options.columns)).keys() == {"date"}:
        parts = unstacked(sheet, found["date"], wide_symbols(sheet, found["date"], log), field) or parts
    if parts[0] is not sheet:
        heads = (part.cells["2"].head(100).cast(pl.String) for part in parts[:20])
        if field in CLOSES and any(head.str.contains(r"^-\d").any() for head in heads):
            raise InputError(
                f"{sheet.label} has no close column, and is no wide table of prices: it has negative values"
            )
        stocks = listed((part.cells["1"][0] for part in parts[:3] if len(part.cells)), 3)
        log.warn(f"{sheet.label} was read as a wide table that holds the {field} of stocks such as {stocks}.")
    return parts


def _in_order(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Sorted, and with one row for each symbol and date."""
    close = next((name for name in ("close", "adj_close") if name in frame.columns), None)
    if close:
        frame = with_one_spelling(share_series_only(frame, log), close, log)
    frame, repeated = _sorted(frame)
    if repeated is not None and close:
        frame, repeated = _sorted(main_series_only(frame, frame.filter(repeated), close, log))
    if repeated is not None:
        prices = [name for name in frame.columns if name in (*PRICES, *ADJUSTMENTS)]
        rows = merged_repeats(frame.filter(repeated), list(KEY), len(frame), prices, log)
        frame, _ = _sorted(pl.concat([frame.filter(~repeated), rows]))
    return frame.drop(TIME, strict=False)


def _sorted(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series | None]:
    """The rows in order, and which of them share their key with another, if any do."""
    symbol, day = frame["symbol"], frame["date"].to_physical()
    symbols = distinct(symbol)
    refuse_grid(len(frame), len(symbols), day.n_unique())
    starts = symbol.ne_missing(symbol.shift())
    if starts.sum() == len(symbols) and symbols.is_sorted() and (starts | (day.diff() > 0)).all():
        return frame, None
    # One integer sorts much faster than a string and a date.
    key = symbol.cast(pl.Enum(symbols.sort())).to_physical().cast(pl.Int64) * (1 << 32) + day
    order = key.arg_sort()
    repeats = (key.gather(order).diff() == 0).fill_null(False)
    return _column_by_column(frame, lambda column: column.gather(order)), repeats | repeats.shift(
        -1, fill_value=False
    ) if repeats.any() else None


def _column_by_column(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """In place, so that there are never two copies of the whole table."""
    for at in range(frame.width):
        frame.replace_column(at, change(frame.to_series(at)))
    return frame
