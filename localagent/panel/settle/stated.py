"""Splits and dividends, from a previous close or a return that the file states."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from localagent.panel.panel import Frequency
from localagent.panel.settle import words
from localagent.panel.settle.bars import SINGLE_PRECISION, Bars, Floats, rounding_error, share


@dataclass(frozen=True)
class Stated:
    column: str
    steps: Floats
    """1 where the stated return is the close's own, and where it cannot be trusted."""
    is_previous_close: bool


def stated_steps(bars: Bars, frequency: Frequency) -> Stated | None:
    """From the column that agrees with the close on most bars, and tells of the most actions on the rest."""
    if not bars.named((*words.PREVIOUS_CLOSES, *words.CHANGES)):
        return None
    close, sample = bars["close"], bars.sample
    before, found = bars.stocks.previous(close), []
    least = 0.75 if frequency == "daily" else 0.5  # A third of monthly bars hold a dividend.
    for name, reference, error in _references(bars):
        steps = before / reference
        tolerance = 2 * (error + rounding_error(close) / np.minimum(close, before)) + 10 * SINGLE_PRECISION
        known, agrees = np.isfinite(steps) & (steps > 0), np.abs(steps - 1) <= tolerance
        is_previous_close = name in bars.named(words.PREVIOUS_CLOSES)
        if share(agrees[sample][known[sample]]) >= least or (is_previous_close and 0 < known.sum() < 10):
            # Only a consolidation raises the price, and it does so by a lot. A return of 0 is often a filler.
            acts = known & ~agrees & ((steps > 1) | (steps < 0.9)) & (is_previous_close | (reference != close))
            if is_previous_close and frequency == "daily":
                # The same gap on two bars running: the prices were adjusted, and this column was not.
                same = np.abs(steps / np.roll(steps, 1) - 1) <= 2 * tolerance
                same &= ~np.roll(agrees, 1)
                acts &= ~(same | np.roll(same, -1))
            rows = np.flatnonzero(known & (bars.days - np.roll(bars.days, 1) > 1))
            rows = rows[bars.missed_dates(rows) > 0]
            if share(agrees[rows]) < 0.7:  # These are missing days and not halts, so the price moved in between.
                acts[rows] &= (np.abs(np.log(steps[rows])) > 0.25) & (bars.missed_dates(rows) <= 20)
            # Noise errs in both directions, and dividends in one.
            errs = known & ~agrees & (steps < 1) & (steps >= 0.9)
            errs[rows] = False
            if errs.sum() > 2 + 0.5 * acts.sum():
                acts &= np.abs(np.log(steps)) > 0.25
            if not is_previous_close and (lowest := bars[name] == np.nanmin(bars[name])).sum() > 2:
                acts &= ~lowest  # Winsorised returns would turn a crash into a split.
            found.append(Stated(name, np.where(acts, steps, 1), is_previous_close))
    exact = [each for each in found if each.is_previous_close and (each.steps != 1).any()]
    return max(exact or found, key=lambda each: int((each.steps != 1).sum()), default=None)


def _references(bars: Bars) -> Iterator[tuple[str, Floats, Floats | float]]:
    """Each way to read a column as the previous close on today's basis, with its relative rounding error."""
    close, sample = bars["close"], bars.sample
    for name in bars.named(words.PREVIOUS_CLOSES):
        yield name, bars[name], rounding_error(bars[name]) / bars[name]
    before = bars.stocks.previous(close)[sample]
    for name in bars.named(words.CHANGES):
        change, error = bars[name], rounding_error(bars[name])
        growth = close[sample] / before
        readings = (growth - 1, 100 * (growth - 1), close[sample] - before)
        best = np.argmin([np.nansum(np.minimum(np.abs(change[sample] - each), 1)) for each in readings])
        if best == 2:
            yield name, close - change, error / close
        else:
            yield name, close / (1 + change / 100**best), error / 100**best
