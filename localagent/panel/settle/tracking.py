"""Following a level that each bar shows only roughly, with no look at later bars."""

import numpy as np

from localagent.panel.settle.bars import Floats, Mask, Stocks

REVIEWS = (4, 16, 64)
"""Bars after a change at which the estimate becomes their mean. Between them it holds, so that it adds no moves."""
MOST_CHANGES = 0.25


def tracked(
    stocks: Stocks, chosen: Mask, seen: Floats, lowest: Floats, highest: Floats, negligible: Floats
) -> tuple[Floats, Mask]:
    """A level for each row of the chosen stocks, and for each stock whether it was steady enough to follow.

    The level holds until it lies outside a bar's bounds. Within `negligible` (for each stock) of 0, it is 0.
    """
    order = np.flatnonzero(chosen)
    order = order[np.argsort(-stocks.lengths[order], kind="stable")]
    starts, lengths, negligible = stocks.starts[order], stocks.lengths[order], negligible[order]
    levels, is_review = np.zeros(len(seen)), np.isin(np.arange(REVIEWS[-1] + 2), REVIEWS)
    level, total = np.zeros((2, len(order)))
    count, changes = np.zeros((2, len(order)), np.intp)
    for bar, active in enumerate((-lengths).searchsorted(-np.arange(lengths.max(initial=0)), "left")):
        rows, level, total, count = starts[:active] + bar, level[:active], total[:active], count[:active]
        value, low, high = seen[rows], lowest[rows], highest[rows]
        if len(changed := np.flatnonzero((level < low) | (level > high))):
            level[changed] = np.where((low[changed] <= 0) & (high[changed] >= 0), 0, value[changed])
            total[changed] = count[changed] = 0
            changes[changed] += 1
        known = ~np.isnan(value)
        np.add(total, value, out=total, where=known)
        count += known
        if len(due := np.flatnonzero(is_review.take(count, mode="clip") & known)):
            mean = total[due] / count[due]
            level[due] = np.where(np.abs(mean) > negligible[due], mean, 0)
        levels[rows] = level
    steady = np.zeros(len(stocks), bool)
    steady[order] = changes <= 2 + MOST_CHANGES * lengths
    return (levels if steady[order].all() else levels * stocks.spread(steady)), steady
