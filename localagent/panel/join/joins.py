"""Columns from a second table, each value from the day on which it became known."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import ADJUSTMENTS, DATES, MEMBERSHIP, NAMES, STANDARD, WEIGHTS, key_of
from localagent.panel.join.benchmark import benchmark_columns
from localagent.panel.join.table import are_period_ends, read_join_table
from localagent.panel.log import PLACE, Log, counted, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.bars import refuse_conflicts
from localagent.panel.read.dates import TIME
from localagent.panel.read.names import chosen_columns, identifier
from localagent.panel.read.sheet import Sheet
from localagent.panel.read.sources import read_sheets
from localagent.panel.symbols import match_symbols

KNOWN = "#known"
"""The first day on which a row may be used."""


def with_joins(bars: pl.DataFrame, options: ReadOptions, log: Log) -> pl.DataFrame:
    """The bars with the columns of every joined table, and the benchmark's."""
    own = set(bars.columns)
    for source in options.joins:
        name, source = (
            source if isinstance(source, tuple) else (source if isinstance(source, str) else "joined", source)
        )
        sheets = read_sheets(source, options, log)
        log.applied |= {name for sheet in sheets for name in chosen_columns(sheet.header.fields, options.columns)}
        bars = joined(bars, name, sheets, options, log)
    if (benchmark := getattr(options, "benchmark", None)) is not None:
        sheets = read_sheets(benchmark, options, log)
        table = read_join_table(sheets, "close", [], options, log)
        added = benchmark_columns(bars["date"], table, sheets[0].label, log)
        log.market_columns |= set(added.columns)
        bars = bars.with_columns(added)
    log.joined_columns |= set(bars.columns) - own
    for name, header in options.columns.items():
        if identifier(name) not in log.applied:
            raise InputError(f"--column {name}={header}: there is no such column")
    return bars


def joined(bars: pl.DataFrame, source: str, sheets: list[Sheet], options: ReadOptions, log: Log) -> pl.DataFrame:
    path = Path(source).parent if "*" in Path(source).name else Path(source)
    label, own_name = path.name, identifier(path.name.partition(".")[0])
    symbols = bars["symbol"].unique().sort().to_list()
    mapped = len(log.mapping)
    table = _matched(read_join_table(sheets, own_name, symbols, options, log), symbols, label, log)
    by = ["symbol"] if "symbol" in table.columns else []
    values = [name for name in table.columns if name not in (*DATES, "symbol", PLACE, TIME)]
    flags = _membership_flags(table, values) if by else []
    if not values and not by:
        raise InputError(f"{label} has no columns to add")
    only_names = bool(by) and "announced" not in table.columns and all(key_of(name) in NAMES for name in values)
    if not values or only_names or ("entered" in table.columns and not flags):
        flags = [identifier(own_name, values)]
        table, values = table.with_columns(pl.lit(1.0).alias(flags[0])), [*values, *flags]

    if "entered" in table.columns:
        added = _during(bars, table, by, values)
    elif not set(table.columns) & set(DATES):
        log.warn(f"{label} has no dates, so its values apply to every day, even before they were known.")
        refuse_conflicts(table.drop_nulls(by), ("symbol",), log)
        added = bars.select(by).join(table.unique(by), on=by, how="left", maintain_order="left")
    else:
        table = _with_known_day(table, by, label, options.join_lag or 0, log, lists_members=bool(flags))
        added = _as_of(bars, table, by, lists_members=bool(flags))
        if only_names and values != flags:  # A stock keeps its name when it leaves a list.
            added = _as_of(bars, table, by, lists_members=False).with_columns(added.select(flags))
        _warn_if_stale(bars, table, label, log)
    added = added.select(values).with_columns(pl.col(flags).fill_null(0.0))
    if all(column.null_count() == len(column) for column in added):
        log.warn(f"{label} has no value that was known by the date of any bar.")

    names: dict[str, str] = {}
    for name in values:
        clashes = name in bars.columns or (not by and name in (*STANDARD, *ADJUSTMENTS))
        names[name] = identifier(f"{own_name}_{name}", {*bars.columns, *values, *names.values()}) if clashes else name
    log.mapping[mapped:] = [(f"{label}: {header}", names.get(name, name)) for header, name in log.mapping[mapped:]]
    if renamed := [new for old, new in names.items() if new != old]:
        log.warn(f"Columns of {label} were renamed to keep them apart from the bars' own: {listed(renamed)}.")
    log.note(f"{label} adds {listed(names.values(), 12)}.")
    if not by:
        log.market_columns |= set(names.values())
    return bars.hstack(added.rename(names))


def _matched(table: pl.DataFrame, symbols: list[str], label: str, log: Log) -> pl.DataFrame:
    if "symbol" not in table.columns:
        log.note(f"{label} is one series for the whole market: every stock gets its values.")
        return table
    theirs = table["symbol"].unique().sort().to_list()
    matches = match_symbols(theirs, symbols)
    if not matches:
        raise InputError(f"no symbol in {label} ({listed(theirs, 3)}) matches one in the data ({listed(symbols, 3)})")
    if unmatched := [symbol for symbol in theirs if symbol not in matches]:
        log.warn(
            f"Unmatched in {label}: {counted(len(unmatched), 'symbol')} that the data lacks ({listed(unmatched, 3)})."
        )
    if absent := sorted(set(symbols) - set(matches.values())):
        log.warn(f"{label} has no rows for {counted(len(absent), 'symbol')} of the data ({listed(absent, 3)}).")
    return table.with_columns(pl.col("symbol").replace_strict(matches, default=None))


def _membership_flags(table: pl.DataFrame, values: list[str]) -> list[str]:
    """In a list of members, the columns that are 0 for a stock it leaves out: weights, or flags that are always 1."""
    numeric = [name for name in values if table[name].dtype == pl.Float64]
    flags = (
        key_of(name) in WEIGHTS or (MEMBERSHIP.search(name) and table[name].eq_missing(1).all()) for name in numeric
    )
    return numeric if all(flags) and "announced" not in table.columns else []


def _with_known_day(
    table: pl.DataFrame, by: list[str], label: str, lag: int, log: Log, *, lists_members: bool
) -> pl.DataFrame:
    """One row for each stock and KNOWN day, the latest period's."""
    if "announced" in table.columns:
        log.warn_about(table.filter(pl.col("announced").is_null()), "Left out {} with no announcement date")
        known = pl.col("announced") + timedelta(1)  # It may have come after that day's close.
        if "date" in table.columns:
            known = pl.when(known.is_not_null()).then(pl.max_horizontal(known, "date"))
        days = table["announced"].drop_nulls().unique()
        if len(days) > 1 and (days.dt.strftime("%m%d").is_in(["0331", "0630", "0930", "1231"])).all():
            log.warn(f"The announcement dates of {label} all seem to be period ends, so values may be used too early.")
        log.note(f"Values of {label} apply from the first bar after their announcement.")
    else:
        name = "date" if "date" in table.columns else "period"
        if not lag and (name == "period" or (not lists_members and are_period_ends(table[name]))):
            log.warn(
                f"{label} seems to be keyed by period end, so its values may be used before they were published; "
                "give it an announcement date column, or pass --join-lag DAYS."
            )
        known = pl.col(name) + timedelta(lag)
    table = table.with_columns(known.alias(KNOWN)).drop_nulls(KNOWN)
    period = [name for name in ("period", "date") if name in table.columns][:1]
    key = (*by, *(name for name in ("announced", "date", "period") if name in table.columns))
    repeated = table.drop_nulls(by).filter(pl.len().over(key) > 1)
    refuse_conflicts(repeated, key, log)
    log.warn_about(repeated.filter(~pl.struct(key).is_first_distinct()), "Collapsed exact duplicates: {}")
    table = table.sort(KNOWN, *period, PLACE)
    if period:  # A restatement of an old period does not displace a newer period's figure.
        newest = pl.col(period[0]).cum_max()
        table = table.filter((pl.col(period[0]) >= (newest.over(by) if by else newest)).fill_null(True))
    return table.unique([*by, KNOWN], keep="last", maintain_order=True)


def _as_of(bars: pl.DataFrame, table: pl.DataFrame, by: list[str], *, lists_members: bool) -> pl.DataFrame:
    days = bars.select("symbol", pl.col("date").alias(KNOWN))
    if lists_members:  # Each date's list replaces the one before, so a stock that it omits has left.
        latest = table[KNOWN].unique().sort()
        at = latest.search_sorted(days[KNOWN], side="right").cast(pl.Int64) - 1
        days = days.with_columns(latest.gather(at.set(at < 0, None)))
        return days.join(table, on=[*by, KNOWN], how="left", maintain_order="left")
    return days.join_asof(table, on=KNOWN, by=by or None, check_sortedness=False) if by else _market_as_of(days, table)


def _market_as_of(days: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    calendar = days.select(pl.col(KNOWN).unique().sort()).join_asof(table, on=KNOWN)
    return days.join(calendar, on=KNOWN, how="left", maintain_order="left")


def _during(bars: pl.DataFrame, table: pl.DataFrame, by: list[str], values: list[str]) -> pl.DataFrame:
    """Values that hold from the day a stock entered until the day before it left; of two spells, the later one's."""
    left = pl.col("left") if "left" in table.columns else pl.lit(None, pl.Date)
    spells = table.select(*by, *values, PLACE, pl.col("entered").fill_null(pl.date(1800, 1, 1)).alias(KNOWN), left=left)
    until = pl.col("left").fill_null(pl.date(9999, 1, 1)).cum_max()
    spells = spells.sort(KNOWN, PLACE).with_columns(left=until.over(by) if by else until)
    current = _as_of(bars, spells, by, lists_members=False)
    return current.select(pl.when(pl.col(KNOWN) < pl.col("left")).then(pl.col(name)).alias(name) for name in values)


def _warn_if_stale(bars: pl.DataFrame, table: pl.DataFrame, label: str, log: Log) -> None:
    days = table[KNOWN].unique().sort()
    if len(days) > 1 and bars["date"].sort()[-1] - days[-1] > max(
        timedelta(30), 2 * days.diff().drop_nulls().sort()[-1]
    ):
        log.warn(f"{label} ends on {days[-1]}, well before the bars do; its last values are carried forward.")
