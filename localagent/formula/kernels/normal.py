"""The inverse of the standard normal distribution, which neither numpy nor polars has for arrays."""

from functools import cache
from statistics import NormalDist

import numpy as np

from localagent.formula.kernels.floats import Floats

SMALLEST_TAIL = 1e-16


def normal_quantiles(p: Floats) -> Floats:
    tail = np.minimum(p, 1 - p)
    depth = -np.log(2 * tail)
    return np.where(tail >= SMALLEST_TAIL, np.copysign(depth * _ratio()(np.log1p(depth)), p - 0.5), np.nan)


@cache
def _ratio() -> "np.polynomial.Chebyshev":
    """The quantile's size over the tail's depth. It is so smooth that a short series gives it to 1e-13."""

    def exact(x: Floats) -> Floats:
        tails = np.exp(-np.expm1(x)) / 2
        ratios: Floats = np.vectorize(NormalDist().inv_cdf)(tails) / np.log(2 * tails)
        return ratios

    return np.polynomial.Chebyshev.interpolate(exact, 26, [0, np.log1p(-np.log(2 * SMALLEST_TAIL))])
