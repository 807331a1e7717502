"""Columns from other tables, each value from the day on which it became known."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import ADJUSTMENTS, DATES, NAMES, STANDARD, key_of
from localagent.panel.join.as_of import as_of, without_early_steps
from localagent.panel.join.benchmark import benchmark_columns
from localagent.panel.join.spells import ALWAYS, during, index_column, lists_as_spells, membership_flags, only_labels
from localagent.panel.join.table import read_join_table
from localagent.panel.join.timing import (
    DAILY,
    DELISTING_RETURN,
    KNOWN,
    OF_ONE_DAY,
    SPLIT,
    STATEMENT_ITEM,
    Timing,
    as_first_published,
    dated_by_last_day,
    is_adjustment,
    is_timely,
    latest_periods,
    spacing,
)
from localagent.panel.log import PLACE, Log, counted, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.dates import TIME
from localagent.panel.read.listing import paths_in
from localagent.panel.read.names import identifier
from localagent.panel.read.sources import read_sheets
from localagent.panel.symbols import distinct, match_symbols

MOST_SERIES = 20
# Numbers that were true from a stock's first day.
_LIFELONG = re.compile(
    r"^(list(ing|ed)?|ipo|found(ed|ing)|issue|setup)(_|$|date)|(^|_)(id|code|cik)$|^(上市|成立|发行)"
)
# Labels that tell how a stock's story ended.
_FATE = re.compile(r"(list(ing)?_?)?status|(is_?)?(delisted|active)|delist\w*|上市状态|退市\w*|是否退市")


def with_joins(bars: pl.DataFrame, options: ReadOptions, log: Log, *, settled: bool = False) -> pl.DataFrame:
    """The bars with every joined table's columns, and the benchmark's. A `settled` panel's own are left alone."""
    own = set(bars.columns)
    statements = [
        name
        for name, dtype in bars.schema.items()
        if not settled and dtype == pl.Float64 and STATEMENT_ITEM.search(name)
    ]
    if statements or options.joins:
        timing = Timing("the data", options.join_lag, bars["date"].unique().sort(), log)
        bars = bars.with_columns(without_early_steps(bars, bars[name], timing) for name in statements)
        for source in options.joins:
            bars = _joined(bars, source, options, timing)
    if options.benchmark is not None:
        apart = replace(log, mapping=[], unusable={}, notes=[])
        sheets = read_sheets(options.benchmark, options, apart)
        table = read_join_table(sheets, "close", [], options, apart)
        added = benchmark_columns(bars["date"], table, sheets[0].label, apart)
        log.note(f"{sheets[0].label} adds {listed(added.columns)}.")
        log.market_columns |= set(added.columns)
        bars = bars.drop(name for name in own if re.fullmatch("benchmark_(open|high|low|close)", name)).hstack(added)
    log.joined_columns |= set(bars.columns) - own
    _check_flags(options, log)
    return bars


def _check_flags(options: ReadOptions, log: Log) -> None:
    headers = listed(dict.fromkeys(header for header, _ in log.mapping), 12)
    for name, header in options.columns.items():
        if identifier(name) not in log.applied:
            raise InputError(f"--column {name}={header}: there is no such column, only {headers}")
    for header, value in options.where.items():
        if f"{header}={value}" not in log.applied:
            raise InputError(f"--where {header}={value}: no row has that value in such a column; there are {headers}")
    if options.join_lag and "--join-lag" not in log.applied:
        log.warn("--join-lag delayed nothing: it is for figures that are neither daily nor dated by announcement.")


def _joined(bars: pl.DataFrame, source: Any, options: ReadOptions, timing: Timing) -> pl.DataFrame:
    label, source = _labelled(source)
    own_name = identifier(label.partition(".")[0])
    whole = timing.log
    log = replace(whole, mapping=[], unusable={}, event_columns=set())  # Its columns may yet be renamed.
    symbols = distinct(bars["symbol"]).to_list()
    table = read_join_table(read_sheets(source, options, log), own_name, symbols, options, log)
    parts = _matched(table, symbols, label, log)
    timing = replace(timing, label=label, log=log)
    added = pl.DataFrame(
        [
            column.rename(identifier(f"{column.name}_{series}")) if series else column
            for series, part in parts.items()
            for column in _added(bars, part, own_name, options, timing)
        ]
    )
    if all(column.null_count() == len(column) for column in added):
        log.warn(f"{label} has no value that was known by the date of any bar.")
    added = added.with_columns(added[name].clear(len(added)) for name in log.unusable if name in added.columns)

    is_market = all("symbol" not in part.columns for part in parts.values())
    names: dict[str, str] = {}
    for name in added.columns:
        clashes = name in bars.columns or (is_market and name in (*STANDARD, *ADJUSTMENTS))
        taken = {*bars.columns, *added.columns, *names.values()}
        names[name] = identifier(f"{own_name}_{name}", taken) if clashes else name
    if renamed := [new for old, new in names.items() if new != old]:
        log.warn(f"Columns of {label} were renamed to keep them apart from the bars' own: {listed(renamed)}.")
    log.note(f"{label} adds {listed(names.values(), 12)}.")
    whole.mapping += [(f"{label}: {header}", names.get(name, name)) for header, name in log.mapping]
    whole.unusable |= {names[name]: why for name, why in log.unusable.items() if name in names}
    whole.event_columns |= {names[name] for name in log.event_columns if name in names}
    whole.market_columns |= set(names.values() if is_market else ())
    return bars.hstack(added.rename(names))


def _labelled(source: Any) -> tuple[str, Any]:
    if isinstance(source, tuple):
        return source[0], source[1]
    if not (paths := paths_in(source)):
        return "joined", source
    path = Path(paths[0]).absolute()
    return (path.parent if "*" in path.name else path).name, source


def _matched(table: pl.DataFrame, symbols: list[str], label: str, log: Log) -> dict[str, pl.DataFrame]:
    """The table under the bars' symbols. One that holds the prices of a few indices becomes a series for each."""
    if "symbol" not in table.columns:
        log.note(f"{label} is one series for the whole market: every stock gets its values.")
        return {"": table}
    theirs = table["symbol"].unique().sort().to_list()
    matches = match_symbols(theirs, symbols)
    if not matches and "close" in table.columns and "date" in table.columns and len(theirs) <= MOST_SERIES:
        log.warn(f"No stock is among {listed(theirs, 3)} in {label}, so each is a series for the whole market.")
        return {code: table.filter(pl.col("symbol") == code).drop("symbol") for code in theirs}
    if not matches:
        raise InputError(f"no symbol in {label} ({listed(theirs, 3)}) matches one in the data ({listed(symbols, 3)})")
    if unmatched := [symbol for symbol in theirs if symbol not in matches]:
        log.warn(
            f"Unmatched in {label}: {counted(len(unmatched), 'symbol')} that the data lacks ({listed(unmatched, 3)})."
        )
    if absent := sorted(set(symbols) - set(matches.values())):
        log.warn(f"{label} has no rows for {counted(len(absent), 'symbol')} of the data ({listed(absent, 3)}).")
    return {"": table.with_columns(pl.col("symbol").replace_strict(matches, default=None))}


def _added(
    bars: pl.DataFrame, table: pl.DataFrame, own_name: str, options: ReadOptions, timing: Timing
) -> pl.DataFrame:
    """The table's values on the bars' rows."""
    of_stocks, log = "symbol" in table.columns, timing.log
    written = values = [name for name in table.columns if name not in (*DATES, "symbol", PLACE, TIME)]
    if not values and not of_stocks:
        raise InputError(f"{timing.label} has no columns to add")
    flags = membership_flags(table, values) if of_stocks else []
    is_bare_list = of_stocks and only_labels(values) and not (values and "announced" in table.columns)
    if is_bare_list or ("entered" in table.columns and not flags):
        flags = [identifier(own_name, values)]
        table, values = table.with_columns(pl.lit(1.0).alias(flags[0])), [*values, *flags]

    if "entered" in table.columns:
        table = table.with_columns(pl.col("entered").fill_null(ALWAYS).alias(KNOWN))
        return during(bars, table, values, flags, index_column(table, values, lists_members=False), log)
    if not set(table.columns) & set(DATES):
        table = table.with_columns(pl.lit(ALWAYS).alias(KNOWN))
        _distrust_undated(table, written, options, timing)
    elif flags:
        table = timing.with_known_day(table, values, lists_members=True)
        _warn_if_stale(table, timing)
    else:
        return _dated(bars, table, values, timing)
    index = index_column(table, values, lists_members=bool(flags))
    added = during(bars, lists_as_spells(table, index), values, flags, index, log)
    if names := [name for name in values if key_of(name) in NAMES]:  # A stock keeps its name when it leaves a list.
        added = added.with_columns(as_of(bars, table.sort(PLACE), names))
    return added


def _dated(bars: pl.DataFrame, table: pl.DataFrame, values: list[str], timing: Timing) -> pl.DataFrame:
    by, log = ["symbol"] if "symbol" in table.columns else [], timing.log
    dates = [name for name in ("announced", "date", "period") if name in table.columns]
    table = dated_by_last_day(table.drop_nulls(by), timing.trading_days, timing.label, log)
    table = as_first_published(table, [*by, *dates], log)
    plain = dates[0] == "date"
    is_daily = plain and (spacing(table, "date") or DAILY + 1) <= DAILY
    if not is_daily:
        log.event_columns |= set(values)
    # A split takes effect on its day, whatever else shares its table.
    prompt = [name for name in values if "date" in dates and is_adjustment(name)]
    added = []
    for names in filter(None, (prompt, [name for name in values if name not in prompt])):
        dated = table.drop("announced", strict=False) if names is prompt else table
        known = latest_periods(timing.with_known_day(dated, names), by)
        if is_daily or not prompt:
            _warn_if_stale(known, timing)
        rows = as_of(bars, known, [*names, KNOWN])
        is_prompt = plain and known[KNOWN].equals(known["date"])
        for column in rows.drop(KNOWN):
            if is_daily and OF_ONE_DAY.fullmatch(column.name):
                column = column.set((rows[KNOWN] != bars["date"]).fill_null(False), None)
            elif by and not is_daily and SPLIT.fullmatch(column.name) and column.dtype == pl.Float64:
                # Carried forward, a second 2-for-1 could not be told from the first.
                column = column.set((rows[KNOWN] == rows[KNOWN].shift()).fill_null(False) & _goes_on(bars), 1)
            elif by and DELISTING_RETURN.fullmatch(column.name):
                column = _on_last_bars(bars, known, column.name)
            elif is_prompt and not is_timely(column.name, table):
                column = without_early_steps(bars, column, timing)
            added.append(column)
    return pl.DataFrame(added).select(values)


def _goes_on(bars: pl.DataFrame) -> pl.Series:
    return bars["symbol"].eq_missing(bars["symbol"].shift())


def _on_last_bars(bars: pl.DataFrame, table: pl.DataFrame, name: str) -> pl.Series:
    """A delisting may be dated after the stock's last bar. One after the data's last date has not happened yet."""
    ends = bars.group_by("symbol").agg(last=pl.col("date").max())
    rows = (
        table.select("symbol", KNOWN, name)
        .drop_nulls()
        .join(ends, on="symbol")
        .filter(pl.col(KNOWN) <= bars["date"].max())
        .sort(KNOWN)
    )
    return as_of(bars, rows.with_columns(pl.min_horizontal(KNOWN, "last").alias(KNOWN)), [name]).to_series()


def _distrust_undated(table: pl.DataFrame, values: list[str], options: ReadOptions, timing: Timing) -> None:
    """A size or a ratio taken today tells which stocks have risen since. Most labels tell little."""
    telling = [
        name
        for name in values
        if _FATE.fullmatch(name) or (table[name].dtype == pl.Float64 and not _LIFELONG.search(name))
    ]
    if telling and not options.undated:
        for name in telling:
            timing.log.unusable[name] = (
                f"{name} comes from {timing.label}, which has no dates, so it would be used before it was known; "
                "give the table a date column, or pass --undated if the values held throughout"
            )
        timing.log.warn(
            f"{timing.label} has no dates, so its labels apply to every day, and {listed(telling)} to none."
        )
    else:
        timing.log.warn(f"{timing.label} has no dates, so its values apply to every day, even before they were known.")


def _warn_if_stale(table: pl.DataFrame, timing: Timing) -> None:
    days = table[KNOWN].unique().sort()
    if len(days) > 1 and timing.trading_days[-1] - days[-1] > max(
        timedelta(30), 2 * days.diff().drop_nulls().sort()[-1]
    ):
        timing.log.warn(
            f"{timing.label} ends on {days[-1]}, well before the bars do; its last values are carried forward."
        )
