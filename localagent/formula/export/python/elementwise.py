"""Operators on one bar at a time."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from localagent.formula.export.python.frame import Series, finite, like, tied


def divide(x: Series, y: Series) -> Series:
    return finite(x / y)


def power(x: Series, y: Series) -> Series:
    return like(x**y, x, y)


def less(x: Series, y: Series) -> Series:
    return like(tied(x) < tied(y), x, y)


def at_most(x: Series, y: Series) -> Series:
    return 1 - less(y, x)


def greater(x: Series, y: Series) -> Series:
    return less(y, x)


def at_least(x: Series, y: Series) -> Series:
    return 1 - less(x, y)


def equal(x: Series, y: Series) -> Series:
    if isinstance(x, str) or isinstance(y, str):
        return like((x == y).fillna(False), x, y)
    return like(tied(x) == tied(y), x, y)


def unequal(x: Series, y: Series) -> Series:
    return 1 - equal(x, y)


def both(x: Series, y: Series) -> Series:
    return like((x != 0) & (y != 0), x, y)


def either(x: Series, y: Series) -> Series:
    return like((x != 0) | (y != 0), x, y)


def is_zero(x: Series) -> Series:
    return like(x == 0, x)


def log(x: Series) -> Series:
    return finite(np.log(x))


def exp(x: Series) -> Series:
    return finite(np.exp(x))


def clip(x: Series, low: Series, high: Series) -> Series:
    return np.minimum(np.maximum(x, low), high)


def signed_power(x: Series, p: Series) -> Series:
    return np.sign(x) * power(abs(x), p)


def where(c: Series, a: Series, b: Series) -> Series:
    return like(np.where(c != 0, a, b), c)


def fill_null(x: Series, v: Series) -> Series:
    return x.where(pd.notna(x), v)


def floor(x: Series) -> Series:
    return np.rint(x) - (tied(x) < tied(np.rint(x)))


def ceil(x: Series) -> Series:
    return -floor(-x)


def nearest_whole(x: Series) -> Series:
    return np.sign(x) * np.floor(floor(2 * abs(x)) / 2 + 0.5)


def mod(x: Series, y: Series) -> Series:
    ratio = divide(x, y)
    return (x - y * floor(ratio)) * (tied(ratio) != tied(floor(ratio)))


def normal_quantile(p: Series) -> Series:
    return p.where(np.minimum(p, 1 - p) >= 1e-16).map(NormalDist().inv_cdf, na_action="ignore").astype(float)
