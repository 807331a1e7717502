"""Statistics of every run of d consecutive values; n values give n - d + 1 results.

A window is built by joining shorter ones, in about log2(d) passes. Unlike a running total, its result depends on its
own values alone: a spike or another stock leaves no rounding error behind, and equal windows give equal bits.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from localagent.formula.kernels.blocks import blocks_of
from localagent.formula.kernels.floats import SPARE, Floats, Mask, combined, missing_with, ordered_keys, rounded

State = tuple[Any, ...]
"""Arrays with one item for each window. A plain number stands for the same value in all of them."""
Join = Callable[[State, State, int, int], State]
"""The state of an older and a newer window side by side, given their states and their lengths."""
Scalar = TypeVar("Scalar", bound=np.generic)

# Counting costs a pass for each lag; past this many, polars' sorted window is faster.
MAX_COUNTED_LAGS = 600
LAGS_COUNTED_IN_A_BYTE = 127
# Up to this many lags, one pass for each beats a reduction along every short window.
MAX_SUMMED_LAGS = 64


def fold(single: State, d: int, join: Join) -> State:
    """The state of windows of d values, from that of single values."""

    def cut(state: State, part: slice) -> State:
        return tuple(item[part] if isinstance(item, np.ndarray) else item for item in state)

    state, length = single, 1
    for digit in f"{d:b}"[1:]:
        state = join(cut(state, slice(-length)), cut(state, slice(length, None)), length, length)
        length *= 2
        if digit == "1":
            state = join(cut(state, slice(-1)), cut(single, slice(length, None)), length, 1)
            length += 1
    return state


def reduce(operation: np.ufunc, x: Floats, d: int) -> Floats:
    """Each window combined with an associative operation."""
    result: Floats = fold((x,), d, lambda old, new, *_: (combined(operation, old[0], new[0]),))[0]
    return result


def overlap(operation: np.ufunc, x: NDArray[Scalar], d: int) -> NDArray[Scalar]:
    """`reduce` in fewer passes, for an operation such as maximum that may see a value twice."""
    length = 1
    while length < d:
        step = min(length, d - length)
        x = operation(x[:-step], x[step:])
        length += step
    return x


def is_flat(x: Floats, d: int) -> Mask:
    """Whether a window is full and all its values tie."""
    if d == 1:
        return ~np.isnan(x)
    x = rounded(x)
    return overlap(np.logical_and, x[1:] == x[:-1], d - 1)


def has_missing(x: Floats, d: int) -> Mask:
    return overlap(np.logical_or, np.isnan(x), d)


def exact_where_flat(average: Floats, x: Floats, d: int) -> Floats:
    """An average of equal values is that value, to the last bit."""
    np.copyto(average, x[d - 1 :], where=is_flat(x, d))
    return average


def mean(x: Floats, d: int) -> Floats:
    return exact_where_flat(reduce(np.add, x, d) / d, x, d)


def weighted_mean(x: Floats, d: int) -> Floats:
    def join(old: State, new: State, old_length: int, _: int) -> State:
        weighted = combined(np.multiply, new[0], old_length)
        weighted += old[1]
        weighted += new[1]
        return combined(np.add, old[0], new[0]), weighted

    return exact_where_flat(fold((x, x), d, join)[1] / (d * (d + 1) / 2), x, d)


def bars_since_maximum(x: Floats, d: int) -> Floats:
    """The spare bits count down with age, so the newest of tied values has the largest key."""
    keys = ordered_keys(x) | SPARE
    (best,) = fold((keys,), d, lambda old, new, _, age: (np.maximum(old[0] - age, new[0]),))
    return np.where(has_missing(x, d), np.nan, ~best & SPARE)


def rank_of_newest(x: Floats, d: int) -> Floats:
    """The newest value's average rank in its window, from 1."""
    x = rounded(x)
    if d > MAX_COUNTED_LAGS:
        return pl.Series(x, nan_to_null=True).rolling_rank(d).to_numpy()[d - 1 :]
    lagged = sliding_window_view(x, len(x) - d + 1)
    earlier, newest = lagged[:-1], lagged[-1]
    ranks = np.ones(len(newest))
    for start in range(0, d - 1, LAGS_COUNTED_IN_A_BYTE):
        lags = earlier[start : start + LAGS_COUNTED_IN_A_BYTE]
        halves = np.add.reduce((lags < newest).view(np.uint8), axis=0, dtype=np.uint8)
        halves += np.add.reduce((lags <= newest).view(np.uint8), axis=0, dtype=np.uint8)
        ranks += halves * 0.5
    np.copyto(ranks, np.nan, where=has_missing(x, d))
    return ranks


def mean_distance(x: Floats, d: int, lead: Floats) -> Floats:
    """Mean absolute distance from the window's mean, which lies `lead` below its newest value."""
    windows = sliding_window_view(x, d)
    newest, total = x[d - 1 :], np.zeros(len(windows))
    if d <= MAX_SUMMED_LAGS:
        for lagged in windows.T:
            total += np.abs(lagged - newest + lead)
    else:
        full = np.flatnonzero(~np.isnan(lead))
        for part in blocks_of(len(full), d):
            chosen = full[part]
            total[chosen] = np.abs(windows[chosen] - newest[chosen, None] + lead[chosen, None]).sum(axis=1)
    return missing_with(total / d, lead)
