"""Operators over a stock's own bars."""

import math

import numpy as np

from localagent.formula.kernels import moments, windows
from localagent.formula.kernels.bars import Bars, smoothed
from localagent.formula.kernels.floats import combined, finite, floats
from localagent.formula.kernels.selection import mean_where_highest
from localagent.formula.operators.define import (
    Array,
    Count,
    Fraction,
    Positive,
    Series,
    VaryingFraction,
    VaryingWindow,
    Window,
    operator,
    said,
)
from localagent.formula.registry import Axis, Measure, Reach, Rule, Trait


@operator(Axis.TIME, Rule.LEVEL, Measure.LAG, Trait.KEEPS_SIGN, Reach.LAG)
@said(
    "the value {d} days ago of {x}|the previous day's value of {x}",
    "{x}在{d}日前的值|{x}的前一日值",
    aliases="ref shift lag",
)
def delay(x: Array, d: VaryingWindow) -> Array:
    """x of d bars ago."""
    return x[:-d] if isinstance(d, int) else d.delay(x)


@operator(Axis.TIME, Rule.SPREAD, Measure.CHANGE, Reach.LAG)
@said("the {d}-day change in {x}", "{x}的{d}日变化量", aliases="diff")
def delta(x: Array, d: Window) -> Array:
    """x minus x of d bars ago."""
    return combined(np.subtract, x[d:], x[:-d])


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE, Reach.LAG)
@said("the {d}-day relative change in {x}", "{x}的{d}日变化率")
def pct_change(x: Array, d: Window) -> Array:
    """x over x of d bars ago, minus 1."""
    return x[d:] / x[:-d] - 1


@operator(Axis.TIME, Rule.SIZE, Measure.TOTAL, Trait.IDENTITY_OVER_ONE_BAR, Trait.KEEPS_SIGN)
@said("the {d}-day sum of {x}", "{x}的{d}日总和")
def ts_sum(x: Array, d: VaryingWindow) -> Array:
    """Sum of x over the last d bars."""
    return windows.reduce(np.add, x, d) if isinstance(d, int) else d.reduce(np.add, x)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE, Trait.IDENTITY_OVER_ONE_BAR, Trait.KEEPS_SIGN)
@said("the {d}-day mean of {x}", "{x}的{d}日均值", aliases="ma avg average")
def ts_mean(x: Array, d: VaryingWindow) -> Array:
    """Mean of x over the last d bars."""
    return windows.mean(x, d) if isinstance(d, int) else d.mean(x)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE, Trait.IDENTITY_OVER_ONE_BAR)
@said("the {d}-day median of {x}", "{x}的{d}日中位数")
def ts_median(x: Series, d: Window) -> Series:
    """Median of x over the last d bars."""
    return x.rolling_median(d)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME, Trait.IDENTITY_OVER_ONE_BAR, Trait.KEEPS_SIGN)
@said("the {d}-day minimum of {x}", "{x}的{d}日最小值", aliases="llv lowest")
def ts_min(x: Array, d: VaryingWindow) -> Array:
    """Lowest x of the last d bars."""
    return windows.overlap(np.minimum, x, d) if isinstance(d, int) else d.reduce(np.minimum, x)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME, Trait.IDENTITY_OVER_ONE_BAR, Trait.KEEPS_SIGN)
@said("the {d}-day maximum of {x}", "{x}的{d}日最大值", aliases="hhv highest")
def ts_max(x: Array, d: VaryingWindow) -> Array:
    """Highest x of the last d bars."""
    return windows.overlap(np.maximum, x, d) if isinstance(d, int) else d.reduce(np.maximum, x)


@operator(Axis.TIME, Rule.NUMBER, Measure.TOTAL, Trait.IDENTITY_OVER_ONE_BAR)
@said("the {d}-day product of {x}", "{x}的{d}日连乘积", aliases="prod")
def ts_product(x: Array, d: Window) -> Array:
    """Product of x over the last d bars."""
    return windows.reduce(np.multiply, x, d)


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, Trait.NEVER_NEGATIVE, min_window=2)
@said("the {d}-day standard deviation of {x}", "{x}的{d}日标准差", aliases="stddev stdev")
def ts_std(x: Array, d: Window) -> Array:
    """Sample standard deviation of x over the last d bars."""
    variance = ts_var(x, d)
    return np.sqrt(variance, out=variance)


@operator(Axis.TIME, Rule.VARIANCE, Measure.DISPERSION, min_window=2)
@said("the {d}-day variance of {x}", "{x}的{d}日方差", aliases="variance")
def ts_var(x: Array, d: Window) -> Array:
    """Sample variance of x over the last d bars."""
    _, (squares,) = moments.products([x], d, [(0, 0)])
    squares /= d - 1
    return squares


@operator(Axis.TIME, Rule.SHAPE, Measure.STANDING, min_window=2)
@said("the {d}-day z-score of {x}", "{x}的{d}日时序标准分")
def ts_zscore(x: Array, d: Window) -> Array:
    """x minus its mean over the last d bars, in sample standard deviations."""
    lead, squares = moments.spread(x, d)
    return lead / np.sqrt(squares / (d - 1))


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, Trait.NEVER_NEGATIVE, min_window=2)
@said("the {d}-day mean absolute deviation of {x}", "{x}的{d}日平均绝对偏差", aliases="avedev")
def ts_mad(x: Array, d: Window) -> Array:
    """Mean absolute deviation of x from its mean over the last d bars."""
    lead, squares = moments.spread(x, d)
    return np.where(squares == 0, 0.0, windows.mean_distance(x, d, lead))


@operator(Axis.TIME, Rule.SHAPE, Measure.ASYMMETRY, min_window=3)
@said("the {d}-day skewness of {x}", "{x}的{d}日偏度", aliases="skewness")
def ts_skew(x: Array, d: Window) -> Array:
    """Bias-corrected skewness of x over the last d bars."""
    second, third, _ = moments.shape(x, d)
    return third / second / np.sqrt(second) * (d * math.sqrt(d - 1) / (d - 2))


@operator(Axis.TIME, Rule.SHAPE, Measure.TAILS, min_window=4)
@said("the {d}-day excess kurtosis of {x}", "{x}的{d}日超额峰度", aliases="kurtosis")
def ts_kurt(x: Array, d: Window) -> Array:
    """Bias-corrected excess kurtosis of x over the last d bars."""
    second, _, fourth = moments.shape(x, d)
    return (fourth / second / second * (d * (d + 1)) - 3 * (d - 1)) * ((d - 1) / ((d - 2) * (d - 3)))


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME)
@said("the {d}-day {q} quantile of {x}", "{x}的{d}日{q}分位数")
def ts_quantile(x: Series, d: Window, q: Fraction) -> Series:
    """Quantile q of x over the last d bars, linearly interpolated."""
    return x.rolling_quantile(q, "linear", d)


@operator(Axis.TIME, Rule.SHAPE, Measure.STANDING, Trait.NEVER_NEGATIVE)
@said("the {d}-day time-series rank of {x}", "{x}的{d}日时序排名")
def ts_rank(x: Array, d: Window) -> Array:
    """Today's ascending average rank among the last d values of x, over d: in (0, 1]."""
    return windows.rank_of_newest(x, d) / d


@operator(Axis.TIME, Rule.SHAPE, Measure.EXTREME)
@said("the days since the {d}-day maximum of {x}", "{x}的{d}日最大值距今天数", aliases="hhvbars")
def ts_argmax(x: Array, d: VaryingWindow) -> Array:
    """Bars since the highest x of the last d: 0 is today, and the newest tie wins."""
    return windows.bars_since_maximum(x, d) if isinstance(d, int) else d.bars_since_maximum(x)


@operator(Axis.TIME, Rule.SHAPE, Measure.EXTREME)
@said("the days since the {d}-day minimum of {x}", "{x}的{d}日最小值距今天数", aliases="llvbars")
def ts_argmin(x: Array, d: VaryingWindow) -> Array:
    """Bars since the lowest x of the last d: 0 is today, and the newest tie wins."""
    return ts_argmax(-x, d)


@operator(Axis.TIME, Rule.SPREAD, Measure.CHANGE, min_window=2)
@said("the {d}-day trend slope of {x}", "{x}的{d}日趋势斜率")
def ts_slope(x: Array, d: Window) -> Array:
    """Slope per bar of the least-squares line through the last d values of x."""
    _, _, with_time = moments.trend(x, d)
    return with_time / _squares_of_time(d)


@operator(Axis.TIME, Rule.SHAPE, Measure.FIT, min_window=2)
@said("the {d}-day trend R² of {x}", "{x}的{d}日趋势拟合优度")
def ts_rsquare(x: Array, d: Window) -> Array:
    """R squared of the least-squares line through the last d values of x."""
    _, squares, with_time = moments.trend(x, d)
    return np.minimum(with_time / _squares_of_time(d) * with_time / squares, 1.0)


@operator(Axis.TIME, Rule.SPREAD, Measure.FIT, min_window=2)
@said("the residual from the {d}-day trend of {x}", "{x}的{d}日趋势残差")
def ts_resid(x: Array, d: Window) -> Array:
    """Today's x minus the least-squares line through its last d values."""
    lead, _, with_time = moments.trend(x, d)
    return lead - with_time * (6 / (d * (d + 1)))


@operator(Axis.TIME, Rule.SHAPE, Measure.COMOVEMENT, Trait.SYMMETRIC, Trait.CONSTANT_ON_EQUALS, min_window=2)
@said("the {d}-day correlation between {x} and {y}", "{x}与{y}的{d}日相关系数", aliases="correlation")
def ts_corr(x: Array, y: Array, d: Window) -> Array:
    """Correlation of x and y over the last d bars."""
    _, (xx, xy, yy) = moments.products([x, y], d, [(0, 0), (0, 1), (1, 1)])
    xy /= np.multiply(np.sqrt(xx, out=xx), np.sqrt(yy, out=yy), out=xx)
    return np.clip(finite(xy), -1.0, 1.0, out=xy)


@operator(Axis.TIME, Rule.COVARIANCE, Measure.COMOVEMENT, Trait.SYMMETRIC, min_window=2)
@said("the {d}-day covariance between {x} and {y}", "{x}与{y}的{d}日协方差", aliases="covariance")
def ts_cov(x: Array, y: Array, d: Window) -> Array:
    """Sample covariance of x and y over the last d bars."""
    _, (xy,) = moments.products([x, y], d, [(0, 1)])
    return xy / (d - 1)


@operator(Axis.TIME, Rule.SLOPE, Measure.COMOVEMENT, Trait.CONSTANT_ON_EQUALS, min_window=2)
@said("the {d}-day regression slope of {y} on {x}", "{y}对{x}的{d}日回归系数")
def ts_beta(y: Array, x: Array, d: Window) -> Array:
    """Least-squares slope of y on x over the last d bars."""
    _, (xx, xy) = moments.products([x, y], d, [(0, 0), (0, 1)])
    return xy / xx


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE, Trait.IDENTITY_OVER_ONE_BAR, Trait.KEEPS_SIGN)
@said("the {d}-day linearly weighted mean of {x}", "{x}的{d}日线性加权均值", aliases="decay_linear")
def wma(x: Array, d: Window) -> Array:
    """Mean of x over the last d bars with weights 1 to d, the newest largest."""
    return windows.weighted_mean(x, d)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE, Trait.IDENTITY_OVER_ONE_BAR, Reach.HISTORY)
@said("the {d}-day exponential average of {x}", "{x}的{d}日指数移动平均")
def ema(x: Series, d: Window) -> Series:
    """Exponential average of x with alpha 2 / (d + 1); skips missing values and needs d values."""
    return x.ewm_mean(alpha=2 / (d + 1), adjust=False, ignore_nulls=True, min_samples=d)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE, Trait.IDENTITY_OVER_ONE_BAR, Reach.HISTORY)
@said("the {d}-day Wilder average of {x}", "{x}的{d}日威尔德平滑均值")
def rma(x: Series, d: Window) -> Series:
    """Wilder's average of x, with alpha 1 / d; skips missing values and needs d values."""
    return x.ewm_mean(alpha=1 / d, adjust=False, ignore_nulls=True, min_samples=d)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the recursive average, with weight {a} on today, of {x}", "{x}以{a}为当日权重的递推均值", aliases="dma ewm")
def smooth(x: Array, a: VaryingFraction, *, bars: Bars) -> Array:
    """a * x + (1 - a) * its last value, from the first x on. Skips bars without x, or without an a from 0 to 1."""
    return smoothed(x, a, bars)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the {d}-day mean, with a half-life of {h} days, of {x}", "{x}的{d}日半衰加权均值（半衰期{h}日）")
def halflife_mean(x: Array, d: Window, h: Positive) -> Array:
    """Mean of x over the last d bars, with weights that halve every h bars back."""
    return x[d - 1 :] - moments.decayed(x, d, h)[0]


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, Trait.NEVER_NEGATIVE, min_window=2)
@said("the {d}-day standard deviation, with a half-life of {h} days, of {x}", "{x}的{d}日半衰加权标准差（半衰期{h}日）")
def halflife_std(x: Array, d: Window, h: Positive) -> Array:
    """Standard deviation of x under those weights, bias-corrected so that a long half-life gives ts_std."""
    return np.sqrt(moments.decayed(x, d, h)[1])


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the {d}-day mean, weighted by {w}, of {x}", "{x}以{w}加权的{d}日均值", aliases="vwma")
def ts_weighted_mean(x: Array, w: Array, d: Window) -> Array:
    """Mean of x over the last d bars, weighted by w."""
    means = finite(windows.reduce(np.add, x * w, d) / finite(windows.reduce(np.add, w, d)))
    return np.where(windows.is_flat(x, d) & ~np.isnan(means), x[d - 1 :], means)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME, Trait.KEEPS_SIGN)
@said("the mean of the {k} highest in {d} days of {x}", "{x}在近{d}日内最高{k}个值的均值")
def ts_top_mean(x: Array, d: Window, k: Count) -> Array:
    """Mean of the k highest x of the last d bars."""
    return mean_where_highest(x, x, d, k)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME, Trait.KEEPS_SIGN)
@said("the mean of the {k} lowest in {d} days of {x}", "{x}在近{d}日内最低{k}个值的均值")
def ts_bottom_mean(x: Array, d: Window, k: Count) -> Array:
    """Mean of the k lowest x of the last d bars."""
    return mean_where_highest(x, -x, d, k)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME)
@said("the mean of {x} on the {k} of the last {d} days when {by} was highest", "近{d}日内{by}最高的{k}天里{x}的均值")
def ts_top_mean_by(x: Array, by: Array, d: Window, k: Count) -> Array:
    """Mean of x on the k of the last d bars with the highest `by`; the newest tie wins."""
    return mean_where_highest(x, by, d, k)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME)
@said("the mean of {x} on the {k} of the last {d} days when {by} was lowest", "近{d}日内{by}最低的{k}天里{x}的均值")
def ts_bottom_mean_by(x: Array, by: Array, d: Window, k: Count) -> Array:
    """Mean of x on the k of the last d bars with the lowest `by`; the newest tie wins."""
    return mean_where_highest(x, -by, d, k)


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME, Trait.IDEMPOTENT, Trait.KEEPS_SIGN)
@said("the highest value so far of {x}", "{x}的历史最大值", aliases="cum_max expanding_max")
def cummax(x: Series) -> Series:
    """Highest x since the stock's first bar, skipping missing values."""
    return x.cum_max()


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME, Trait.IDEMPOTENT, Trait.KEEPS_SIGN)
@said("the lowest value so far of {x}", "{x}的历史最小值", aliases="cum_min expanding_min")
def cummin(x: Series) -> Series:
    """Lowest x since the stock's first bar, skipping missing values."""
    return x.cum_min()


@operator(Axis.TIME, Rule.SIZE, Measure.TOTAL)
@said("the running total of {x}", "{x}的累计和")
def cumsum(x: Series) -> Series:
    """Running total of x from the stock's first bar, skipping missing values."""
    return x.cum_sum()


@operator(Axis.TIME, Rule.NUMBER, Measure.CALENDAR)
@said("the stock's trading days so far", "该股至今的交易日数")
def age(*, bars: Bars) -> Array:
    """The stock's bars so far: 1 on its first."""
    return floats(bars.before + 1)


def _squares_of_time(d: int) -> float:
    return d * (d * d - 1) / 12
