"""Looking up, for each bar, the row of a table that was current on its date."""

from datetime import timedelta

import numpy as np
import polars as pl

from localagent.panel.join.timing import KNOWN, SAMPLE_ROWS, Timing
from localagent.panel.symbols import distinct

FEWEST_STEPS, FEWEST_QUARTERS = 10, 2


def as_of(bars: pl.DataFrame, table: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """`table` has one row for each KNOWN day and, unless it is the whole market's, each symbol."""
    if table.is_empty():
        return table.select(columns).clear(len(bars))
    ours, theirs = (days.to_physical().to_numpy().astype(np.int64) + (1 << 31) for days in (bars["date"], table[KNOWN]))
    if "symbol" in table.columns:
        stocks = pl.Enum(distinct(bars["symbol"]))
        ours += bars["symbol"].rle_id().to_numpy().astype(np.int64) << 32
        theirs += table["symbol"].cast(stocks, strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy() << 32
    order = theirs.argsort(kind="stable")
    theirs = theirs[order]
    at = theirs.searchsorted(ours, side="right") - 1
    missing = (at < 0) | (theirs[at] >> 32 != ours >> 32)
    rows = pl.Series(order[at]).set(pl.Series(missing), None)
    return pl.DataFrame([table[name].gather(rows) for name in columns])


def without_early_steps(bars: pl.DataFrame, column: pl.Series, timing: Timing) -> pl.Series:
    """A daily column that changes only as a quarter ends holds a period's figure, filled in afterwards."""
    rows = bars.select("symbol", "date", value=column)
    turns = _steps_at_quarter_ends(rows.head(SAMPLE_ROWS))
    if turns is None:
        return column
    end = _quarter_end()
    # Filled forward from a period's end, it would change on that day. Merged on the year or quarter, it changes on
    # the day after, and holds the figure of the period that has only begun.
    if timing.lag is None and (turns["date"] > turns["end"]).all() and (turns["before"] == turns["end"]).any():
        length = "1y" if (turns["end"].dt.month() == 12).all() else "1q"
        end = pl.col("date").dt.truncate(length).dt.offset_by(length) - timedelta(1)
    steps = rows.filter(pl.col("value").ne_missing(pl.col("value").shift()) | _starts_stock())
    known = timing.after_period(end, None, f"{column.name} changes only as quarters end: it")
    steps = steps.with_columns(known.alias(KNOWN)).unique(["symbol", KNOWN], keep="last", maintain_order=True)
    # A step is never moved before the bar on which the data has it.
    steps = steps.with_columns(pl.max_horizontal(KNOWN, "date").alias(KNOWN))
    return as_of(bars, steps, ["value"]).to_series().rename(column.name)


def _steps_at_quarter_ends(rows: pl.DataFrame) -> pl.DataFrame | None:
    """Each with the `end` of its quarter, if nearly all the column's changes are such."""
    steps = rows.with_columns(before=pl.col("date").shift()).filter(
        pl.col("value") != pl.col("value").shift(), ~_starts_stock()
    )
    if not FEWEST_STEPS <= len(steps) <= len(rows) / 2:
        return None
    end = _quarter_end()
    turns = steps.filter(pl.col("before") <= end, pl.col("date") - end <= timedelta(10)).with_columns(end=end)
    return turns if len(turns) >= 0.9 * len(steps) and turns["end"].n_unique() >= FEWEST_QUARTERS else None


def _starts_stock() -> pl.Expr:
    return pl.col("symbol").ne_missing(pl.col("symbol").shift())


def _quarter_end() -> pl.Expr:
    """The latest one, counting a quarter's last trading day as its end."""
    return (pl.col("date") + timedelta(4)).dt.truncate("1q") - timedelta(1)
