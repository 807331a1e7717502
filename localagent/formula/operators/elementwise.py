"""Operators that look at one bar at a time. Missing values are NaN here, which arithmetic passes on by itself."""

import numpy as np

from localagent.formula.kernels.floats import missing_with, rounded
from localagent.formula.operators.define import Array, Series, operator
from localagent.formula.registry import Axis


@operator(Axis.ELEMENT, symbol="+")
def add(x: Series, y: Series) -> Series:
    """x plus y."""
    return x + y


@operator(Axis.ELEMENT, symbol="-")
def subtract(x: Series, y: Series) -> Series:
    """x minus y."""
    return x - y


@operator(Axis.ELEMENT, symbol="*")
def multiply(x: Series, y: Series) -> Series:
    """x times y."""
    return x * y


@operator(Axis.ELEMENT, symbol="/")
def divide(x: Array, y: Array) -> Array:
    """x over y; missing where y is 0."""
    # Polars multiplies by the reciprocal of a constant, and 49 * (1 / 49) is not 1.
    return x / y


@operator(Axis.ELEMENT, symbol="**")
def power(x: Array, y: Array) -> Array:
    """x to the power y; missing where that is not a real number."""
    return missing_with(x**y, x, y)


@operator(Axis.ELEMENT, symbol="neg")
def negate(x: Series) -> Series:
    """Minus x."""
    return -x


@operator(Axis.ELEMENT, symbol="<")
def less(x: Array, y: Array) -> Array:
    """1 where x is less than y, else 0."""
    return missing_with(rounded(x) < rounded(y), x, y)


@operator(Axis.ELEMENT, symbol="<=")
def at_most(x: Array, y: Array) -> Array:
    """1 where x is at most y, else 0."""
    return missing_with(rounded(x) <= rounded(y), x, y)


@operator(Axis.ELEMENT, symbol=">")
def greater(x: Array, y: Array) -> Array:
    """1 where x is greater than y, else 0."""
    return missing_with(rounded(x) > rounded(y), x, y)


@operator(Axis.ELEMENT, symbol=">=")
def at_least(x: Array, y: Array) -> Array:
    """1 where x is at least y, else 0."""
    return missing_with(rounded(x) >= rounded(y), x, y)


@operator(Axis.ELEMENT, symbol="==")
def equal(x: Array, y: Array) -> Array:
    """1 where x equals y, else 0."""
    return missing_with(rounded(x) == rounded(y), x, y)


@operator(Axis.ELEMENT, symbol="!=")
def unequal(x: Array, y: Array) -> Array:
    """1 where x differs from y, else 0."""
    return missing_with(rounded(x) != rounded(y), x, y)


@operator(Axis.ELEMENT, symbol="and")
def both(x: Array, y: Array) -> Array:
    """1 where x and y are both non-zero, else 0."""
    return missing_with((x != 0) & (y != 0), x, y)


@operator(Axis.ELEMENT, symbol="or")
def either(x: Array, y: Array) -> Array:
    """1 where x or y is non-zero, else 0."""
    return missing_with((x != 0) | (y != 0), x, y)


@operator(Axis.ELEMENT, symbol="not")
def is_zero(x: Array) -> Array:
    """1 where x is 0, else 0."""
    return missing_with(x == 0, x)


@operator(Axis.ELEMENT)
def abs_(x: Series) -> Series:
    """Absolute value of x."""
    return x.abs()


@operator(Axis.ELEMENT)
def sign(x: Series) -> Series:
    """1 where x is positive, -1 where it is negative, else 0."""
    return x.sign()


@operator(Axis.ELEMENT)
def log(x: Series) -> Series:
    """Natural logarithm of x; missing unless x is positive."""
    return x.log()


@operator(Axis.ELEMENT)
def exp(x: Series) -> Series:
    """e to the power x."""
    return x.exp()


@operator(Axis.ELEMENT)
def sqrt(x: Series) -> Series:
    """Square root of x; missing where x is negative."""
    return x.sqrt()


@operator(Axis.ELEMENT)
def tanh(x: Series) -> Series:
    """Hyperbolic tangent of x."""
    return x.tanh()


@operator(Axis.ELEMENT)
def max_(x: Array, y: Array) -> Array:
    """The larger of x and y on each bar (over a window, use ts_max)."""
    return np.maximum(x, y)


@operator(Axis.ELEMENT)
def min_(x: Array, y: Array) -> Array:
    """The smaller of x and y on each bar (over a window, use ts_min)."""
    return np.minimum(x, y)


@operator(Axis.ELEMENT)
def clip(x: Array, low: Array, high: Array) -> Array:
    """x, raised to at least low and then capped at high."""
    return np.minimum(np.maximum(x, low), high)


@operator(Axis.ELEMENT)
def signed_power(x: Array, p: Array) -> Array:
    """sign(x) * abs(x) ** p."""
    return np.sign(x) * power(np.abs(x), p)


@operator(Axis.ELEMENT)
def where(c: Array, a: Array, b: Array) -> Array:
    """a where c is non-zero, else b; missing where c or the chosen one is."""
    return missing_with(np.where(c != 0, a, b), c)


@operator(Axis.ELEMENT)
def fill_null(x: Series, v: Series) -> Series:
    """x, or v where x is missing."""
    return x.fill_nan(v)
