"""Whether the mean of a daily score differs from zero, when neighbouring days share most of their return."""

import math

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

MIN_DATES = 10
MIN_HORIZONS = 4


class Significance(BaseModel, frozen=True):
    mean: float
    standard_error: float
    t: float
    p_one_sided: float
    """The chance of so high a mean if the true one is zero."""


class Score(BaseModel, frozen=True):
    """The mean of a daily figure, with its Newey-West t-statistic."""

    mean: float | None
    t: float | None
    dates: int

    @classmethod
    def of(cls, daily: NDArray[np.float64], horizon: int) -> "Score":
        test, scored = newey_west(daily, horizon), daily[~np.isnan(daily)]
        return cls(mean=float(scored.mean()) if len(scored) else None, t=test.t if test else None, dates=len(scored))


def newey_west(daily: NDArray[np.float64], horizon: int) -> Significance | None:
    """Test the mean of one score per calendar date (NaN where skipped); None if they are too few or all equal.

    The usual `horizon - 1` lags miss a third of the variance of a persistent factor's IC. So the window is long,
    the Bartlett kernel's known bias is divided out, and Student's t allows for the noise of so long a window.
    """
    (scored,) = np.nonzero(~np.isnan(daily))
    if len(scored) < MIN_DATES:
        return None
    span = daily[scored[0] : scored[-1] + 1]
    if len(span) < MIN_HORIZONS * horizon or np.ptp(daily[scored]) < 1e-12:
        return None
    mean = float(daily[scored].mean())
    window = min(max(3 * horizon, math.ceil(1.3 * math.sqrt(len(span)))), len(span) // 2)

    # Squared moving sums add up to the Bartlett-weighted autocovariances. Skipped dates keep their place, as zeros.
    running = np.pad(np.nan_to_num(span - mean), window).cumsum()
    variance = float(np.square(running[window:] - running[:-window]).sum()) / window

    share = window / len(span)
    lost_to_overlap = (horizon**2 - 1) / (3 * horizon * window)
    lost_to_demeaning = share - share**2 / 3
    standard_error = math.sqrt(variance / (1 - lost_to_overlap - lost_to_demeaning)) / len(scored)
    t = mean / standard_error
    freedom = min(1.5 / share, len(scored)) - 1
    return Significance(mean=mean, standard_error=standard_error, t=t, p_one_sided=student_tail(t, freedom))


def student_tail(t: float, freedom: float) -> float:
    """P(T > t). Integrated here, over the angle whose tangent is t / sqrt(freedom), as scipy is slow to import."""
    steps = 4096
    width = math.pi / 2 - math.atan(abs(t) / math.sqrt(freedom))
    area = width * float(np.mean(np.sin((np.arange(steps) + 0.5) * width / steps) ** (freedom - 1)))
    tail = area * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    return tail if t >= 0 else 1 - tail
