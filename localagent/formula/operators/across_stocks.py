"""Operators across the stocks of one date."""

import numpy as np

from localagent.formula.kernels import groups, sections
from localagent.formula.kernels.floats import missing_with, ordered_keys
from localagent.formula.kernels.ranking import average_ranks
from localagent.formula.operators.define import (
    Array,
    Count,
    Group,
    Positive,
    Regressors,
    operator,
    said,
)
from localagent.formula.registry import Axis, Measure, Rule, Trait

MAD_TO_STANDARD_DEVIATION = 1.4826


@operator(Axis.CROSS, Rule.SHAPE, Measure.STANDING, Trait.IDEMPOTENT, Trait.INCREASING, Trait.NEVER_NEGATIVE)
@said("the cross-sectional rank of {x}", "{x}的截面排名")
def rank(x: Array) -> Array:
    """Ascending average rank of x among the date's stocks, over their count: in (0, 1]."""
    return average_ranks(x) / sections.count(x)


@operator(Axis.CROSS, Rule.LEVEL, Measure.AVERAGE)
@said("the cross-sectional mean of {x}", "{x}的截面均值")
def cs_mean(x: Array) -> Array:
    """Mean of x over the date's stocks."""
    return np.where(np.isnan(x), np.nan, sections.mean(x))


@operator(Axis.CROSS, Rule.LEVEL, Measure.AVERAGE)
@said("the cross-sectional median of {x}", "{x}的截面中位数")
def cs_median(x: Array) -> Array:
    """Median of x over the date's stocks."""
    return np.where(np.isnan(x), np.nan, sections.median(x))


@operator(Axis.CROSS, Rule.SPREAD, Measure.STANDING, Trait.IDEMPOTENT, Trait.AFFINE)
@said("the cross-sectionally demeaned value of {x}", "{x}的截面去均值结果")
def demean(x: Array) -> Array:
    """x minus its mean over the date's stocks."""
    return sections.deviations(x)


@operator(Axis.CROSS, Rule.SHAPE, Measure.STANDING, Trait.IDEMPOTENT, Trait.AFFINE)
@said("the cross-sectional z-score of {x}", "{x}的截面标准分")
def zscore(x: Array) -> Array:
    """x minus its mean over the date's stocks, in sample standard deviations."""
    centred = sections.deviations(x)
    return centred / sections.standard_deviation(centred)


@operator(Axis.CROSS, Rule.RATIO, Trait.IDEMPOTENT, Trait.AFFINE)
@said("the share in the day's absolute total of {x}", "{x}占截面绝对值之和的比例")
def scale(x: Array) -> Array:
    """x over the date's sum of abs(x)."""
    return x / sections.total(np.abs(x))


@operator(Axis.CROSS, Rule.LEVEL)
@said("the value, winsorized at {k} standard deviations, of {x}", "{x}的{k}倍标准差缩尾值")
def winsorize(x: Array, k: Positive) -> Array:
    """x clipped at the date's mean plus or minus k sample standard deviations."""
    mean, reach = sections.mean(x), k * sections.standard_deviation(sections.deviations(x))
    return np.clip(x, mean - reach, mean + reach)


@operator(Axis.CROSS, Rule.LEVEL)
@said("the value, winsorized at {k} scaled median deviations, of {x}", "{x}的{k}倍中位数绝对偏差缩尾值")
def winsorize_mad(x: Array, k: Positive) -> Array:
    """x clipped at the date's median plus or minus k times 1.4826 median absolute deviations."""
    median = sections.median(x)
    reach = k * MAD_TO_STANDARD_DEVIATION * sections.median(np.abs(x - median))
    return np.clip(x, median - reach, median + reach)


@operator(Axis.CROSS, Rule.SPREAD, Measure.STANDING)
@said("the {group}-neutral value of {x}", "{x}的{group}中性化值", aliases="indneutralize group_neutralize")
def neutralize(x: Array, group: Group) -> Array:
    """x minus the mean of its group on that date."""
    return groups.deviations(x, group)


@operator(Axis.CROSS, Rule.SHAPE, Measure.STANDING)
@said("the rank within its {group} of {x}", "{x}的{group}内排名")
def group_rank(x: Array, group: Group) -> Array:
    """Rank of x within its group on that date, in (0, 1]."""
    return groups.ranks(x, group)


@operator(Axis.CROSS, Rule.SPREAD, Measure.STANDING)
@said("the residual of {y}, regressed across stocks on {x}", "{y}对{x}做截面回归的残差", runs_on=True)
def residualize(y: Array, x: Regressors) -> Array:
    """Residual of the date's least-squares fit of y on all the rest, with intercept; text enters as dummies."""
    numeric = [column for column in x if column.dtype == np.float64]
    labelled = [column for column in x if column.dtype != np.float64]
    return sections.residuals(y, numeric, labelled)


@operator(Axis.CROSS, Rule.SHAPE, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{x} is among the day's {n} highest", "{x}位列当日最高的{n}名", runs_on=True)
def top(x: Array, n: Count) -> Array:
    """1 for the date's n highest x, else 0. Ties go by symbol."""
    return bottom(-x, n)


@operator(Axis.CROSS, Rule.SHAPE, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{x} is among the day's {n} lowest", "{x}位列当日最低的{n}名", runs_on=True)
def bottom(x: Array, n: Count) -> Array:
    """1 for the date's n lowest x, else 0. Ties go by symbol."""
    keys, last = ordered_keys(x) | np.arange(x.shape[1]), min(n, x.shape[1]) - 1
    return missing_with(keys <= np.partition(keys, last, axis=1)[:, last, None], x)


@operator(Axis.CROSS, Rule.SIZE, Measure.TOTAL)
@said("the cross-sectional sum of {x}", "{x}的截面总和")
def cs_sum(x: Array) -> Array:
    """Sum of x over the date's stocks."""
    return np.where(np.isnan(x), np.nan, sections.total(x))


@operator(Axis.CROSS, Rule.SPREAD, Measure.DISPERSION, Trait.NEVER_NEGATIVE)
@said("the cross-sectional standard deviation of {x}", "{x}的截面标准差")
def cs_std(x: Array) -> Array:
    """Sample standard deviation of x over the date's stocks."""
    return np.where(np.isnan(x), np.nan, sections.standard_deviation(sections.deviations(x)))


@operator(Axis.CROSS, Rule.LEVEL, Measure.EXTREME)
@said("the cross-sectional maximum of {x}", "{x}的截面最大值")
def cs_max(x: Array) -> Array:
    """Highest x among the date's stocks."""
    return np.maximum(x, np.fmax.reduce(x, axis=1, keepdims=True))


@operator(Axis.CROSS, Rule.LEVEL, Measure.EXTREME)
@said("the cross-sectional minimum of {x}", "{x}的截面最小值")
def cs_min(x: Array) -> Array:
    """Lowest x among the date's stocks."""
    return -cs_max(-x)


@operator(Axis.CROSS, Rule.LEVEL, Measure.AVERAGE)
@said("the cross-sectional mean, weighted by {w}, of {x}", "{x}以{w}加权的截面均值")
def cs_weighted_mean(x: Array, w: Array) -> Array:
    """Mean of x, weighted by w, over the date's stocks that have both."""
    return group_weighted_mean(x, w, np.zeros(x.shape, np.int64))


@operator(Axis.CROSS, Rule.LEVEL, Measure.AVERAGE)
@said("the {group} mean of {x}", "{x}的{group}均值")
def group_mean(x: Array, group: Group) -> Array:
    """Mean of x within its group on that date."""
    return groups.mean(x, group)


@operator(Axis.CROSS, Rule.LEVEL, Measure.AVERAGE)
@said("the {group} median of {x}", "{x}的{group}中位数")
def group_median(x: Array, group: Group) -> Array:
    """Median of x within its group on that date."""
    return groups.median(x, group)


@operator(Axis.CROSS, Rule.SHAPE, Measure.STANDING)
@said("the z-score within its {group} of {x}", "{x}的{group}内标准分")
def group_zscore(x: Array, group: Group) -> Array:
    """x minus the mean of its group on that date, in the group's sample standard deviations."""
    return groups.zscores(x, group)


@operator(Axis.CROSS, Rule.LEVEL, Measure.AVERAGE)
@said("the {group} mean, weighted by {w}, of {x}", "{x}以{w}加权的{group}均值")
def group_weighted_mean(x: Array, w: Array, group: Group) -> Array:
    """Mean of x, weighted by w, within its group on that date."""
    return groups.mean(x, group, w)
