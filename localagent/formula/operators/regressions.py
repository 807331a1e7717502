"""Least squares over a stock's last d bars, of y on one or more series and an intercept."""

import math

import numpy as np

from localagent.formula.kernels.regression import Fit
from localagent.formula.operators.define import Array, Count, Several, Window, operator, said
from localagent.formula.registry import Axis, Measure, Rule


@operator(Axis.TIME, Rule.SLOPE, Measure.COMOVEMENT, min_window=2)
@said("the first coefficient in the {d}-day regression of {y} on {x}", "{y}对{x}做{d}日回归的第一个系数")
def ts_coef(y: Array, x: Several, d: Window) -> Array:
    """The first x's coefficient in the least-squares fit of y on all the x, with intercept, over the last d bars."""
    fit = Fit(y, x, d)
    return np.where(fit.redundant[1], np.nan, fit.coefficients[0])


@operator(Axis.TIME, Rule.SIZE, Measure.FIT, min_window=2)
@said("the intercept of the {d}-day regression of {y} on {x}", "{y}对{x}做{d}日回归的截距", aliases="intercept")
def ts_alpha(y: Array, x: Several, d: Window) -> Array:
    """That fit's intercept; missing if an x is flat or follows from the others."""
    fit = Fit(y, x, d)
    return np.where(np.logical_or.reduce(list(fit.redundant.values())), np.nan, fit.intercept())


@operator(Axis.TIME, Rule.SHAPE, Measure.FIT, min_window=2)
@said("the R² of the {d}-day regression of {y} on {x}", "{y}对{x}做{d}日回归的拟合优度")
def ts_r2(y: Array, x: Several, d: Window) -> Array:
    """That fit's R squared."""
    fit = Fit(y, x, d)
    return np.maximum(1 - fit.residual_squares / fit.total_squares, 0.0)


@operator(Axis.TIME, Rule.SPREAD, Measure.FIT, min_window=2)
@said("today's residual in the {d}-day regression of {y} on {x}", "{y}对{x}做{d}日回归的当日残差", aliases="regresi")
def ts_residual(y: Array, x: Several, d: Window) -> Array:
    """Today's residual in that fit."""
    return Fit(y, x, d).newest_residuals(1)


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, min_window=2)
@said("the residuals' standard deviation in the {d}-day regression of {y} on {x}", "{y}对{x}做{d}日回归的残差标准差")
def ts_resid_std(y: Array, x: Several, d: Window) -> Array:
    """Sample standard deviation (over d - 1) of that fit's d residuals."""
    return np.sqrt(Fit(y, x, d).residual_squares / (d - 1))


@operator(Axis.TIME, Rule.SHAPE, Measure.ASYMMETRY, min_window=3)
@said("the residuals' skewness in the {d}-day regression of {y} on {x}", "{y}对{x}做{d}日回归的残差偏度")
def ts_resid_skew(y: Array, x: Several, d: Window) -> Array:
    """Bias-corrected skewness of that fit's d residuals."""
    fit = Fit(y, x, d)
    return (
        fit.residual_cubes() / fit.residual_squares / np.sqrt(fit.residual_squares) * (d * math.sqrt(d - 1) / (d - 2))
    )


@operator(Axis.TIME, Rule.SPREAD, Measure.FIT, min_window=2)
@said(
    "the sum of the last {k} residuals in the {d}-day regression of {y} on {x}",
    "{y}对{x}做{d}日回归的最近{k}日残差之和",
)
def ts_resid_sum(y: Array, x: Several, d: Window, k: Count) -> Array:
    """Sum of that fit's newest k residuals. All d of them sum to 0."""
    return Fit(y, x, d).newest_residuals(k)
