"""A yes/no screen as a series of events: what followed each yes."""

import numpy as np
from pydantic import BaseModel

from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.kernels.ranking import count_rows
from localagent.scoring.performance import finite
from localagent.scoring.scorer import Scorer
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
    signalled = factor == 1
    sums = {days: _daily_sums(scorer, signalled, days) for days in {*range(1, PATH_DAYS + 1), scorer.horizon}}
    at_horizon, (counts, returns, market, *_) = _outcome(scorer.horizon, sums[scorer.horizon]), sums[scorer.horizon]
    return Events(
        signals=int(np.count_nonzero(signalled)),
        dates=int(np.count_nonzero(count_rows(signalled))),
        stocks=int(np.count_nonzero(signalled.any(axis=0))),
        against="universe" if scorer.quotes.benchmark_closes is None else "benchmark",
        hit_rate=at_horizon.hit_rate,
        at_horizon=at_horizon,
        excess_by_date=Score.of((returns - market) / np.where(counts, counts, np.nan), scorer.horizon),
        path=tuple(_outcome(days, sums[days]) for days in range(1, PATH_DAYS + 1)),
    )


def _daily_sums(scorer: Scorer, signalled: Mask, days: int) -> Floats:
    """By date: the signals, the sums of their returns and of the market's, and how many rose and beat the market."""
    sums, rows, benchmark = np.zeros((5, len(signalled))), scorer.rows, scorer.quotes.benchmark_closes
    if benchmark is not None:
        levels = np.pad(benchmark[scorer.delay :], (0, scorer.delay + days), constant_values=np.nan)
        benchmark = levels[days:] / levels[:-days] - 1

    def add(dates: slice) -> None:
        forward = scorer.quotes.forward_returns_on(dates, days, scorer.delay)
        known = (rows[dates] >= 0) & ~np.isnan(forward)
        np.copyto(forward, 0, where=~known)
        market = forward.sum(axis=1) / count_rows(known) if benchmark is None else benchmark[dates]
        bought = known & signalled[dates] & ~np.isnan(market)[:, None]
        counts, rose, beat = map(count_rows, (bought, bought & (forward > 0), bought & (forward > market[:, None])))
        sums[:, dates] = counts, (forward * bought).sum(axis=1), counts * np.nan_to_num(market), rose, beat

    scorer.quotes.prepare_returns()
    for_each(add, blocks_of(*signalled.shape))
    return sums


def _outcome(days: int, daily_sums: Floats) -> Outcome:
    signals, returns, market, rose, beat = daily_sums.sum(axis=1).tolist()
    totals = {
        "mean_return": returns,
        "market_return": market,
        "excess_return": returns - market,
        "hit_rate": rose,
        "beat_rate": beat,
    }
    means = {name: finite(total / signals) if signals else None for name, total in totals.items()}
    return Outcome(days=days, signals=int(signals), **means)
