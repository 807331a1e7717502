"""Operators across the stocks of one date."""

import numpy as np

from localagent.formula.kernels import sections
from localagent.formula.kernels.ranking import average_ranks
from localagent.formula.operators.define import (
    Array,
    Group,
    Positive,
    Regressor,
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
    return sections.group_deviations(x, group)


@operator(Axis.CROSS, Rule.SHAPE, Measure.STANDING)
@said("the rank within its {group} of {x}", "{x}的{group}内排名")
def group_rank(x: Array, group: Group) -> Array:
    """Rank of x within its group on that date, in (0, 1]."""
    return sections.group_ranks(x, group)


@operator(Axis.CROSS, Rule.SPREAD, Measure.STANDING)
@said("the residual of {y}, regressed across stocks on {x}", "{y}对{x}做截面回归的残差", runs_on=True)
def residualize(y: Array, *x: Regressor) -> Array:
    """Residual of the date's least-squares fit of y on all the rest, with intercept; text enters as dummies."""
    numeric = [column for column in x if column.dtype == np.float64]
    labelled = [column for column in x if column.dtype != np.float64]
    return sections.residuals(y, numeric, labelled)
