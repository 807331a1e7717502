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
            result[rows[1:]] = list(_of_one_stock(highs, lows, min(step, most), most))
    return result


def _of_one_stock(highs: list[float], lows: list[float], step: float, most: float) -> Iterator[float]:
    rising = lows[0] - lows[1] <= max(highs[1] - highs[0], 0)
    stop, extreme, pace = (lows[0], highs[1], step) if rising else (highs[0], lows[1], step)
    last_high, last_low = highs[1], lows[1]
    for high, low in zip(highs[1:], lows[1:], strict=True):
        if rising and low <= stop:
            rising, stop, extreme, pace = False, max(extreme, last_high, high), low, step
        elif not rising and high >= stop:
            rising, stop, extreme, pace = True, min(extreme, last_low, low), high, step
        elif high > extreme if rising else low < extreme:
            extreme, pace = high if rising else low, min(pace + step, most)
        yield stop
        stop += pace * (extreme - stop)
        stop = min(stop, last_low, low) if rising else max(stop, last_high, high)
        last_high, last_low = high, low
