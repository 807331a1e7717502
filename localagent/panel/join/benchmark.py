"""--benchmark: one index's or fund's adjusted prices, as columns that every stock of a date shares."""

import re
from datetime import timedelta

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import DATES, key_of, vendor_column
from localagent.panel.join.timing import dated_by_last_day
from localagent.panel.log import Log, counted, listed
from localagent.panel.read.repeats import without_repeats

FIELDS = ("open", "high", "low", "close")
LONGEST_HOLIDAY = timedelta(10)
_RETURN = re.compile("ret|pct|chg|change|涨跌|收益")


def benchmark_columns(dates: pl.Series, table: pl.DataFrame, label: str, log: Log) -> pl.DataFrame:
    """A row for each of `dates`. A day that the benchmark lacks has its last close, unless it has ended by then."""
    calendar = dates.unique().sort()
    series = _adjusted(_one_series(table, label, log), calendar, label)
    series = dated_by_last_day(series, calendar, label, log).unique("date", keep="last", maintain_order=True)
    days = calendar.to_frame("date").join_asof(series.with_columns(seen="date"), on="date")
    own_gap = series["date"].diff().drop_nulls().sort()
    longest = max(LONGEST_HOLIDAY, 2 * own_gap[len(own_gap) // 2]) if len(own_gap) else LONGEST_HOLIDAY
    covered = (pl.col("date") <= series["date"][-1]) & (pl.col("date") - pl.col("seen") <= longest)
    fields = {
        f"benchmark_{name}": pl.when(covered).then(
            pl.when(pl.col("seen") == pl.col("date")).then(name).otherwise("close")
        )
        for name in FIELDS
        if name in series.columns
    }
    days = days.select("date", "seen", **fields)
    span = f"runs from {series['date'][0]} to {series['date'][-1]}"
    if (missing := days["benchmark_close"].null_count()) == len(days):
        raise InputError(f"the benchmark {label} {span}, and the data from {days['date'][0]} to {days['date'][-1]}")
    if missing:
        log.warn(f"The benchmark {label} {span}, and has no value on {counted(missing, 'date')} of the data.")
    if carried := len(days.drop_nulls("benchmark_close").filter(pl.col("seen") != pl.col("date"))):
        log.warn(f"The benchmark {label} lacks {counted(carried, 'date')} of the data, which keep its last close.")
    return days.select(list(fields))[days["date"].search_sorted(dates)]


def _one_series(table: pl.DataFrame, label: str, log: Log) -> pl.DataFrame:
    if "symbol" in table.columns and len(symbols := table["symbol"].unique().sort()) > 1:
        header = next((header for header, name in reversed(log.mapping) if name == "symbol"), None)
        fix = f"choose one with --where {header}={symbols[0]}" if header else "keep one"
        raise InputError(f"the benchmark {label} holds several series ({listed(symbols)}); {fix}")
    dated_by = next((name for name in DATES if name in table.columns), None)
    if dated_by is None:
        raise InputError(f"the benchmark {label} has no dates; name them with --column date=HEADER")
    table = table.with_columns(date=dated_by).drop_nulls("date")
    return without_repeats(table, ["date"], FIELDS, log).sort("date")


def _adjusted(series: pl.DataFrame, calendar: pl.Series, label: str) -> pl.DataFrame:
    if "close" not in series.columns:
        series = series.select("date", close=_level(series, label))
    series = series.filter(pl.col("close") > 0)
    if series.is_empty():
        raise InputError(f"the benchmark {label} has no rows with a closing price")
    ratios = {
        "adj_close": pl.col("adj_close") / pl.col("close"),
        "adj_factor": pl.col("adj_factor"),
        "adj_divisor": 1 / pl.col("adj_divisor"),
    }
    if before := vendor_column("pre_close", series.select(pl.col(pl.Float64)).columns):
        follows = calendar.search_sorted(series["date"]).cast(pl.Int64).diff() == 1  # After a gap, it is a move.
        step = pl.when(follows & (series[before] > 0)).then(pl.col("close").shift() / pl.col(before))
        ratios[before] = step.fill_null(1).cum_prod()
    # Of those that the file has, the one that leaves the calmest prices: they may be adjusted already.
    choices = [
        pl.when(ratio.is_finite() & (ratio > 0)).then(ratio).forward_fill().backward_fill().fill_null(1)
        for name, ratio in ratios.items()
        if series.schema.get(name) == pl.Float64
    ]
    choices.append(pl.lit(1.0))
    ratio = next(choice for choice in choices if _wildest(series, choice) < _wildest(series, choices[-1]) + 0.05)
    prices = (pl.col(name) for name in FIELDS if name in series.columns)
    return series.select("date", *(pl.when(price > 0).then(price * ratio) for price in prices))


def _wildest(series: pl.DataFrame, ratio: pl.Expr) -> float:
    return float(series.select((pl.col("close") * ratio).log().diff().abs().max()).item() or 0)


def _level(series: pl.DataFrame, label: str) -> pl.Series:
    """Without a plain close: the adjusted one, or the file's one column of numbers, such as a fund's value."""
    if "adj_close" in series.columns:
        return series["adj_close"]
    numbers = [name for name, dtype in series.schema.items() if dtype == pl.Float64]
    levels = [name for name in numbers if not _RETURN.search(key_of(name)) and not (series[name] < 0).any()]
    if len(levels) != 1:
        raise InputError(
            f"the benchmark {label} has no close among {listed(numbers, 12)}; "
            "it needs prices, not returns: name them with --column close=HEADER"
        )
    return series[levels[0]]
