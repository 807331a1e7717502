"""Tables with stocks side by side -> sheets with one row for each stock and date."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

from localagent.panel.aliases import ADJUSTMENTS, STANDARD, key_of, roles_of
from localagent.panel.dates import looks_like_date
from localagent.panel.header import Header
from localagent.panel.log import PLACE
from localagent.panel.names import find_roles, holds_dates
from localagent.panel.numbers import NUMBER_LIKE
from localagent.panel.sheet import Sheet, numbered, with_constant

VALUES = {*STANDARD, *ADJUSTMENTS}
_TICKER = re.compile(r"[A-Z\d^][A-Z\d.\-=^/ ]*(Equity|Index)?|[a-z]{0,2}\.?\d{4,}\S*")


def by_stock(sheet: Sheet) -> list[Sheet]:
    """Split a sheet whose header names each column's stock, in a second row or as in "AAPL.Close"."""
    fields, symbols = sheet.header.fields, sheet.header.symbols
    if symbols is None:
        pairs = [_field_and_symbol(field) for field in fields]
        if 2 * sum(map(bool, pairs)) < len(fields) or any("close" in roles_of(field) for field in fields):
            return [sheet]
        if not any(pair and roles_of(pair[0]).keys() & {"close", "adj_close"} for pair in pairs):
            return [sheet]
        symbols = [pair[1] if pair else "" for pair in pairs]
        fields = [pair[0] if pair else field for pair, field in zip(pairs, fields, strict=True)]
    dates = [
        index
        for index, field in enumerate(fields)
        if "date" in roles_of(field)
        or (not roles_of(field) and holds_dates(sheet.cells[str(index)], numbers_too=not field))
    ]
    blocks = defaultdict(list)
    for index, (field, symbol) in enumerate(zip(fields, symbols, strict=True)):
        if field and symbol and index not in dates:
            blocks[symbol].append(index)
    if not dates or not blocks:
        return [sheet]
    return [
        # Each stock has its own date column just before it, or they all share the first.
        _block(
            sheet,
            symbol,
            max((at for at in dates if at < block[0]), default=dates[0]),
            block,
            [fields[i] for i in block],
        )
        for symbol, block in blocks.items()
    ]


def wide_symbols(sheet: Sheet, date_at: int) -> dict[int, str]:
    """The headers of a table with one column for each stock; empty if they look like fields instead."""
    headers = {index: field for index, field in enumerate(sheet.header.fields) if field and index != date_at}
    known = sum(bool(roles_of(field)) for field in headers.values() if len(field) > 1)
    tickers = sum(bool(_TICKER.fullmatch(field)) for field in headers.values())
    # LOW, OPEN and AMT are tickers too.
    is_wide = 2 * known <= len(headers) <= 2 * tickers or (not known and len(headers) > 1)
    return headers if is_wide and 2 * _numeric_columns(sheet, list(headers)[:20]) > min(len(headers), 20) else {}


def unstacked(sheet: Sheet, date_at: int, symbols: dict[int, str], field: str) -> list[Sheet]:
    return [_block(sheet, symbol, date_at, [index], [field]) for index, symbol in symbols.items()]


def dates_across(sheet: Sheet, field: str) -> Sheet | None:
    """A table with one row for each stock and one column for each date."""
    days = {str(index): day for index, day in enumerate(sheet.header.fields) if index and looks_like_date(day)}
    if 2 * len(days) < len(sheet.header.fields) or not days:
        return None
    cells = sheet.cells.with_columns(pl.col(days).cast(pl.String)).unpivot(list(days), index=["0", PLACE])
    cells = cells.drop_nulls("value")
    long = cells.select(pl.col("variable").replace_strict(days), "0", "value")
    return replace(sheet, header=Header(["date", "symbol", field], 0), cells=numbered(long, 3, cells[PLACE]))


def with_date_of_name(sheet: Sheet, columns: dict[str, str]) -> Sheet:
    """Where there is one file for each day, and only its name says which."""
    day = re.search(r"\d{4}-?\d\d-?\d\d$", sheet.stem)
    if not day or not looks_like_date(day[0]) or find_roles(sheet, ("date", "symbol"), columns).keys() & {"date"}:
        return sheet
    return with_constant(sheet, "date", day[0])


def field_in_name(stem: str) -> str | None:
    """The field that a wide table's name gives, as in volume.csv or "adj close.csv"."""
    for word in (stem, *re.split(r"[\W_]+", stem)):
        if len(key_of(word)) > 1 and (roles := roles_of(word).keys() & VALUES) and key_of(word) not in ("max", "min"):
            return roles.pop()
    return None


def _field_and_symbol(header: str) -> tuple[str, str] | None:
    if roles_of(header):
        return None
    cuts = [(header[: gap.start()], header[gap.end() :]) for gap in re.finditer(r"[._ :|]", header)]
    for field, symbol in [(right, left) for left, right in cuts] + cuts[::-1]:
        if len(field) > 1 and roles_of(field).keys() & VALUES and _TICKER.fullmatch(symbol):
            return field, symbol
    return None


def _numeric_columns(sheet: Sheet, positions: list[int]) -> int:
    samples = (sheet.cells[str(index)].drop_nulls().head(20) for index in positions)
    return sum(not len(cells) or any(re.search(NUMBER_LIKE, str(cell)) for cell in cells) for cells in samples)


def _block(sheet: Sheet, symbol: str, date_at: int, positions: list[int], fields: list[str]) -> Sheet:
    values = [pl.col(str(index)) for index in positions]
    cells = sheet.cells.select(str(date_at), pl.lit(symbol).alias("symbol"), *values, PLACE)
    cells = cells.filter(pl.any_horizontal(value.is_not_null() for value in values))  # Not listed yet, or no longer.
    header = Header(["date", "symbol", *fields], 0)
    return replace(sheet, header=header, cells=numbered(cells.drop(PLACE), 0, cells[PLACE]))
