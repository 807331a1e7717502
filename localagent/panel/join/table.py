"""Reading a table that is to be joined: what its dates mean, and whether it is about stocks or the market."""

import re
from dataclasses import replace
from datetime import timedelta
from itertools import chain

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import (
    ANNOUNCEMENT,
    ATTRIBUTE_DATES,
    DATES,
    EX_DATES,
    LAST_DAYS,
    QUARTER_HEADERS,
    REPORT_DATES,
    YEAR_HEADERS,
    key_of,
    roles_of,
)
from localagent.panel.join.spells import membership_flags
from localagent.panel.join.timing import SPLIT, are_period_ends, is_adjustment, is_timely
from localagent.panel.log import PLACE, Log, listed, quoted
from localagent.panel.options import ReadOptions
from localagent.panel.read.dates import parse_dates
from localagent.panel.read.layouts import by_stock, dates_across, field_in_name, unstacked, with_dates_of_names
from localagent.panel.read.names import JOIN_ROLES, find_roles, holds_dates, identifier
from localagent.panel.read.sheet import STEM, Sheet
from localagent.panel.read.stems import with_symbols_of_files
from localagent.panel.read.table import merged, parse_table, stacked
from localagent.panel.symbols import distinct, match_symbols, parse_symbols


def read_join_table(
    sheets: list[Sheet], own_name: str, symbols: list[str], options: ReadOptions, log: Log
) -> pl.DataFrame:
    """The table, without a symbol column if it is one series for the whole market."""
    parts: list[Sheet] = []
    for sheet in chain.from_iterable(map(by_stock, sheets)):
        fields, own_field = sheet.header.fields, field_in_name(sheet.stem) or own_name
        stocks = match_symbols(fields, symbols)
        found = find_roles(sheet, ("date",), options.columns) if stocks else {}
        if "date" in found and (2 * len(stocks) >= len(fields) - 1 or 2 * len(stocks) > len(symbols) > 2):
            headers = {index: field for index, field in enumerate(fields) if field and index != found["date"]}
            parts += unstacked(sheet, found["date"], headers, own_field)
        else:
            parts.append(_with_quarters((not stocks and dates_across(sheet, own_field)) or sheet))
    if len(parts) > 1:
        parts = with_dates_of_names(parts, options.columns)
    tables, has_symbols = [], False
    for sheet in merged(parts, options, log):
        sheet = _with_spell_headers(sheet, len(parts) > 1)
        # A position was counted in the bars, and means the same only in another file without headers.
        has_headers = any(sheet.header.fields)
        columns = {name: header for name, header in options.columns.items() if not (has_headers and header.isdecimal())}
        if (
            not has_headers
            and not columns
            and sum(holds_dates(sheet.cells[str(at)]) for at in range(len(sheet.header.fields))) > 1
        ):
            raise InputError(f"{sheet.label} has several columns of dates and no header row to say what they mean")
        found = _with_join_dates(find_roles(sheet, JOIN_ROLES, columns), sheet, log)
        if "symbol" in found and "symbol" not in columns:
            found["symbol"] = _matching_codes(sheet, found["symbol"], symbols)
        if not found.keys() & {"symbol", *DATES}:
            raise InputError(
                f"{sheet.label} has neither symbols nor dates to join on among {listed(sheet.header.fields, 12)}; "
                "name them with --column symbol=HEADER or --column date=HEADER"
            )
        has_symbols |= "symbol" in found and "close" not in found
        table = parse_table(sheet, found, options, log)
        if "announced" in found and "announced" not in columns:
            table = _with_last_announcement(table, options.date_format, log)
        elif "period" in found and "period" not in columns and not found.keys() & {"announced", "date"}:
            header = key_of(sheet.header.fields[found["period"]])
            if header in REPORT_DATES and not are_period_ends(table, "period"):
                table = table.rename({"period": "announced"})
        if "left" in found and key_of(sheet.header.fields[found["left"]]) in LAST_DAYS:
            table = table.with_columns(pl.col("left") + timedelta(1))
        tables.append(_with_split_ratio(table))
    table = with_symbols_of_files(stacked(tables), log)
    if table.is_empty():
        raise InputError(f"{sheets[0].label} has no rows")
    if "entered" in table.columns:
        table = _spells_or_periods(table)
    theirs = table["symbol"].unique()
    is_market = not has_symbols and len(theirs) == 1 and not match_symbols(theirs, symbols)
    return table.drop("symbol") if is_market and set(table.columns) & set(DATES) else table


def _with_spell_headers(sheet: Sheet, among_others: bool) -> Sheet:
    """Qlib's lists of instruments have no header: a code, a first day and a last day."""
    if sheet.header.fields != [""] * 3 or [holds_dates(sheet.cells[at]) for at in "012"] != [False, True, True]:
        return sheet
    fields = ["symbol", "start_date", "end_date"]
    if not among_others:
        return replace(sheet, header=replace(sheet.header, fields=fields))
    cells = sheet.cells.with_columns(pl.col(STEM).cast(pl.String).str.extract("([^/]*)$").alias("3"))
    return replace(sheet, header=replace(sheet.header, fields=[*fields, "index_name"]), cells=cells)


def _matching_codes(sheet: Sheet, first_choice: int, symbols: list[str]) -> int:
    """Of several columns of codes, such as a database's own number and a ticker, the one that the bars use."""
    others = [
        index for index, field in enumerate(sheet.header.fields) if len(field) > 2 and "symbol" in roles_of(field)
    ]
    if not set(others) - {first_choice}:
        return first_choice
    codes = {index: distinct(parse_symbols(sheet.cells[str(index)])).drop_nulls() for index in (first_choice, *others)}
    return max(codes, key=lambda index: len(set(match_symbols(codes[index], symbols).values())))


def _with_quarters(sheet: Sheet) -> Sheet:
    """Beside a year, a quarter such as 3 or Q3 becomes a period such as 2023q3, and a month one such as 2023m11."""
    keys = [key_of(field) for field in sheet.header.fields]
    year, quarter, month = (
        next((at for at, key in enumerate(keys) if key in words), None)
        for words in (YEAR_HEADERS, QUARTER_HEADERS, ("month", "月", "月份"))
    )
    others = (field for at, field in enumerate(sheet.header.fields) if at != month)
    part = month if quarter is None else quarter
    if year is None or part is None or any(roles_of(field).keys() & DATES for field in others):
        return sheet
    number = pl.col(str(part)).cast(pl.String).str.extract(r"^\D*(\d\d?)(\.0)?\D*$")
    written = pl.col(str(year)).cast(pl.String).str.strip_suffix(".0")
    period = pl.concat_str(written, number, separator="m" if quarter is None else "q", ignore_nulls=True)
    return replace(sheet, cells=sheet.cells.with_columns(period.alias(str(year))))


def _with_last_announcement(table: pl.DataFrame, date_format: str | None, log: Log) -> pl.DataFrame:
    """With several announcement dates, such as the first and the actual one, a row is known from the last it has."""
    for name in table.columns:
        if name == "announced" or "announced" not in roles_of(name):
            continue
        other = parse_dates(table.select(PLACE, name), name, date_format, log)[name]
        if other.null_count() == table[name].null_count():
            table = table.with_columns(announced=pl.max_horizontal("announced", other)).drop(name)
            log.mapping[:] = [(header, "announced" if old == name else old) for header, old in log.mapping]
    return table


def _with_split_ratio(table: pl.DataFrame) -> pl.DataFrame:
    """New shares for each old one, from 3:2 or from a column for each side."""
    if {"split_to", "split_from"} <= {name for name, dtype in table.schema.items() if dtype == pl.Float64}:
        return table.with_columns(split_ratio=pl.col("split_to") / pl.col("split_from"))
    for name in (name for name, dtype in table.schema.items() if dtype == pl.String and SPLIT.fullmatch(name)):
        sides = table[name].str.extract_groups(r"^([\d.]+)[- ]*(?:[:/]|for)[- ]*([\d.]+)$").struct.unnest()
        new, old = sides.cast(pl.Float64, strict=False)
        if new.count():
            table = table.with_columns((new / old).alias(name))
    return table


def _spells_or_periods(table: pl.DataFrame) -> pl.DataFrame:
    """A span is a reporting period if it was announced once it was over, or if it is a figure's month or quarter.

    Any other is a spell, which cannot start unannounced.
    """
    if "announced" in table.columns:
        end = next((name for name in ("period", "left") if name in table.columns), None)
        if end and 2 * (table["announced"] >= table[end]).sum() > len(table):
            return table.with_columns(period=end).drop("entered", "left", strict=False)
        start = pl.max_horizontal("entered", pl.col("announced") + timedelta(1))
        return table.with_columns(entered=start).drop("announced")
    values = [name for name in table.columns if name not in (*DATES, "symbol", PLACE)]
    if all(is_timely(name, table) for name in values) or membership_flags(table, values):
        return table
    if "left" not in table.columns:
        return table.rename({"entered": "date"}) if (table["entered"].dt.day() == 1).all() else table
    periods = table.with_columns(period=pl.col("left") - timedelta(1))
    closed = ((table["left"] - table["entered"]).dt.total_days() <= 372).sum() >= 0.9 * len(table)
    return periods.drop("entered", "left") if closed and are_period_ends(periods, "period") else table


def _with_join_dates(found: dict[str, int], sheet: Sheet, log: Log) -> dict[str, int]:
    """Some headers depend on their company: end_date closes a spell beside a start date, and a period otherwise."""
    keys = [key_of(field) for field in sheet.header.fields]
    ex_dates = [index for index, key in enumerate(keys) if key in EX_DATES]
    if ex_dates and any(is_adjustment(identifier(field)) for field in sheet.header.fields):
        return {"date": ex_dates[0]} | found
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
