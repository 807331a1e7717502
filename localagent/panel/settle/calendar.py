"""The market's own dates: how far apart they lie, which are stray, and how the data ends."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.panel.log import counted, listed
from localagent.panel.panel import Frequency
from localagent.panel.settle.bars import Bars, Mask, Rows

LONGEST_GAPS: dict[Frequency, int] = {"daily": 4, "weekly": 20, "monthly": 60, "quarterly": 200}
PERIODS = {"weekly": "1w", "monthly": "1mo", "quarterly": "1q", "yearly": "1y"}
FEWEST_DATES = 10
STRAY_SHARE = 0.25
"""Of the usual share of listed stocks that trade. Half of China's were halted in July 2015."""
SEVEN_DAY_SHARE = 0.24
"""Of a series' bars at weekends: over a market that opens on one of the two days, and under two in seven."""


def frequency_of(bars: Bars) -> Frequency:
    rows = np.setdiff1d(np.arange(*bars.sample.indices(len(bars))), bars.stocks.starts)
    if len(rows) < 3:
        return "daily"
    gap = np.quantile(bars.days[rows] - bars.days[rows - 1], 0.4)
    return next((name for name, longest in LONGEST_GAPS.items() if gap <= longest), "yearly")


def align_periods(bars: Bars, frequency: Frequency) -> None:
    """A stock halted at the end of a week or month has that bar dated early. It moves to the market's date."""
    period = pl.col("date").dt.truncate(PERIODS[frequency])
    dates = bars.frame.group_by("date").len().sort("date")
    dates = dates.with_columns(usual=pl.col("date").sort_by("len", "date").last().over(period))
    moved = dates.filter(pl.col("date") < pl.col("usual"))
    if moved.is_empty():
        return
    wanted = bars.frame["date"].replace(moved["date"], moved["usual"])
    free = (wanted < bars.frame["date"].shift(-1)).scatter(bars.stocks.ends, True)
    changed = free & (wanted != bars.frame["date"])
    bars.warn(changed.to_numpy(), f"Moved {{}} on to the market's date for that {frequency} bar")
    bars.frame = bars.frame.with_columns(wanted.zip_with(changed, bars.frame["date"]))


def drop_stray_dates(bars: Bars, frequency: Frequency) -> None:
    stocks, first = bars.stocks, int(bars.days.min())
    days = bars.days - first
    counts = np.bincount(days)
    dates = np.flatnonzero(counts)
    if len(dates) < FEWEST_DATES or len(stocks) < 3:
        return
    trading = counts[dates]
    listed_stocks = np.sort(days[stocks.starts]).searchsorted(dates, "right")
    listed_stocks -= np.sort(days[stocks.ends]).searchsorted(dates, "left")
    weekend = ((np.arange(len(counts)) + first + 3) % 7 >= 5) & (frequency == "daily")
    # At either end of the data nobody else is listed, so a weekend is measured against the dates beside it.
    beside = np.maximum(np.append(trading[1:], 0), np.append(0, trading[:-1]))
    shares = trading / np.maximum(listed_stocks, weekend[dates] * beside)
    stray = shares <= STRAY_SHARE * np.median(np.repeat(shares, np.minimum(trading, 10)))
    stray |= _far_off(dates, trading) | _filled_in(bars, days, dates, trading)
    if weekend[dates].any():
        seven_day = stocks.count(weekend[days]) > np.maximum(SEVEN_DAY_SHARE * stocks.lengths, 3)
        if 0 < 2 * seven_day.sum() < len(stocks):
            stray |= np.bincount(days[~stocks.spread(seven_day)], minlength=len(counts))[dates] == 0
    if stray.any():
        rows = np.isin(days, dates[stray])
        shown = listed(pl.Series(dates[stray] + first).cast(pl.Date), 2)
        bars.log.warn(
            f"Left out {counted(int(rows.sum()), 'bar')} of {bars.some(stocks.count(rows) > 0)} on "
            f"{counted(int(stray.sum()), 'date')} when the market did not trade ({shown}); --all-dates keeps them."
        )
        bars.drop(rows)


def _far_off(dates: Rows, trading: Rows) -> Mask:
    """A row or two with a mistyped date, long before or after the rest."""
    gaps = np.diff(dates)
    run = np.append(0, (gaps > max(30, 5 * np.median(gaps))).cumsum())
    rows = np.bincount(run, trading)[run]
    return np.asarray((rows <= 3) & (rows <= STRAY_SHARE * np.median(trading)))


def _filled_in(bars: Bars, days: NDArray[np.int32], dates: Rows, trading: Rows) -> Mask:
    """Weekends and holidays on which every stock repeats its last close, as after a forward fill."""
    close = bars["close"]
    repeats = np.bincount(days[1:][close[1:] == close[:-1]], minlength=dates[-1] + 1)[dates]
    filled = (repeats >= 0.98 * trading) & (trading >= 5)
    return np.asarray(filled & (filled.sum() < 0.4 * len(dates)) & (repeats[~filled].sum() < 0.2 * trading.sum()))


def has_partial_last_day(bars: Bars) -> bool:
    ends, days = bars.days[bars.stocks.ends], bars.days
    last = ends.max()
    if 2 * (present := int((ends == last).sum())) >= len(ends):
        return False
    counts = np.bincount(days - days.min())
    usual = int(np.quantile(counts[counts > 0][-11:], 0.75, method="higher"))
    if 2 * present >= usual:
        return False
    day = bars.frame["date"].max()
    bars.log.warn(f"The last date, {day!s}, is partial: {present:,} of the usual {usual:,} stocks have a bar.")
    return True


def has_survivors_only(bars: Bars) -> bool:
    """In two years, some of fifty stocks are taken over or fail."""
    ends = bars.days[bars.stocks.ends]
    long_enough = len(ends) >= 50 and ends.max() - bars.days[bars.stocks.starts].min() > 720
    return bool(long_enough and (ends < ends.max() - 90).sum() <= 0.005 * len(ends))
