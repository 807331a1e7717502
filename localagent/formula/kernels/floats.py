"""The language's rules about single numbers: what is missing, and what is a tie."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]

SPARE_BITS = 53 - 36
"""The low bits that rounding clears. Sorting and searching kernels carry an index in them."""
SPARE = (1 << SPARE_BITS) - 1
MISSING_KEY = np.iinfo(np.int64).max & ~SPARE
NEGLIGIBLE = 2.0**-36
"""What is left of a quantity is rounding error if it is under this share of it."""


def rounded(x: Floats) -> Floats:
    """x to 36 significant bits, so that rounding error breaks no tie."""
    bits = x.view(np.int64) + (1 << SPARE_BITS - 1)
    bits &= ~SPARE
    return bits.view(np.float64)


def floored(x: Floats) -> Floats:
    """The whole number at or below x, taking 28.999999999999996 for the 29 with which it ties."""
    nearest = np.rint(x)
    result: Floats = nearest - (rounded(x) < rounded(nearest))
    return result


def ordered_keys(x: Floats) -> Integers:
    """Integers that order and tie as `rounded(x)` does, with their spare bits clear. Missing values come last."""
    keys = rounded(x).view(np.int64)
    sign = keys >> 63
    keys &= MISSING_KEY
    keys ^= sign
    keys -= sign
    np.copyto(keys, MISSING_KEY, where=np.isnan(x))
    return keys


def finite(x: Floats) -> Floats:
    """x with its infinities made missing."""
    infinite = np.isinf(x)
    return np.where(infinite, np.nan, x) if infinite.any() else x


def missing_with(result: Floats | Mask, *inputs: Floats) -> Floats:
    """A freshly computed result, as floats that are missing wherever one of its inputs is."""
    values = result.astype(np.float64, copy=False)
    for x in inputs:
        if (missing := np.isnan(x)).any():
            np.copyto(values, np.nan, where=missing)
    return values
