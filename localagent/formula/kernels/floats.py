"""The language's rules about single numbers: what is missing, and what is a tie."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]
Truths = Floats | Mask
"""Booleans can be used where nothing is missing."""

SPARE_BITS = 53 - 36
"""The low bits that rounding clears. Sorting and searching kernels carry an index in them."""
SPARE = (1 << SPARE_BITS) - 1
_MIRRORED: dict[np.ufunc, np.ufunc] = {np.less: np.greater, np.less_equal: np.greater_equal}
_MIRRORED |= {mirror: each for each, mirror in _MIRRORED.items()}
_TIED = np.array([-(SPARE + 1) // 2, SPARE // 2])
MISSING_KEY = np.iinfo(np.int64).max & ~SPARE
NEGLIGIBLE = 2.0**-36
"""What is left of a quantity is rounding error if it is under this share of it."""


def aligned(shape: tuple[int, ...]) -> Floats:
    """An empty array that starts on a cache line. numpy's own do not, and writing to them takes twice as long."""
    size = math.prod(shape)
    spare = np.empty(size + 7)
    start = -addressof(c_char.from_buffer(spare.data)) // 8 % 8
    return spare[start : start + size].reshape(shape)


def combined(operation: np.ufunc, x: Floats, y: Floats | float) -> Floats:
    """`operation(x, y)`, into aligned memory."""
    result: Floats = operation(x, y, out=aligned(x.shape if len(x) > 1 else np.shape(y) or x.shape))
    return result


def rounded(x: Floats) -> Floats:
    """x to 36 significant bits, so that rounding error breaks no tie."""
    bits = np.add(x.view(np.int64), 1 << SPARE_BITS - 1, out=aligned(x.shape).view(np.int64))
    bits &= ~SPARE
    result: Floats = bits.view(np.float64)
    return result


def compared(comparison: np.ufunc, x: Floats, y: Floats) -> Truths:
    """The comparison of the rounded values."""
    if len(x) == 1 < len(y):
        return compared(_MIRRORED.get(comparison, comparison), y, x)
    if len(x) > 1 == len(y) and 1e-300 < abs(y[0]) < 1e300:
        # Against a constant, the ends of the values that tie with it do as well as rounding every x.
        low, high = sorted((rounded(y).view(np.int64) + _TIED).view(np.float64))
        if comparison in _MIRRORED:
            return truths(comparison(x, low if comparison in (np.less, np.greater_equal) else high), x)
        return truths(comparison(x >= low, x <= high), x)
    return truths(comparison(rounded(x), rounded(y)), x, y)


def truths(result: Mask, *inputs: Truths) -> Truths:
    """A condition that is missing wherever one of its inputs is."""
    gaps = [x for x in inputs if x.dtype != np.bool_ and np.isnan(x.min())]
    return missing_with(result, *gaps) if gaps else result


def is_true(c: Truths) -> Mask:
    return c.view(np.bool_) if c.dtype == np.bool_ else c != 0


def chosen(mask: Mask, a: Floats, b: Floats) -> Floats:
    """`np.where` without its branch, which costs four times as much on a mask that is hard to predict."""
    a_bits, b_bits = a.view(np.int64), b.view(np.int64)
    bits = aligned(np.broadcast(mask, a, b).shape).view(np.int64)
    np.multiply(np.subtract(a_bits, b_bits, out=None if len(a) == len(b) == 1 else bits), mask, out=bits)
    bits += b_bits
    return bits.view(np.float64)


def floored(x: Floats) -> Floats:
    """The whole number at or below x, taking 28.999999999999996 for the 29 with which it ties."""
    nearest = np.rint(x)
    result: Floats = nearest - (rounded(x) < rounded(nearest))
    return result


def ordered_keys(x: Floats, missing: Mask | None = None) -> Integers:
    """Integers that order and tie as `rounded(x)` does, with their spare bits clear. Missing values come last."""
    keys = rounded(x).view(np.int64)
    sign = np.right_shift(keys, 63, out=aligned(x.shape).view(np.int64))
    keys &= MISSING_KEY
    keys ^= sign
    keys -= sign
    np.put(keys, np.flatnonzero(np.isnan(x) if missing is None else missing), MISSING_KEY)
    return keys


def floats(x: NDArray[Any]) -> Floats:
    return x.astype(np.float64, copy=False)


def finite(x: Floats) -> Floats:
    """x with its infinities made missing."""
    infinite = np.isinf(x)
    return np.where(infinite, np.nan, x) if infinite.any() else x


def missing_with(result: Floats | Mask, *inputs: Truths) -> Floats:
    """A freshly computed result, as floats that are missing wherever one of its inputs is."""
    values = result.astype(np.float64, copy=False)
    for x in inputs:
        if x.dtype != np.bool_ and (missing := np.isnan(x)).any():
            np.copyto(values, np.nan, where=missing)
    return values
