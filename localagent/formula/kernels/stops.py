"""Wilder's parabolic stop. Each bar's depends on the last in a way that no pass over arrays can follow."""

from collections.abc import Iterator

import numpy as np

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import Floats, rounded


def parabolic_stops(high: Floats, low: Floats, step: float, most: float, bars: Bars) -> Floats:
    result = np.full(len(bars), np.nan)
    usable = np.flatnonzero(~np.isnan(high + low))
    for rows in np.split(usable, usable.searchsorted(bars.lengths.cumsum()[:-1])):
        if len(rows) > 1:
            highs, lows = (rounded(prices[rows]).tolist() for prices in (high, low))
            result[rows[1:]] = np.fromiter(_of_one_stock(highs, lows, min(step, most), most), float, len(rows) - 1)
    return result


def _of_one_stock(highs: list[float], lows: list[float], step: float, most: float) -> Iterator[float]:
    """On the path of every bar, `if` stands for `min` and `max`, whose calls would take most of the time."""
    rising = lows[0] - lows[1] <= max(highs[1] - highs[0], 0)
    stop, extreme, pace = (lows[0], highs[1], step) if rising else (highs[0], lows[1], step)
    last_high, last_low = highs[1], lows[1]
    for high, low in zip(highs[1:], lows[1:], strict=True):
        if rising:
            if low <= stop:
                rising, stop, extreme, pace = False, max(extreme, last_high, high), low, step
            elif high > extreme:
                extreme, pace = high, pace + step if pace + step < most else most
        elif high >= stop:
            rising, stop, extreme, pace = True, min(extreme, last_low, low), high, step
        elif low < extreme:
            extreme, pace = low, pace + step if pace + step < most else most
        yield stop
        stop += pace * (extreme - stop)
        if rising:
            stop = last_low if last_low < stop else stop
            stop = low if low < stop else stop
        else:
            stop = last_high if last_high > stop else stop
            stop = high if high > stop else stop
        last_high, last_low = high, low
