"""Operators over a stock's own bars."""

import math

import numpy as np
import polars as pl

from localagent.formula.kernels import moments, windows
from localagent.formula.kernels.floats import finite
from localagent.formula.operators.define import Array, Fraction, Series, Window, operator
from localagent.formula.registry import Axis


@operator(Axis.TIME)
def delay(x: Array, d: Window) -> Array:
    """x of d bars ago."""
    return x[:-d]


@operator(Axis.TIME)
def delta(x: Array, d: Window) -> Array:
    """x minus x of d bars ago."""
    return x[d:] - x[:-d]


@operator(Axis.TIME)
def pct_change(x: Array, d: Window) -> Array:
    """x over x of d bars ago, minus 1."""
    return x[d:] / x[:-d] - 1


@operator(Axis.TIME)
def ts_sum(x: Array, d: Window) -> Array:
    """Sum of x over the last d bars."""
    return windows.reduce(np.add, x, d)


@operator(Axis.TIME)
def ts_mean(x: Array, d: Window) -> Array:
    """Mean of x over the last d bars."""
    return windows.mean(x, d)


@operator(Axis.TIME)
def ts_median(x: Series, d: Window) -> Series:
    """Median of x over the last d bars."""
    return x.rolling_median(d)


@operator(Axis.TIME)
def ts_min(x: Array, d: Window) -> Array:
    """Lowest x of the last d bars."""
    return windows.overlap(np.minimum, x, d)


@operator(Axis.TIME)
def ts_max(x: Array, d: Window) -> Array:
    """Highest x of the last d bars."""
    return windows.overlap(np.maximum, x, d)


@operator(Axis.TIME)
def ts_product(x: Array, d: Window) -> Array:
    """Product of x over the last d bars."""
    return windows.reduce(np.multiply, x, d)


@operator(Axis.TIME, min_window=2)
def ts_std(x: Array, d: Window) -> Array:
    """Sample standard deviation of x over the last d bars."""
    return np.sqrt(ts_var(x, d))


@operator(Axis.TIME, min_window=2)
def ts_var(x: Array, d: Window) -> Array:
    """Sample variance of x over the last d bars."""
    _, squares = moments.spread(x, d)
    return squares / (d - 1)


@operator(Axis.TIME, min_window=2)
def ts_zscore(x: Array, d: Window) -> Array:
    """x minus its mean over the last d bars, in sample standard deviations."""
    lead, squares = moments.spread(x, d)
    return lead / np.sqrt(squares / (d - 1))


@operator(Axis.TIME, min_window=2)
def ts_mad(x: Array, d: Window) -> Array:
    """Mean absolute deviation of x from its mean over the last d bars."""
    lead, squares = moments.spread(x, d)
    return np.where(squares == 0, 0.0, windows.mean_distance(x, d, lead))


@operator(Axis.TIME, min_window=3)
def ts_skew(x: Array, d: Window) -> Array:
    """Bias-corrected skewness of x over the last d bars."""
    second, third, _ = moments.shape(x, d)
    return third / second / np.sqrt(second) * (d * math.sqrt(d - 1) / (d - 2))


@operator(Axis.TIME, min_window=4)
def ts_kurt(x: Array, d: Window) -> Array:
    """Bias-corrected excess kurtosis of x over the last d bars."""
    second, _, fourth = moments.shape(x, d)
    return (fourth / second / second * (d * (d + 1)) - 3 * (d - 1)) * ((d - 1) / ((d - 2) * (d - 3)))


@operator(Axis.TIME)
def ts_quantile(x: Series, d: Window, q: Fraction) -> Series:
    """Quantile q of x over the last d bars, linearly interpolated."""
    return x.rolling_quantile(q, "linear", d)


@operator(Axis.TIME)
def ts_rank(x: Array, d: Window) -> Array:
    """Today's ascending average rank among the last d values of x, over d: in (0, 1]."""
    return windows.rank_of_newest(x, d) / d


@operator(Axis.TIME)
def ts_argmax(x: Array, d: Window) -> Array:
    """Bars since the highest x of the last d: 0 is today, and the newest tie wins."""
    return windows.bars_since_maximum(x, d)


@operator(Axis.TIME)
def ts_argmin(x: Array, d: Window) -> Array:
    """Bars since the lowest x of the last d: 0 is today, and the newest tie wins."""
    return windows.bars_since_maximum(-x, d)


@operator(Axis.TIME, min_window=2)
def ts_slope(x: Array, d: Window) -> Array:
    """Slope per bar of the least-squares line through the last d values of x."""
    _, _, with_time = moments.trend(x, d)
    return with_time / _squares_of_time(d)


@operator(Axis.TIME, min_window=2)
def ts_rsquare(x: Array, d: Window) -> Array:
    """R squared of the least-squares line through the last d values of x."""
    _, squares, with_time = moments.trend(x, d)
    return np.minimum(with_time / _squares_of_time(d) * with_time / squares, 1.0)


@operator(Axis.TIME, min_window=2)
def ts_resid(x: Array, d: Window) -> Array:
    """Today's x minus the least-squares line through its last d values."""
    lead, _, with_time = moments.trend(x, d)
    return lead - with_time * (6 / (d * (d + 1)))


@operator(Axis.TIME, min_window=2)
def ts_corr(x: Array, y: Array, d: Window) -> Array:
    """Correlation of x and y over the last d bars."""
    xx, xy, yy = moments.products(x, y, d, "xx", "xy", "yy")
    return np.clip(finite(xy / (np.sqrt(xx) * np.sqrt(yy))), -1.0, 1.0)


@operator(Axis.TIME, min_window=2)
def ts_cov(x: Array, y: Array, d: Window) -> Array:
    """Sample covariance of x and y over the last d bars."""
    (xy,) = moments.products(x, y, d, "xy")
    return xy / (d - 1)


@operator(Axis.TIME, min_window=2)
def ts_beta(y: Array, x: Array, d: Window) -> Array:
    """Least-squares slope of y on x over the last d bars."""
    xx, xy = moments.products(x, y, d, "xx", "xy")
    return xy / xx


@operator(Axis.TIME)
def wma(x: Array, d: Window) -> Array:
    """Mean of x over the last d bars with weights 1 to d, the newest largest."""
    return windows.weighted_mean(x, d)


@operator(Axis.TIME)
def ema(x: Series, d: Window) -> Series:
    """Exponential average of x with alpha 2 / (d + 1); skips missing values and needs d values."""
    return x.ewm_mean(alpha=2 / (d + 1), adjust=False, ignore_nulls=True, min_samples=d)


@operator(Axis.TIME)
def rma(x: Series, d: Window) -> Series:
    """Wilder's average of x, with alpha 1 / d; skips missing values and needs d values."""
    return x.ewm_mean(alpha=1 / d, adjust=False, ignore_nulls=True, min_samples=d)


@operator(Axis.TIME)
def ts_mean_if(x: Array, c: Array, d: Window) -> Array:
    """Mean of x over those of the last d bars on which c holds."""
    count, mean, _ = moments.selected(x, c, d)
    return np.where(count >= 1, mean, np.nan)


@operator(Axis.TIME, min_window=2)
def ts_std_if(x: Array, c: Array, d: Window) -> Array:
    """Sample standard deviation of x over those of the last d bars on which c holds."""
    count, _, squares = moments.selected(x, c, d)
    return np.where(count >= 2, np.sqrt(squares / (count - 1)), np.nan)


@operator(Axis.TIME)
def streak(c: Series) -> Series:
    """Bars in a row on which c has held; 0 if it does not today."""
    return bars_since(c.fill_null(0) == 0).fill_null(age())


@operator(Axis.TIME)
def bars_since(c: Series) -> Series:
    """Bars since c last held; 0 if it does today, and missing before the first time."""
    return age() - pl.when(c.cast(pl.Boolean)).then(age()).forward_fill()


@operator(Axis.TIME)
def cumsum(x: Series) -> Series:
    """Running total of x from the stock's first bar, skipping missing values."""
    return x.cum_sum()


@operator(Axis.TIME)
def age() -> Series:
    """The stock's bars so far: 1 on its first."""
    return pl.int_range(1, pl.len() + 1)


def _squares_of_time(d: int) -> float:
    return d * (d * d - 1) / 12
