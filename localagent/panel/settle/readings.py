"""The ways in which a column can state an adjustment."""

from dataclasses import dataclass, replace

import numpy as np

from localagent.panel.log import quoted
from localagent.panel.settle import words
from localagent.panel.settle.bars import LARGE, SINGLE_PRECISION, Bars, Floats, Mask, Rows, rounding_error, share
from localagent.panel.settle.subtraction import subtractive_steps

FACTOR_COLUMNS = ("adj_factor", "adj_divisor", "factor")
NINES = [10.0**digits - less for digits in range(3, 10) for less in (1, 0.01)]


@dataclass(frozen=True)
class Reading:
    column: str
    levels: Floats
    """A traded price times this has no jumps."""
    steps: Floats
    from_events: bool
    """The levels start at an arbitrary 1."""
    usually_included: bool
    """Vendors who use this header mostly give adjusted prices and volumes beside it."""

    @property
    def inverse(self) -> "Reading":
        return replace(self, levels=1 / self.levels, steps=1 / self.steps)


def accumulate_events(bars: Bars) -> None:
    """A ratio that stands only on the day of its split becomes a running product, before halted days are dropped."""
    for name in _columns(bars):
        if not bars.frame[name].count():
            continue
        given, stocks = bars[name], bars.stocks
        marked = (given > 0) & (given != 1)
        lasting = (marked & (given == stocks.previous(given))).any()
        inside = marked & ~np.isin(np.arange(len(bars)), (stocks.starts, stocks.ends))
        only_marks = not lasting and inside.any() and share(marked) <= 0.34 and name != "factor"
        # A cumulative factor can be given on its days of change alone, with gaps between.
        if name not in FACTOR_COLUMNS or (only_marks and share(np.isnan(given)) < 0.5):
            held = lasting and name in bars.log.joined_columns
            marked &= (given != stocks.previous(given)) | (not held)
            bars[f"#{name}"] = stocks.product(np.where(marked, given, 1))


def readings_of(bars: Bars) -> list[Reading]:
    """Of the first column that can be a factor. The likeliest comes first."""
    for name in _columns(bars):
        from_events = f"#{name}" in bars
        levels = bars[f"#{name}"] if from_events else _without_placeholders(bars, name)
        steps = bars.stocks.steps(levels)
        if name == "factor" and (share(np.abs(steps - 1) > 0.002) > 0.1 + 1 / len(bars) or (bars[name] <= 0).any()):
            continue
        if not (np.abs(np.log10(levels)) < 30).all():  # No run of real actions comes to this.
            bars.log.warn(f"{quoted(bars.header(name))} holds no adjustment factor, and was ignored.")
            continue
        if (levels == 1).all():
            bars.log.note(f"{quoted(bars.header(name))} is 1 throughout, so it adjusts nothing.")
            continue
        found = [Reading(name, levels, steps, from_events, name not in ("adj_factor", "adj_divisor"))]
        if not from_events and name != "factor":
            found += _as_events(bars, found[0])
            changes, marks = steps[steps != 1], levels[steps != 1]
            # A running product of dividends would only rise.
            if len(changes) > 3 and 0.2 < share(changes < 1) < 0.8 and share((marks > 1) & (marks < 1.15)) > 0.7:
                found.reverse()
        if name == "adj_divisor" or (name == "adj_factor" and _mostly_falls(steps, from_events)):
            found = [each.inverse for each in found]
        return found + [each.inverse for each in found]
    return []


def adjusted_close_steps(bars: Bars) -> Floats:
    """Where the adjusted close's ratio to the close changes by more than the rounding of the two."""
    stocks, close = bars.stocks, bars["close"]
    adjusted = np.where(bars["adj_close"] > 0, bars["adj_close"], np.nan)
    ratio = np.nan_to_num(stocks.filled(adjusted / close), nan=1)
    error = stocks.filled(rounding_error(adjusted) / adjusted + rounding_error(close) / close + 5 * SINGLE_PRECISION)
    changes = np.abs(stocks.steps(ratio) - 1) > error + np.roll(error, 1)
    drifting = stocks.count(changes) > 10 + 0.4 * stocks.lengths
    changes[stocks.starts] = True
    # Changes that are each too small to see can add up.
    since = _latest(changes)
    changes |= np.abs(ratio / ratio[since] - 1) > 2 * (error + error[since])
    steps = stocks.steps(ratio[_latest(changes)])
    drifting |= stocks.count(bars["adj_close"] < 0) > 2
    return subtractive_steps(bars, drifting, steps) if drifting.any() else steps


def _latest(marks: Mask) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks)), 0))


def _columns(bars: Bars) -> list[str]:
    splits = [name for name in bars.named(words.SPLITS) if name != "split" or share(bars[name] == 1) > 0.9]
    return [name for name in (*FACTOR_COLUMNS, *splits) if name in bars and name not in bars.log.market_columns]


def _without_placeholders(bars: Bars, name: str) -> Floats:
    """Zeros, negatives and placeholders are gaps, and gaps take the value before."""
    stocks, given = bars.stocks, np.where(bars[name] > 0, bars[name], np.nan)
    by_event = name in bars.log.event_columns or share(np.isnan(bars[name])) > 0.5
    if not by_event and (filler := _fillers(bars, stocks.filled(given))).any():
        bars.repaired(filler, f"{quoted(bars.header(name))} is a placeholder in {{}}, read as the value before")
        given[filler] = np.nan
    if by_event:  # Before a stock's first event in a table of them, nothing had happened.
        known = np.flatnonzero(~np.isnan(given))
        first = np.setdiff1d(known[np.diff(stocks.of(known), prepend=-1) > 0], stocks.starts)
        size, moves = np.log(given[first]), bars.moves()[first]
        starts_at_one = (np.abs(np.abs(size) - np.abs(moves)) < 0.12) & ((size > 0) | (np.abs(size) > 0.12))
        given[first[starts_at_one] - 1] = 1
    return np.nan_to_num(stocks.filled(given), nan=1)


def _fillers(bars: Bars, levels: Floats) -> Mask:
    """Runs of 1 in the midst of other values, and runs of anything after which the factor is back where it was."""
    firsts = np.union1d(np.flatnonzero(bars.stocks.steps(levels) != 1), bars.stocks.starts)
    stock, level = bars.stocks.of(firsts), levels[firsts]
    filler = np.zeros(len(firsts), bool)
    lengths = np.diff(firsts, append=len(bars))
    is_back = (level[:-2] == level[2:]) & (level[2:] != 1) & (np.abs(np.log(level[1:-1] / level[2:])) > 0.002)
    filler[1:-1] = (stock[:-2] == stock[2:]) & ((level[1:-1] == 1) | is_back)
    # Between two placeholders, the true value would itself look like one.
    for run in np.flatnonzero(filler[:-1] & filler[1:]):
        filler[run + 1] &= not filler[run] or level[run + 1] == 1
    return np.repeat(filler | _falls_to_one(bars, firsts, level) | np.isin(level, NINES), lengths)


def _falls_to_one(bars: Bars, firsts: Rows, level: Floats) -> Mask:
    """The runs at which a factor that otherwise rises above 1 drops to 1, with no consolidation in the price."""
    steps = np.where(np.isin(firsts, bars.stocks.starts), 1, level / np.roll(level, 1))
    to_one = (level == 1) & (steps < 1)
    # A forward factor rises too, but from below, and rightly ends at 1.
    if not to_one.any() or share(((steps > 1) & (level > 1))[(steps != 1) & ~to_one]) < 0.8:
        return np.zeros(len(firsts), bool)
    size, moves = -np.log(steps), bars.moves()[firsts]
    falls: Mask = to_one & ~((size > LARGE) & (moves > size / 2))
    return falls


def _as_events(bars: Bars, cumulative: Reading) -> list[Reading]:
    """Each event's own ratio, carried forward until the next."""
    changes = cumulative.steps != 1
    if not changes.any() or share(changes) > 0.2:
        return []
    steps = np.where(changes, cumulative.levels, 1)
    return [replace(cumulative, levels=bars.stocks.product(steps), steps=steps, from_events=True)]


def _mostly_falls(steps: Floats, from_events: bool) -> bool:
    """Splits and dividends outnumber consolidations, so such a factor is a divisor."""
    changes = steps[np.abs(steps - 1) > 0.002]
    return len(changes) >= (1 if from_events else 5) and share(changes < 1) > 0.8
