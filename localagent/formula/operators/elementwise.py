"""Operators that look at one bar at a time. Missing values are NaN here, which arithmetic passes on by itself."""

import math

import numpy as np

from localagent.formula.kernels.floats import (
    chosen,
    combined,
    compared,
    floats,
    floored,
    is_true,
    missing_with,
    rounded,
    truths,
)
from localagent.formula.kernels.normal import normal_quantiles
from localagent.formula.operators.define import Array, Condition, Series, Shorthand, operator, said
from localagent.formula.registry import Axis, Measure, Rule, Trait


@operator(Axis.ELEMENT, Rule.SUM, Trait.SYMMETRIC, Trait.KEEPS_SIGN, symbol="+")
@said("{x} plus {y}", "{x}加{y}")
def add(x: Array, y: Array) -> Array:
    """x plus y."""
    return combined(np.add, x, y)


@operator(Axis.ELEMENT, Rule.DIFFERENCE, Trait.CONSTANT_ON_EQUALS, symbol="-")
@said("{x} minus {y}", "{x}减{y}")
def subtract(x: Array, y: Array) -> Array:
    """x minus y."""
    return combined(np.subtract, x, y)


@operator(Axis.ELEMENT, Rule.PRODUCT, Trait.SYMMETRIC, Trait.KEEPS_SIGN, symbol="*")
@said("{x} times {y}", "{x}乘以{y}")
def multiply(x: Array, y: Array) -> Array:
    """x times y."""
    return combined(np.multiply, x, y)


@operator(Axis.ELEMENT, Rule.QUOTIENT, Trait.KEEPS_SIGN, Trait.CONSTANT_ON_EQUALS, symbol="/")
@said("{x} divided by {y}", "{x}除以{y}")
def divide(x: Array, y: Array) -> Array:
    """x over y; missing where y is 0."""
    if len(y) == 1 and abs(math.frexp(y[0])[0]) == 0.5 and abs(y[0]) >= 1:  # Exact for a power of two, and faster.
        return multiply(x, 1 / y)
    return combined(np.divide, x, y)


@operator(Axis.ELEMENT, Rule.POWER, symbol="**")
@said("{x} to the power {y}", "{x}的{y}次方")
def power(x: Array, y: Array) -> Array:
    """x to the power y; missing where that is not a real number."""
    return missing_with(x**y, x, y)


@operator(Axis.ELEMENT, Rule.NEGATION, Trait.AFFINE, symbol="neg")
@said("the negative of {x}", "{x}的相反数")
def negate(x: Array) -> Array:
    """Minus x."""
    return -x


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol="<")
@said("{x} is below {y}", "{x}小于{y}")
def less(x: Array, y: Array) -> Condition:
    """1 where x is less than y, else 0."""
    return compared(np.less, x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol="<=")
@said("{x} is at most {y}", "{x}不大于{y}")
def at_most(x: Array, y: Array) -> Condition:
    """1 where x is at most y, else 0."""
    return compared(np.less_equal, x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol=">")
@said("{x} is above {y}", "{x}大于{y}")
def greater(x: Array, y: Array) -> Condition:
    """1 where x is greater than y, else 0."""
    return compared(np.greater, x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol=">=")
@said("{x} is at least {y}", "{x}不小于{y}")
def at_least(x: Array, y: Array) -> Condition:
    """1 where x is at least y, else 0."""
    return compared(np.greater_equal, x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.SYMMETRIC, Trait.CONSTANT_ON_EQUALS, symbol="==")
@said("{x} equals {y}", "{x}等于{y}")
def equal(x: Array, y: Array) -> Condition:
    """1 where x equals y, else 0."""
    return compared(np.equal, x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.SYMMETRIC, Trait.CONSTANT_ON_EQUALS, symbol="!=")
@said("{x} differs from {y}", "{x}不等于{y}")
def unequal(x: Array, y: Array) -> Condition:
    """1 where x differs from y, else 0."""
    return compared(np.not_equal, x, y)


@operator(Axis.ELEMENT, Rule.RATIO, Measure.CONDITION, Trait.SYMMETRIC, symbol="and")
@said("{x} and {y}", "{x}且{y}")
def both(x: Condition, y: Condition) -> Condition:
    """1 where x and y are both non-zero, else 0."""
    return truths(is_true(x) & is_true(y), x, y)


@operator(Axis.ELEMENT, Rule.RATIO, Measure.CONDITION, Trait.SYMMETRIC, symbol="or")
@said("{x} or {y}", "{x}或{y}")
def either(x: Condition, y: Condition) -> Condition:
    """1 where x or y is non-zero, else 0."""
    return truths(is_true(x) | is_true(y), x, y)


@operator(Axis.ELEMENT, Rule.RATIO, Measure.CONDITION, symbol="not")
@said("not {x}", "不满足{x}")
def is_zero(x: Condition) -> Condition:
    """1 where x is 0, else 0."""
    return truths(~is_true(x), x)


@operator(Axis.ELEMENT, Rule.SIZE, Trait.IDEMPOTENT, Trait.NEVER_NEGATIVE)
@said("the absolute value of {x}", "{x}的绝对值")
def abs_(x: Array) -> Array:
    """Absolute value of x."""
    return np.abs(x)


@operator(Axis.ELEMENT, Rule.RATIO, Trait.IDEMPOTENT)
@said("the sign of {x}", "{x}的符号")
def sign(x: Array) -> Array:
    """1 where x is positive, -1 where it is negative, else 0."""
    return np.sign(x)


@operator(Axis.ELEMENT, Rule.LOGARITHM)
@said("the natural log of {x}", "{x}的自然对数", aliases="ln")
def log(x: Series) -> Series:
    """Natural logarithm of x; missing unless x is positive."""
    return x.log()


@operator(Axis.ELEMENT, Rule.NUMBER)
@said("the exponential of {x}", "{x}的自然指数")
def exp(x: Series) -> Series:
    """e to the power x."""
    return x.exp()


@operator(Axis.ELEMENT, Rule.ROOT)
@said("the square root of {x}", "{x}的平方根")
def sqrt(x: Array) -> Array:
    """Square root of x; missing where x is negative."""
    return np.sqrt(x)


@operator(Axis.ELEMENT, Rule.NUMBER, Trait.INCREASING)
@said("the hyperbolic tangent of {x}", "{x}的双曲正切")
def tanh(x: Series) -> Series:
    """Hyperbolic tangent of x."""
    return x.tanh()


@operator(Axis.ELEMENT, Rule.CHOICE, Trait.SYMMETRIC)
@said("the larger of {x} and {y}", "{x}与{y}中的较大值", runs_on=True)
def max_(x: Array, y: Array) -> Array:
    """The larger of x and y on each bar (over a window, use ts_max)."""
    return np.maximum(x, y)


@operator(Axis.ELEMENT, Rule.CHOICE, Trait.SYMMETRIC)
@said("the smaller of {x} and {y}", "{x}与{y}中的较小值", runs_on=True)
def min_(x: Array, y: Array) -> Array:
    """The smaller of x and y on each bar (over a window, use ts_min)."""
    return np.minimum(x, y)


@operator(Axis.ELEMENT, Rule.CHOICE)
@said("{x}, kept between {low} and {high}", "{x}限制在{low}到{high}之间", runs_on=True)
def clip(x: Array, low: Array, high: Array) -> Array:
    """x, raised to at least low and then capped at high."""
    return np.minimum(np.maximum(x, low), high)


@operator(Axis.ELEMENT, Rule.POWER)
@said("{x} to the power {p}, keeping its sign", "{x}保留符号的{p}次方", runs_on=True)
def signed_power(x: Array, p: Array) -> Array:
    """sign(x) * abs(x) ** p."""
    return np.sign(x) * power(np.abs(x), p)


@operator(Axis.ELEMENT, Rule.CHOICE, Trait.FILLS_MISSING)
@said("{a} if {c}, otherwise {b}", "若{c}则取{a}，否则取{b}", aliases="if iif if_else", runs_on=True)
def where(c: Condition, a: Array, b: Array) -> Array:
    """a where c is non-zero, else b; missing where c or the chosen one is."""
    return missing_with(chosen(is_true(c), a, b), c)


@operator(Axis.ELEMENT, Rule.CHOICE, Trait.FILLS_MISSING)
@said("{x}, or {v} where that is missing", "{x}，缺失时取{v}", aliases="fillna", runs_on=True)
def fill_null(x: Array, v: Array) -> Array:
    """x, or v where x is missing."""
    return np.where(np.isnan(x), v, x)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{x} is between {low} and {high}", "{x}介于{low}与{high}之间", runs_on=True)
def between(x: Array, low: Array, high: Array) -> Shorthand:
    """1 where x is from low to high, ends included, else 0."""
    return "x >= low and x <= high"


@operator(Axis.ELEMENT, Rule.NUMBER, Trait.IDEMPOTENT, Trait.KEEPS_SIGN)
@said("the rounded-down value of {x}", "{x}的向下取整值")
def floor(x: Array) -> Array:
    """The largest whole number that is at most x."""
    return floored(x)


@operator(Axis.ELEMENT, Rule.NUMBER, Trait.IDEMPOTENT, Trait.KEEPS_SIGN)
@said("the rounded-up value of {x}", "{x}的向上取整值", aliases="ceiling")
def ceil(x: Array) -> Array:
    """The smallest whole number that is at least x."""
    return -floored(-x)


@operator(Axis.ELEMENT, Rule.NUMBER, Trait.IDEMPOTENT, Trait.KEEPS_SIGN)
@said("the nearest whole number to {x}", "{x}的四舍五入值")
def round_(x: Array) -> Array:
    """The nearest whole number to x; a half goes away from zero."""
    return np.copysign(np.floor(floored(2 * np.abs(x)) / 2 + 0.5), x)


@operator(Axis.ELEMENT, Rule.CHOICE)
@said("the remainder of {x} divided by {y}", "{x}除以{y}的余数", runs_on=True)
def mod(x: Array, y: Array) -> Array:
    """The remainder of x over y, with the sign of y."""
    ratio = x / y
    whole = floored(ratio)
    return floats((x - y * whole) * (rounded(ratio) != rounded(whole)))


@operator(Axis.ELEMENT, Rule.NUMBER, Trait.INCREASING)
@said("the arctangent of {x}", "{x}的反正切", aliases="arctan arc_tan")
def atan(x: Series) -> Series:
    """The angle, in radians, whose tangent is x."""
    return x.arctan()


@operator(Axis.ELEMENT, Rule.NUMBER)
@said("the sine of {x}", "{x}的正弦")
def sin(x: Series) -> Series:
    """Sine of x radians."""
    return x.sin()


@operator(Axis.ELEMENT, Rule.NUMBER)
@said("the cosine of {x}", "{x}的余弦")
def cos(x: Series) -> Series:
    """Cosine of x radians."""
    return x.cos()


@operator(Axis.ELEMENT, Rule.NUMBER)
@said("the standard normal quantile of {p}", "{p}的标准正态分位数", aliases="probit norm_inv norminv ndtri")
def normal_quantile(p: Array) -> Array:
    """The value below which a standard normal falls with chance p; missing within 1e-16 of 0 or 1, and beyond."""
    return normal_quantiles(p)
