"""Tables with stocks side by side -> sheets with one row for each stock and date."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import or_

import polars as pl

from localagent.panel.aliases import ADJUSTMENTS, OTHER_PRICES, STANDARD, key_of, roles_of
from localagent.panel.log import PLACE, Log, listed, quoted
from localagent.panel.read.dates import looks_like_date
from localagent.panel.read.header import Header
from localagent.panel.read.names import chosen_columns, find_roles, holds_dates
from localagent.panel.read.numbers import NUMBER_LIKE, is_missing
from localagent.panel.read.sheet import Sheet, numbered, with_constant
from localagent.panel.symbols import TICKER

VALUES = {*STANDARD, *ADJUSTMENTS}
CLOSES = {"close", "adj_close"}
_PAIR = re.compile(r"\('(.*)', '(.*)'\)")  # How pandas spells a two-level column name.
_DAY = re.compile(r"(?<!\d)\d{4}[-_.]?\d\d[-_.]?\d\d(?!\d)")


def by_stock(sheet: Sheet) -> list[Sheet]:
    """Split a sheet whose header names each column's stock, in a second row or as in "AAPL.Close"."""
    header = sheet.header if sheet.header.symbols else _two_levels(sheet.header.fields)
    if header is None or header.symbols is None:
        return [sheet]
    fields, symbols = header.fields, header.symbols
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


def without_shared_word(sheet: Sheet, columns: dict[str, str], log: Log) -> Sheet:
    """Headers such as stock_open and stock_close, or OPEN_D and CLOSE_D beside a symbol, as plain open and close."""
    fields = sheet.header.fields
    if chosen_columns(fields, columns).keys() & VALUES or any(roles_of(field).keys() & CLOSES for field in fields):
        return sheet
    pairs = [_field_and_rest(field) for field in fields]
    words = {pair[1] for pair in pairs if pair}
    if len(words) != 1 or sum(map(bool, pairs)) < 2:
        return sheet
    if TICKER.fullmatch(word := words.pop()) and not any("symbol" in roles_of(field) for field in fields):
        return sheet
    log.warn(f"Headers were read without the word {quoted(word)} that they share.")
    plain = [pair[0] if pair else field for pair, field in zip(pairs, fields, strict=True)]
    return replace(sheet, header=replace(sheet.header, fields=plain))


def wide_symbols(sheet: Sheet, date_at: int, log: Log) -> dict[int, str]:
    """The headers of a table with one column for each stock; empty if they look like fields instead."""
    headers = {index: field for index, field in enumerate(sheet.header.fields) if field and index != date_at}
    known = sum(bool(roles_of(field)) for field in headers.values() if len(field) > 1)
    tickers = sum(bool(TICKER.fullmatch(field)) for field in headers.values())
    # LOW, OPEN and AMT are tickers too.
    is_wide = 2 * known <= len(headers) <= 2 * tickers or len(headers) > max(1, 25 * known)
    if not is_wide:
        return {}
    texts = [index for index in headers if _holds_only_text(sheet.cells[str(index)])]
    if 2 * len(texts) >= len(headers):
        return {}
    blanks = [index for index in headers if sheet.cells[str(index)].null_count() == len(sheet.cells) > 0]
    if left_out := [headers.pop(index) for index in texts + blanks]:
        log.warn(f"Left out columns of {sheet.label} that hold no numbers: {listed(left_out)}.")
    return headers


def unstacked(sheet: Sheet, date_at: int, symbols: dict[int, str], field: str) -> list[Sheet]:
    return [_block(replace(sheet, wide=True), symbol, date_at, [index], [field]) for index, symbol in symbols.items()]


def dates_across(sheet: Sheet, field: str) -> Sheet | None:
    """A table with one row for each stock and one column for each date."""
    days = {str(index): day for index, day in enumerate(sheet.header.fields) if index and looks_like_date(day)}
    if 2 * len(days) < len(sheet.header.fields) or not days:
        return None
    labels = {str(index): name for index, name in enumerate(sheet.header.fields) if str(index) not in days}
    at = str(find_roles(sheet, ("symbol",), {}).get("symbol", 0))
    extras = {index: name for index, name in labels.items() if name and index != at}
    cells = sheet.cells.with_columns(pl.col(days).cast(pl.String)).unpivot(list(days), index=[*labels, PLACE])
    cells = cells.drop_nulls("value")
    long = cells.select(pl.col("variable").replace_strict(days), at, "value", *extras)
    header = Header(["date", "symbol", field, *extras.values()], 0)
    return replace(sheet, header=header, cells=numbered(long, 0, cells[PLACE]), wide=True)


def with_dates_of_names(sheets: list[Sheet], columns: dict[str, str]) -> list[Sheet]:
    """Where there is one file for each day, and only its name says which."""
    undated: dict[tuple[str, ...], bool] = {}

    def dated(sheet: Sheet) -> Sheet:
        days = _DAY.findall(sheet.stem)
        if len(days) != 1 or not looks_like_date(day := days[0].replace("_", "-")) or sheet.header.symbols:
            return sheet
        if (fields := tuple(sheet.header.fields)) not in undated:
            undated[fields] = "date" not in find_roles(sheet, ("date", "symbol"), columns)
        return with_constant(sheet, "date", day) if undated[fields] else sheet

    return list(map(dated, sheets))


def field_in_name(stem: str) -> str | None:
    """The field that a wide table's name gives, as in volume.csv or "adj close.csv"."""
    for word in (stem, *re.split(r"[\W_]+", stem)):
        if len(key_of(word)) > 1 and (roles := roles_of(word).keys() & VALUES) and key_of(word) not in ("max", "min"):
            return roles.pop()
    return None


def wide_fields(stems: set[str]) -> dict[str, str]:
    """The field that each would hold as a wide table. Beside close.csv, cap.csv and pre_close.csv are extra columns."""
    named = {stem: field_in_name(stem) for stem in stems}
    taken = {field for stem, field in named.items() if roles_of(stem)}
    if CLOSES & set(named.values()):
        taken.add(None)
    return {stem: stem if field in taken and not roles_of(stem) else field or "close" for stem, field in named.items()}


def _two_levels(names: list[str]) -> Header | None:
    """The fields and stocks in headers such as "AAPL.Close", "Close_AAPL" or "('Close', 'AAPL')"."""
    tuples = [_PAIR.fullmatch(name) for name in names]
    if any(tuples):
        side = max((1, 2), key=lambda at: sum(bool(roles_of(pair[at]).keys() & VALUES) for pair in tuples if pair))
        pairs = [pair and ((pair[side], pair[3 - side]) if pair[2] else (pair[1], "")) for pair in tuples]
    else:
        pairs = [pair if (pair := _field_and_rest(name)) and _may_be_stock(pair[1]) else None for name in names]
        if 2 * sum(map(bool, pairs)) < len(names) or any("close" in roles_of(name) for name in names):
            return None
        if not any(pair and roles_of(pair[0]).keys() & CLOSES for pair in pairs):
            return None
    fields, symbols = zip(*(pair or (name, "") for pair, name in zip(pairs, names, strict=True)), strict=True)
    return Header(list(fields), 0, list(symbols))


def _may_be_stock(word: str) -> bool:
    return bool(TICKER.fullmatch(word)) or not word.isascii()


def _field_and_rest(header: str) -> tuple[str, str] | None:
    if roles_of(header) or key_of(header) in OTHER_PRICES:
        return None
    cuts = [(header[: gap.start()], header[gap.end() :]) for gap in re.finditer(r"[._ :|]", header)]
    pairs = [(right, left) for left, right in cuts] + cuts[::-1]
    pairs = [(field, rest) for field, rest in pairs if len(field) > 1 and roles_of(field).keys() & VALUES]
    return min(pairs, key=lambda pair: not TICKER.fullmatch(pair[1]), default=None)


def _holds_only_text(column: pl.Series) -> bool:
    if column.dtype.is_numeric() or re.search(NUMBER_LIKE, str(column.last(ignore_nulls=True))):
        return False
    cells = column.cast(pl.String) if not column.dtype.is_nested() else pl.Series(["nested"])
    return not cells.str.contains(NUMBER_LIKE).any() and not is_missing(cells).all()


def _block(sheet: Sheet, symbol: str, date_at: int, positions: list[int], fields: list[str]) -> Sheet:
    # Columns are taken one by one: a select on a frame of thousands costs time for each of them.
    values = [sheet.cells[str(index)] for index in positions]
    symbols = pl.Series("symbol", [symbol]).new_from_index(0, len(sheet.cells))
    cells = numbered(pl.DataFrame([sheet.cells[str(date_at)], symbols, *values]), 0, sheet.cells[PLACE])
    if all(column.has_nulls() for column in values):  # Not listed yet, or no longer.
        cells = cells.filter(reduce(or_, (column.is_not_null() for column in values)))
    return replace(sheet, header=Header(["date", "symbol", *fields], 0), cells=cells)
