"""Calendar weeks and months. One is finished once a bar falls in a later one, so no later date is ever read."""

from collections.abc import Callable

import numpy as np

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import Floats, Indices, Integers, Mask


def weeks(days: Indices) -> Integers:
    """Monday to Sunday. Day 0 was a Thursday."""
    return (days.astype(np.int64) + 3) // 7


def months(days: Indices) -> Integers:
    """Since January 1970. Converting each day of the range once is far faster than converting every row."""
    first = days.min()
    table = np.arange(first, days.max() + 1).astype("datetime64[D]").astype("datetime64[M]").view(np.int64)
    numbers: Integers = table[days - first]
    return numbers


def opens(periods: Integers, bars: Bars) -> Mask:
    """Whether a row is its stock's first of a period."""
    mask: Mask = bars.first | (periods != np.roll(periods, 1))
    return mask


def over_finished(statistic: Callable[[Floats], Floats], x: Floats, n: int, periods: Integers, bars: Bars) -> Floats:
    """A statistic of every n consecutive values, taken over x at the ends of the last n finished periods."""
    firsts, ends, before = _periods(x, periods, bars)
    results = np.full(len(firsts), np.nan)
    if len(firsts) > n:
        results[n:] = statistic(ends[:-1])
    results[before < n] = np.nan
    return np.repeat(results, np.diff(firsts, append=len(x)))


def mean_of_same_month(x: Floats, years: int, bars: Bars) -> Floats:
    month = months(bars.days)
    firsts, ends, before = _periods(x, month, bars)
    # One rising number for each stock and month, with more than any reach between two stocks.
    keys = (np.arange(len(firsts)) - before) * (1 << 32) + month[firsts]
    total = np.zeros(len(firsts))
    for back in range(12, 12 * years + 1, 12):
        found = keys.searchsorted(keys - back)
        total += np.where(keys[found] == keys - back, ends[found], np.nan)
        if np.isnan(total).all():
            break
    return np.repeat(total / years, np.diff(firsts, append=len(x)))


def _periods(x: Floats, periods: Integers, bars: Bars) -> tuple[Integers, Floats, Integers]:
    """For each stock and period: its first row, x on its last, and how many earlier periods the stock has."""
    firsts = np.flatnonzero(opens(periods, bars))
    numbers = np.arange(len(firsts))
    return firsts, x[np.roll(firsts, -1) - 1], numbers - np.maximum.accumulate(numbers * bars.first[firsts])
