"""Reading a table that is to be joined: what its dates mean, and whether it is about stocks or the market."""

import re
from datetime import timedelta
from itertools import chain

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import ANNOUNCEMENT, ATTRIBUTE_DATES, DATES, LAST_DAYS, YEAR_HEADERS, key_of
from localagent.panel.layouts import by_stock, field_in_name, unstacked
from localagent.panel.log import Log, listed, quoted
from localagent.panel.names import JOIN_ROLES, find_roles, holds_dates
from localagent.panel.options import ReadOptions
from localagent.panel.sheet import Sheet
from localagent.panel.symbols import match_symbols
from localagent.panel.table import merged, parse_table, stacked


def read_join_table(
    sheets: list[Sheet], own_name: str, symbols: list[str], options: ReadOptions, log: Log
) -> pl.DataFrame:
    """The table, without a symbol column if it is one series for the whole market."""
    parts: list[Sheet] = []
    for sheet in chain.from_iterable(map(by_stock, sheets)):
        fields = sheet.header.fields
        stocks = match_symbols(fields, symbols)
        found = find_roles(sheet, ("date",), options.columns) if stocks else {}
        if "date" in found and (2 * len(stocks) >= len(fields) - 1 or 2 * len(stocks) > len(symbols) > 2):
            headers = {index: field for index, field in enumerate(fields) if field and index != found["date"]}
            parts += unstacked(sheet, found["date"], headers, field_in_name(sheet.stem) or own_name)
        else:
            parts.append(sheet)
    columns = {name: header for name, header in options.columns.items() if not header.isdecimal()}
    tables, has_symbols = [], len(parts) > 1
    for sheet in merged(parts):
        found = _with_join_dates(find_roles(sheet, JOIN_ROLES, columns), sheet, log)
        if not found.keys() & {"symbol", *DATES}:
            raise InputError(
                f"{sheet.label} has neither symbols nor dates to join on among {listed(sheet.header.fields, 12)}; "
                "name them with --column symbol=HEADER or --column date=HEADER"
            )
        has_symbols |= "symbol" in found and "close" not in found
        table = parse_table(sheet, found, options, log)
        if "left" in found and key_of(sheet.header.fields[found["left"]]) in LAST_DAYS:
            table = table.with_columns(pl.col("left") + timedelta(1))
        tables.append(table)
    table = stacked(tables)
    if table.is_empty():
        raise InputError(f"{sheets[0].label} has no rows")
    if {"announced", "entered"} <= set(table.columns):
        table = _spells_or_periods(table)
    theirs = table["symbol"].unique()
    is_market = not has_symbols and len(theirs) == 1 and not match_symbols(theirs, symbols)
    return table.drop("symbol") if is_market and set(table.columns) & set(DATES) else table


def _spells_or_periods(table: pl.DataFrame) -> pl.DataFrame:
    """A span announced once it is over is a reporting period. Any other is a spell, which cannot start unannounced."""
    end = next((name for name in ("period", "left") if name in table.columns), None)
    if end and 2 * (table["announced"] >= table[end]).sum() > len(table):
        return table.with_columns(period=end).drop("entered", "left", strict=False)
    return table.with_columns(entered=pl.max_horizontal("entered", pl.col("announced") + timedelta(1))).drop(
        "announced"
    )


def _with_join_dates(found: dict[str, int], sheet: Sheet, log: Log) -> dict[str, int]:
    """Some headers depend on their company: end_date closes a spell beside a start date, and a period otherwise."""
    keys = [key_of(field) for field in sheet.header.fields]
    spare = [
        index
        for index, key in enumerate(keys)
        if (index not in found.values() or index == found.get("date"))
        and key not in ATTRIBUTE_DATES
        and holds_dates(
            sheet.cells[str(index)],
            numbers_too=bool(re.search("date|day|dt|time|日|期", key) or ANNOUNCEMENT.search(key)),
        )
    ]
    for index in spare:
        if "announced" not in found and (ANNOUNCEMENT.search(keys[index]) or keys[index] == "reportdate"):
            found = {role: at for role, at in found.items() if at != index} | {"announced": index}
    if not found.keys() & DATES and (years := [index for index, key in enumerate(keys) if key in YEAR_HEADERS]):
        found["period"] = years[0]
    if "entered" in found and "date" in found:
        found = {role: index for role, index in found.items() if role not in ("entered", "left")}
    elif "entered" in found and "left" not in found and "period" in found:
        found["left"] = found.pop("period")
    elif "left" in found and "entered" not in found:
        found.setdefault("period", found.pop("left"))
    if "date" in found and "period" not in found and keys[found["date"]] == "datadate":
        found["period"] = found.pop("date")
    if "announced" not in found and (unused := [index for index in spare if index not in found.values()]):
        header = quoted(sheet.header.fields[unused[0]])
        log.warn(f"If {header} in {sheet.label} is when values became known, pass --column announced={header}.")
    return found
