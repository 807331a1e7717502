"""What a series of daily returns comes to."""

import math

import numpy as np
from pydantic import BaseModel, Field

from localagent.formula.kernels.floats import Floats


class Performance(BaseModel, frozen=True):
    total_return: float | None
    annual_return: float | None
    sharpe: float | None
    volatility: float | None
    max_drawdown: float | None
    curve: tuple[float, ...] = Field(exclude=True, repr=False)
    """What 1 has grown to on each of the portfolio's dates."""


class Portfolio(BaseModel, frozen=True):
    gross: Performance
    net: Performance
    turnover: float | None
    """The mean share of the holdings replaced at a rebalance, after the first."""


def performance(returns: Floats, dates_a_year: float) -> Performance:
    """A date whose return is NaN leaves the curve flat, and counts for nothing else."""
    known = returns[~np.isnan(returns)]
    # Bad ticks can compound past the largest float. A portfolio that has lost everything stays at nothing.
    with np.errstate(all="ignore"):
        curve = np.concatenate([[1.0], np.nancumprod(np.maximum(1 + returns, 0))])
        spread = known.std(ddof=1) if len(known) > 1 else math.nan
        figures = {
            "total_return": curve[-1] - 1,
            "annual_return": curve[-1] ** (dates_a_year / len(known)) - 1,
            "sharpe": known.mean() / spread * math.sqrt(dates_a_year) if spread > 1e-12 else math.nan,
            "volatility": spread * math.sqrt(dates_a_year),
            "max_drawdown": (1 - curve / np.maximum.accumulate(curve)).max(),
        }
    return Performance(curve=tuple(curve.tolist()), **{name: finite(figure) for name, figure in figures.items()})


def total_return(returns: Floats) -> float | None:
    with np.errstate(all="ignore"):
        return None if np.isnan(returns).all() else finite(float(np.nanprod(np.maximum(1 + returns, 0))) - 1)


def finite(figure: float) -> float | None:
    return float(figure) if math.isfinite(figure) else None
