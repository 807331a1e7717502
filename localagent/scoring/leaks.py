"""Telling a factor that predicts the forward return from one that holds it, as a training label does."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Name, Node, parts
from localagent.panel.aliases import STANDARD
from localagent.scoring.backtest import Days
from localagent.scoring.scorer import MIN_STOCKS, Scorer
from localagent.scoring.sections import rank_dates

HORIZONS = (1, 2, 3, 5, 10, 20, 40, 60)
SAMPLED_DATES = 16
MATCH = 0.75
"""A label that only says up or down still correlates at 0.87. Real factors stay under 0.2."""
TAINTED = 0.3
STEADY = 0.5
FEWEST_PAIRS = 40
EXACT, FEWEST_EXACT_PAIRS = 0.97, 12
"""Chance gives so close a match too seldom to matter, even in a small file."""


@dataclass(frozen=True)
class Match:
    delay: int
    horizon: int
    correlation: float

    def __str__(self) -> str:
        span = f"from the close of t{f' + {self.delay}' if self.delay else ''} to t + {self.delay + self.horizon}"
        return f"the forward return {span} (rank correlation {self.correlation:.2f})"


def refuse_leak(scorer: Scorer, node: Node) -> None:
    """No formula reads the future, so only a column other than prices and volumes can bring it in."""
    read = set(parts(node))
    columns = [name for name in _extra_columns(scorer) if Name(name) in read]
    if not columns:
        return
    values = scorer.engine.array(node)
    advice = "That is a leak of the future, not a prediction, so it is not scored."
    for name in columns:
        match = _match(scorer, scorer.engine.panel.frame[name].to_numpy())
        # A label that has been delayed until it was known is a fair factor.
        if (
            match
            and abs(_correlation(scorer, values, match.delay, match.horizon, _days_with(scorer, values))) >= TAINTED
        ):
            known = f"delay({name}, {match.delay + match.horizon})"
            raise InputError(f"The column {name} matches {match}. {advice} Leave it out, or use {known}.")
    if match := _match(scorer, values):
        raise InputError(f"The factor matches {match}. {advice} Check when {', '.join(columns)} became known.")


def leaked_columns(scorer: Scorer) -> dict[str, str]:
    """The panel's columns that hold a forward return, each with the reason."""
    matches = {name: _match(scorer, scorer.engine.panel.frame[name].to_numpy()) for name in _extra_columns(scorer)}
    return {
        name: f"The column {name} matches {match}: a leak of the future." for name, match in matches.items() if match
    }


def _extra_columns(scorer: Scorer) -> list[str]:
    return [name for name in scorer.engine.panel.numeric_columns if name.removeprefix("benchmark_") not in STANDARD]


def _match(scorer: Scorer, values: Floats) -> Match | None:
    days = _days_with(scorer, values)
    spans = product(sorted({0, 1, scorer.delay}), sorted({*HORIZONS, scorer.horizon}))
    matches = (Match(delay, horizon, _correlation(scorer, values, delay, horizon, days)) for delay, horizon in spans)
    best = max(matches, key=lambda match: abs(match.correlation))
    if abs(best.correlation) < MATCH:
        return None
    # Where each stock grows at a steady rate of its own, the past foretells the future too.
    return best if abs(_correlation(scorer, values, -best.horizon, best.horizon, days)) < STEADY else None


def _days_with(scorer: Scorer, values: Floats) -> Days:
    layout = scorer.engine.layout
    counts = np.bincount(layout.date_index[~np.isnan(values)], minlength=layout.shape[0])
    return np.flatnonzero((counts >= MIN_STOCKS) & (scorer.rows >= 0).any(axis=1))


def _correlation(scorer: Scorer, values: Floats, delay: int, horizon: int, days: Days) -> float:
    """The mean rank correlation with a return, on dates so far apart that their returns share no day; 0 if too few."""
    days = days[(days + delay >= 0) & (days + delay + horizon < scorer.quotes.dates)]
    days = days[:: max(horizon, len(days) // SAMPLED_DATES)]
    close, rows = scorer.quotes.close, scorer.rows[days]
    with np.errstate(all="ignore"):
        pair = values.take(rows, mode="wrap"), close.prices[days + delay + horizon] / close.prices[days + delay]
    valid = (rows >= 0) & ~np.isnan(pair[0] + pair[1]) & close.can_sell[days + delay]
    x, y = (rank_dates(each, valid).astype(np.float64) for each in pair)
    norms = np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
    varies = norms > 0
    weights = valid.sum(axis=1)[varies] - 1
    mean = float((x * y).sum(axis=1)[varies] / norms[varies] @ weights / max(weights.sum(), 1))
    return mean if weights.sum() >= (FEWEST_EXACT_PAIRS if abs(mean) > EXACT else FEWEST_PAIRS) else 0.0
