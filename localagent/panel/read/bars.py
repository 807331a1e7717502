"""Sheets of prices -> bars: one for each stock and trading day, in order."""

from collections.abc import Callable

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import BOOKKEEPING, HALT_FLAGS, PRICES, key_of, roles_of
from localagent.panel.limits import MAX_CELLS, MAX_ROWS, refuse_past
from localagent.panel.log import PLACE, Log, listed, quoted
from localagent.panel.options import ReadOptions
from localagent.panel.read.dates import TIME
from localagent.panel.read.layouts import (
    CLOSES,
    by_stock,
    dates_across,
    unstacked,
    wide_fields,
    wide_symbols,
    with_date_of_name,
    without_shared_word,
)
from localagent.panel.read.names import BAR_ROLES, chosen_columns, find_roles, missing_column
from localagent.panel.read.sheet import Sheet
from localagent.panel.read.sources import Sources, read_sheets
from localagent.panel.read.table import merged, parse_table, stacked
from localagent.panel.symbols import distinct, respelled

KEY = ("symbol", "date")


def read_rows(source: Sources, options: ReadOptions, log: Log) -> pl.DataFrame:
    """Every row of a path, several paths or a frame, with PLACE: sorted, and one for each symbol and date."""
    sheets = read_sheets(source, options, log)
    log.applied |= {name for sheet in sheets for name in chosen_columns(sheet.header.fields, options.columns)}
    return _rows(sheets, options, log, lambda table, _: table)


def read_bars(sheets: list[Sheet], options: ReadOptions, log: Log) -> pl.DataFrame:
    frame = _without_halts(_rows(sheets, options, log, _with_close), log)
    if frame.is_empty():
        raise InputError(f"{sheets[0].label} has no rows with a closing price")
    return _without_zero_prices(frame, log)


def _rows(
    sheets: list[Sheet], options: ReadOptions, log: Log, finish: Callable[[pl.DataFrame, Log], pl.DataFrame]
) -> pl.DataFrame:
    fields = wide_fields({sheet.stem for sheet in sheets})
    long = merged([part for sheet in sheets for part in _long(sheet, fields[sheet.stem], options, log)])
    refuse_past(MAX_ROWS, sum(len(sheet.cells) for sheet in long), "rows")
    priced, single_fields, strays = [], [], []
    for sheet in long:
        found = find_roles(sheet, BAR_ROLES, options.columns)
        if "date" in found and found.keys() & CLOSES:
            priced.append(finish(parse_table(sheet, found, options, log), log))
        elif len(long) > 1 and sheet.wide:
            single_fields.append(parse_table(sheet, found, options, log))
        elif len(long) > 1 and not found.keys() & {"date", *PRICES}:
            strays.append(sheet.label)
        else:
            raise missing_column(sheet, "close" if "date" in found else "date")
    if not priced:
        raise missing_column(long[0], "close")
    if strays:
        log.warn(f"Skipped tables without dates or prices: {listed(strays)}.")
    frame = _in_order(stacked(priced), log)
    for table in single_fields:
        frame = frame.join(
            _in_order(table, log).select(*KEY, pl.exclude(frame.columns)), on=KEY, how="left", maintain_order="left"
        )
    return frame


def _long(sheet: Sheet, field: str, options: ReadOptions, log: Log) -> list[Sheet]:
    """The sheet itself, or the sheets that it holds side by side. If it is wide, it holds `field`."""
    sheet = without_shared_word(sheet, options.columns, log)
    fields = sheet.header.fields
    if len(parts := by_stock(sheet)) > 1 or parts[0] is not sheet:
        return parts
    # In a long list of tickers, one can be spelled like a close.
    closes = [name for name in fields if len(name.encode()) > 1 and roles_of(name).keys() & CLOSES]
    if len(closes) > (len(fields) > 50) or "close" in chosen_columns(fields, options.columns):
        return [with_date_of_name(sheet, options.columns)]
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


def _with_close(table: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Where there is only an adjusted close, it is the close."""
    if "close" in table.columns:
        return table
    adjusted = {f"adj_{name}": name for name in PRICES if f"adj_{name}" in table.columns}
    if raw := [name for name in PRICES if name in table.columns and name not in adjusted.values()]:
        log.warn(f"The close is adjusted, but {listed(raw)} may not be: there is no plain close to tell by how much.")
    log.mapping[:] = [(header, adjusted.get(name, name)) for header, name in log.mapping]
    return table.drop(*adjusted.values(), "adj_factor", "adj_divisor", strict=False).rename(adjusted)


def _in_order(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Sorted, and with one row for each symbol and date."""
    symbol, day = frame["symbol"], frame["date"].to_physical()
    symbols = distinct(symbol)
    refuse_past(MAX_CELLS, len(symbols) * day.n_unique(), "dates x symbols")
    if alike := respelled(symbols):
        log.warn(f"Symbols that differ only in spelling were kept as separate stocks: {listed(alike, 4)}.")
    starts = symbol.ne_missing(symbol.shift())
    if starts.sum() == len(symbols) and symbols.is_sorted() and (starts | (day.diff() > 0)).all():
        return frame.drop(TIME, strict=False)
    # One integer sorts much faster than a string and a date.
    key = symbol.cast(pl.Enum(symbols.sort())).to_physical().cast(pl.Int64) * (1 << 32) + day
    order = key.arg_sort()
    frame, key = frame[order], key.gather(order)
    repeats = (key.diff() == 0).fill_null(False)
    if repeats.any():
        refuse_conflicts(frame.filter(repeats | repeats.shift(-1, fill_value=False)), KEY, log)
        log.warn_about(frame.filter(repeats), "Collapsed exact duplicates: {}")
        frame = frame.filter(~repeats)
    return frame.drop(TIME, strict=False)


def refuse_conflicts(rows: pl.DataFrame, key: tuple[str, ...], log: Log) -> None:
    """Rows that share a key must agree in everything else."""
    compared = [name for name in rows.columns if name != PLACE and key_of(name) not in BOOKKEEPING]
    different = rows.sort(PLACE).unique(compared, keep="first", maintain_order=True)
    clashing = different.filter(pl.len().over(key) > 1).sort(*key, PLACE)
    if clashing.is_empty():
        return
    first, second = clashing.head(2).iter_rows(named=True)
    differing = [name for name in compared if first[name] != second[name]]
    places = f"{log.where(first[PLACE])} and {log.where(second[PLACE])}"
    subject = " on ".join(quoted(first[name]) if name == "symbol" else str(first[name]) for name in key[:2])
    if any(name == TIME or "date" in roles_of(name) for name in differing):
        raise InputError(f"{places} are intraday bars of {subject}; only daily bars can be used")
    labels = [name for name in differing if isinstance(first[name], str)]
    fix = f"; keep one {labels[0]}, or if it names the stock, pass --column symbol={labels[0]}" if labels else ""
    name = differing[0]
    raise InputError(
        f"{places} are conflicting duplicates of {subject}: {name} is {first[name]!r} and {second[name]!r}{fix}"
    )


def _without_halts(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    close = frame["close"]
    log.warn_about(frame.filter(close < 0), "Left out {} with a negative close")
    unpriced = (close == 0).fill_null(True)
    log.warn_about(frame.filter(unpriced), "Left out {} with no close, as halted days")
    halted = unpriced
    for name in frame.columns:
        if marks := HALT_FLAGS.get(key_of(name)):
            halted |= frame[name].cast(pl.String).is_in(marks).fill_null(False)
    if "volume" in frame.columns and (idle := (frame["volume"] == 0).fill_null(False)).any():
        trades = frame["symbol"].filter(frame["volume"] > 0)
        halted |= idle.scatter(idle.arg_true(), frame["symbol"].filter(idle).is_in(distinct(trades).implode()))
    log.warn_about(frame.filter(halted & ~unpriced), "Left out {} with no volume or a halt flag, as halted days")
    log.halted_rows += int(halted.sum())
    dropped = halted | (close < 0)
    return frame.filter(~dropped) if dropped.any() else frame


def _without_zero_prices(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    for name in (*PRICES, "volume", "amount"):
        if name in frame.columns and (wrong := frame[name] <= 0 if name in PRICES else frame[name] < 0).any():
            cause = "zero or less" if name in PRICES else "negative"
            log.warn_about(frame.filter(wrong), f"The {name} is {cause} in {{}}, and was read as missing")
            frame = frame.with_columns(frame[name].set(wrong, None))
    return frame
