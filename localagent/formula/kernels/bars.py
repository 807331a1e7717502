"""A block of whole stocks end to end, and what looks back through a stock's bars without a fixed window."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from localagent.formula.kernels.floats import NEGLIGIBLE, Floats, Indices, Integers, Mask, combined, rounded


@dataclass(frozen=True, eq=False)
class Bars:
    lengths: Integers
    """Each stock's number of bars."""
    days: Indices
    """Since 1970."""

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def rows(self) -> Integers:
        return np.arange(len(self))

    @cached_property
    def before(self) -> Integers:
        """For each row, how many earlier bars its stock has."""
        counts: Integers = self.rows - np.repeat(self.lengths.cumsum() - self.lengths, self.lengths)
        return counts

    @cached_property
    def first(self) -> Mask:
        mask: Mask = self.before == 0
        return mask

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

    def first_rows(self, count: int) -> Integers:
        """Those of each stock's first `count` bars."""
        counts = np.minimum(self.lengths, count)
        skipped = self.lengths - counts
        rows: Integers = np.arange(counts.sum()) + np.repeat(skipped.cumsum() - skipped, counts)
        return rows

    def since(self, events: Mask) -> Integers:
        """Bars since the latest event. It is more than `before` until a stock has had one."""
        return self.rows + 1 - np.maximum.accumulate((self.rows + 1) * events)

    def earlier(self, x: Floats, back: Integers) -> Floats:
        """x of `back` bars ago, if the stock had a bar then."""
        values = x.take(self.rows - back, mode="clip")
        np.copyto(values, np.nan, where=back > self.before)
        return values

    def unchanged_for(self, x: Floats) -> Integers:
        """How many bars in a row before this one tie with it."""
        x, changed = rounded(x), self.first.copy()
        changed[1:] |= x[1:] != x[:-1]
        return self.since(changed)


def holds(condition: Floats) -> Mask:
    """Missing counts as false."""
    mask: Mask = np.abs(condition) > 0
    return mask


def smoothed(x: Floats, weight: Floats | float, bars: Bars) -> Floats:
    """y = weight * x + (1 - weight) * the last y. Each pass doubles the bars that a row has taken in."""
    usable = ~np.isnan(x) & (weight >= 0) & (weight <= 1)
    since = bars.since(usable)
    opens = usable & (bars.first | np.roll(since > bars.before, 1))
    weight = np.where(opens, 1.0, np.where(usable, weight, 0.0))
    kept, level = np.where(bars.first, 0.0, 1 - weight), np.where(usable, x, 0.0) * weight
    step = 1
    while step < bars.longest:
        # `kept` is shortened from the left: the rows that it loses have taken in all that they ever will.
        level[step:] += combined(np.multiply, kept[step - len(level) :], level[:-step])
        kept = combined(np.multiply, kept[step:], kept[:-step])
        step *= 2
    np.copyto(level, x, where=bars.unchanged_for(x) >= bars.since(opens))  # Exact until x first moves.
    return np.where(usable, level, np.nan)


def let_through(signals: Mask, quiet: int, bars: Bars) -> Mask:
    """The signals that do not come within `quiet` bars of one that was let through."""
    places = np.flatnonzero(signals)
    counts, end = np.append(0, signals.cumsum()), len(places)
    stock = np.append(places - bars.before[places], -1)
    following = np.append(counts.take(places + quiet + 1, mode="clip"), end)
    following[stock[following] != stock] = end
    reached = np.flatnonzero(np.diff(stock[:-1], prepend=-1))
    # Each pass doubles how many signals ahead `following` points.
    while len(further := (ahead := following[reached])[ahead < end]):
        reached, following = np.concatenate([reached, further]), following[following]
    passed = np.zeros_like(signals)
    passed[places[reached]] = True
    return passed


def bars_to_reach(x: Floats, total: Floats, bars: Bars) -> Floats:
    """The fewest bars, today's included, over which x sums to `total`."""
    # For runs of 1, 2, 4... bars: their sum, and the most that their newest bars sum to. No run passes a stop.
    stops = np.isnan(x) | bars.first
    runs = [(np.where(stops, 0.0, x), np.where(stops, np.inf, x))]
    left = total - np.abs(total) * NEGLIGIBLE
    while (step := 1 << len(runs) - 1) < bars.longest and (runs[-1][1] < left).any():
        sums, peaks = runs[-1]
        runs.append((sums + np.roll(sums, step), np.fmax(peaks, sums + np.roll(peaks, step))))
    place = bars.rows.copy()
    for level, (sums, peaks) in reversed(list(enumerate(runs))):
        short = peaks[place] < left
        left -= np.where(short, sums[place], 0.0)
        place -= short * (1 << level)
    return np.where(x[place] >= left, bars.rows - place + 1.0, np.nan)


def bars_lower(x: Floats, bars: Bars) -> Floats:
    """How many bars in a row before each were lower than it."""
    x = rounded(x)
    # For runs of 1, 2, 4... bars before each row: their highest value. No run passes a gap or a stock's first bar.
    runs = [np.where(bars.first, np.nan, np.roll(x, 1))]
    while (step := 1 << len(runs) - 1) < bars.longest:
        runs.append(np.maximum(runs[-1], np.roll(runs[-1], step)))
    place = bars.rows.copy()
    for level, highest in reversed(list(enumerate(runs))):
        place -= (highest[place] < x) * (1 << level)
    return np.where(np.isnan(x), np.nan, bars.rows - place)
