"""A yes/no screen as a series of events: what followed each yes."""

import numpy as np
from pydantic import BaseModel

from localagent.formula.kernels.floats import Floats
from localagent.scoring.scorer import Scorer, mean_of
from localagent.scoring.significance import Score

PATH_DAYS = 20


class Outcome(BaseModel, frozen=True):
    """Over the signals that could be bought and have that many days after them; each counts once."""

    days: int
    signals: int
    mean_return: float | None
    market_return: float | None
    excess_return: float | None
    hit_rate: float | None
    """The share that rose."""
    beat_rate: float | None
    """The share that beat the market."""


class Events(BaseModel, frozen=True):
    signals: int
    dates: int
    stocks: int
    against: str
    """`benchmark` or `universe`."""
    hit_rate: float | None
    at_horizon: Outcome
    excess_by_date: Score
    """Each date's signals count as one, since they share that date's market."""
    path: tuple[Outcome, ...]


def study_events(scorer: Scorer, factor: Floats) -> Events:
    included, benchmark = scorer.rows >= 0, scorer.quotes.benchmark()
    dates, stocks = np.nonzero(factor == 1)

    def after(days: int) -> tuple[Floats, Floats]:
        """Each signal's return, and the market's over the same days."""
        forward = scorer.quotes.forward_returns(days, scorer.delay)
        if benchmark is None:
            known = included & ~np.isnan(forward)
            market = forward.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
        else:
            levels = np.pad(benchmark[scorer.delay :], (0, scorer.delay + days), constant_values=np.nan)
            market = levels[days:] / levels[:-days] - 1
        return forward[dates, stocks], market[dates]

    returns, market = after(scorer.horizon)
    at_horizon, known = _outcome(scorer.horizon, returns, market), ~np.isnan(returns - market)
    totals, counts = (np.bincount(dates[known], weights, len(factor)) for weights in ((returns - market)[known], None))
    return Events(
        signals=len(dates),
        dates=len(np.unique(dates)),
        stocks=len(np.unique(stocks)),
        against="universe" if benchmark is None else "benchmark",
        hit_rate=at_horizon.hit_rate,
        at_horizon=at_horizon,
        excess_by_date=Score.of(totals / np.where(counts, counts, np.nan), scorer.horizon),
        path=tuple(_outcome(days, *after(days)) for days in range(1, PATH_DAYS + 1)),
    )


def _outcome(days: int, returns: Floats, market: Floats) -> Outcome:
    known = ~np.isnan(returns - market)
    returns, market = returns[known], market[known]
    return Outcome(
        days=days,
        signals=len(returns),
        mean_return=mean_of(returns),
        market_return=mean_of(market),
        excess_return=mean_of(returns - market),
        hit_rate=mean_of(1.0 * (returns > 0)),
        beat_rate=mean_of(1.0 * (returns > market)),
    )
