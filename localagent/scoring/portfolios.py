"""Equal-weighted portfolios of the top and bottom quantiles, bought at a rebalance and left to drift until the next."""

import math
from datetime import date
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from localagent.formula.kernels.floats import Floats, Mask
from localagent.scoring.quantiles import Buckets
from localagent.scoring.quotes import Quotes, on_entry_day

Rebalance = Literal["daily", "weekly", "monthly"]
PERIODS = {"daily": "1d", "weekly": "1w", "monthly": "1mo"}


class Performance(BaseModel, frozen=True):
    total_return: float | None
    annual_return: float | None
    sharpe: float | None
    max_drawdown: float | None
    curve: tuple[float, ...] = Field(exclude=True, repr=False)
    """What 1 has grown to on each of the portfolios' dates."""


class Portfolio(BaseModel, frozen=True):
    gross: Performance
    net: Performance
    turnover: float | None
    """The mean share of the holdings replaced at a rebalance, after the first."""


class Portfolios(BaseModel, frozen=True):
    long_short: Portfolio
    long_only: Portfolio
    """The top quantile's return over the universe's mean."""
    rebalances: int
    dates: tuple[date, ...] = Field(exclude=True, repr=False)


class Leg:
    """One equal-weighted basket: its daily returns, and the share of its value bought or sold at each entry."""

    def __init__(self, members: Mask, prices: Floats, entries: NDArray[np.intp]) -> None:
        """`prices` start on the first entry, and `entries` count from there."""
        weights = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
        shares = np.divide(weights, prices[entries], out=np.zeros_like(weights), where=members)
        held = np.repeat(shares, np.diff(entries, append=len(prices) - 1), axis=0)
        before, after = np.einsum("ds,ds->d", held, prices[:-1]), np.einsum("ds,ds->d", held, prices[1:])
        self.returns: Floats = np.divide(after, before, out=np.ones_like(after), where=before > 0) - 1

        worth = np.where(after > 0, after, 1)[entries[1:] - 1, None]
        weights[1:] -= shares[:-1] * prices[entries[1:]] / worth
        self.traded: Floats = np.abs(weights).sum(axis=1)


def backtest(
    quotes: Quotes, calendar: pl.Series, buckets: Buckets, delay: int, rebalance: Rebalance, cost_bps: float
) -> Portfolios | None:
    """Signals are read on the last date of each period. A signal with no quantiles means cash until the next one."""
    (active,) = np.nonzero(buckets.any(axis=1))
    signals = np.flatnonzero(calendar.dt.truncate(PERIODS[rebalance]).is_last_distinct().to_numpy())
    starts = np.intersect1d(signals, active)
    if not len(starts):
        return None
    included = quotes.rows >= 0
    first = int(starts[0]) + delay
    last = min(int(np.flatnonzero(included.any(axis=1))[-1]) + delay + 1, len(calendar) - 1)
    signals = signals[(signals >= starts[0]) & (signals + delay < last)]
    if not len(signals):
        return None

    chosen, entries = buckets[signals], signals + delay - first
    universe = (included & on_entry_day(quotes.can_enter, delay))[signals] & chosen.any(axis=1, keepdims=True)
    prices = quotes.exit_price[first : last + 1]
    top, bottom, everyone = (Leg(mask, prices, entries) for mask in (chosen == chosen.max(), chosen == 1, universe))
    dates_a_year = (len(calendar) - 1) * 365.25 / (calendar[-1] - calendar[0]).days

    def portfolio(returns: Floats, *legs: Leg) -> Portfolio:
        traded = np.array([leg.traded for leg in legs])
        net = returns.copy()
        net[entries] -= traded.sum(axis=0) * cost_bps / 10_000
        return Portfolio(
            gross=performance(returns, dates_a_year),
            net=performance(net, dates_a_year),
            turnover=float(traded[:, 1:].mean()) / 2 if len(entries) > 1 else None,
        )

    return Portfolios(
        long_short=portfolio(top.returns - bottom.returns, top, bottom),
        long_only=portfolio(top.returns - everyone.returns, top),
        rebalances=len(entries),
        dates=tuple(calendar[first : last + 1]),
    )


def performance(returns: Floats, dates_a_year: float) -> Performance:
    # Bad ticks can compound past the largest float. A portfolio that has lost everything stays at nothing.
    with np.errstate(all="ignore"):
        curve = np.concatenate([[1.0], np.maximum(1 + returns, 0).cumprod()])
        spread = returns.std(ddof=1) if len(returns) > 1 else 0
        figures = {
            "total_return": curve[-1] - 1,
            "annual_return": curve[-1] ** (dates_a_year / len(returns)) - 1,
            "sharpe": returns.mean() / spread * math.sqrt(dates_a_year) if spread > 1e-12 else math.nan,
            "max_drawdown": (1 - curve / np.maximum.accumulate(curve)).max(),
        }
    finite = {name: float(figure) if math.isfinite(figure) else None for name, figure in figures.items()}
    return Performance(curve=tuple(curve.tolist()), **finite)
