"""Operators that look at one bar at a time. Missing values are NaN here, which arithmetic passes on by itself."""

import numpy as np

from localagent.formula.kernels.floats import missing_with, rounded
from localagent.formula.operators.define import Array, Condition, Series, operator, said
from localagent.formula.registry import Axis, Measure, Rule, Trait


@operator(Axis.ELEMENT, Rule.SUM, Trait.SYMMETRIC, Trait.KEEPS_SIGN, symbol="+")
@said("{x} plus {y}", "{x}加{y}")
def add(x: Series, y: Series) -> Series:
    """x plus y."""
    return x + y


@operator(Axis.ELEMENT, Rule.DIFFERENCE, Trait.CONSTANT_ON_EQUALS, symbol="-")
@said("{x} minus {y}", "{x}减{y}")
def subtract(x: Series, y: Series) -> Series:
    """x minus y."""
    return x - y


@operator(Axis.ELEMENT, Rule.PRODUCT, Trait.SYMMETRIC, Trait.KEEPS_SIGN, symbol="*")
@said("{x} times {y}", "{x}乘以{y}")
def multiply(x: Series, y: Series) -> Series:
    """x times y."""
    return x * y


@operator(Axis.ELEMENT, Rule.QUOTIENT, Trait.KEEPS_SIGN, Trait.CONSTANT_ON_EQUALS, symbol="/")
@said("{x} divided by {y}", "{x}除以{y}")
def divide(x: Array, y: Array) -> Array:
    """x over y; missing where y is 0."""
    # Polars multiplies by the reciprocal of a constant, and 49 * (1 / 49) is not 1.
    return x / y


@operator(Axis.ELEMENT, Rule.POWER, symbol="**")
@said("{x} to the power {y}", "{x}的{y}次方")
def power(x: Array, y: Array) -> Array:
    """x to the power y; missing where that is not a real number."""
    return missing_with(x**y, x, y)


@operator(Axis.ELEMENT, Rule.NEGATION, Trait.AFFINE, symbol="neg")
@said("the negative of {x}", "{x}的相反数")
def negate(x: Series) -> Series:
    """Minus x."""
    return -x


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol="<")
@said("{x} is below {y}", "{x}小于{y}")
def less(x: Array, y: Array) -> Array:
    """1 where x is less than y, else 0."""
    return missing_with(rounded(x) < rounded(y), x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol="<=")
@said("{x} is at most {y}", "{x}不大于{y}")
def at_most(x: Array, y: Array) -> Array:
    """1 where x is at most y, else 0."""
    return missing_with(rounded(x) <= rounded(y), x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol=">")
@said("{x} is above {y}", "{x}大于{y}")
def greater(x: Array, y: Array) -> Array:
    """1 where x is greater than y, else 0."""
    return missing_with(rounded(x) > rounded(y), x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS, symbol=">=")
@said("{x} is at least {y}", "{x}不小于{y}")
def at_least(x: Array, y: Array) -> Array:
    """1 where x is at least y, else 0."""
    return missing_with(rounded(x) >= rounded(y), x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.SYMMETRIC, Trait.CONSTANT_ON_EQUALS, symbol="==")
@said("{x} equals {y}", "{x}等于{y}")
def equal(x: Array, y: Array) -> Array:
    """1 where x equals y, else 0."""
    return missing_with(rounded(x) == rounded(y), x, y)


@operator(Axis.ELEMENT, Rule.COMPARISON, Measure.CONDITION, Trait.SYMMETRIC, Trait.CONSTANT_ON_EQUALS, symbol="!=")
@said("{x} differs from {y}", "{x}不等于{y}")
def unequal(x: Array, y: Array) -> Array:
    """1 where x differs from y, else 0."""
    return missing_with(rounded(x) != rounded(y), x, y)


@operator(Axis.ELEMENT, Rule.RATIO, Measure.CONDITION, Trait.SYMMETRIC, symbol="and")
@said("{x} and {y}", "{x}且{y}")
def both(x: Condition, y: Condition) -> Array:
    """1 where x and y are both non-zero, else 0."""
    return missing_with((x != 0) & (y != 0), x, y)


@operator(Axis.ELEMENT, Rule.RATIO, Measure.CONDITION, Trait.SYMMETRIC, symbol="or")
@said("{x} or {y}", "{x}或{y}")
def either(x: Condition, y: Condition) -> Array:
    """1 where x or y is non-zero, else 0."""
    return missing_with((x != 0) | (y != 0), x, y)


@operator(Axis.ELEMENT, Rule.RATIO, Measure.CONDITION, symbol="not")
@said("not {x}", "不满足{x}")
def is_zero(x: Condition) -> Array:
    """1 where x is 0, else 0."""
    return missing_with(x == 0, x)


@operator(Axis.ELEMENT, Rule.SIZE, Trait.IDEMPOTENT, Trait.NEVER_NEGATIVE)
@said("the absolute value of {x}", "{x}的绝对值")
def abs_(x: Series) -> Series:
    """Absolute value of x."""
    return x.abs()


@operator(Axis.ELEMENT, Rule.RATIO, Trait.IDEMPOTENT)
@said("the sign of {x}", "{x}的符号")
def sign(x: Series) -> Series:
    """1 where x is positive, -1 where it is negative, else 0."""
    return x.sign()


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
def sqrt(x: Series) -> Series:
    """Square root of x; missing where x is negative."""
    return x.sqrt()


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


@operator(Axis.ELEMENT, Rule.CHOICE)
@said("{a} if {c}, otherwise {b}", "若{c}则取{a}，否则取{b}", aliases="if iif if_else", runs_on=True)
def where(c: Condition, a: Array, b: Array) -> Array:
    """a where c is non-zero, else b; missing where c or the chosen one is."""
    return missing_with(np.where(c != 0, a, b), c)


@operator(Axis.ELEMENT, Rule.CHOICE)
@said("{x}, or {v} where that is missing", "{x}，缺失时取{v}", aliases="fillna", runs_on=True)
def fill_null(x: Series, v: Series) -> Series:
    """x, or v where x is missing."""
    return x.fill_nan(v)
