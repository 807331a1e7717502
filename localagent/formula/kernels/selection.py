"""The highest k of every run of d values."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from localagent.formula.kernels.blocks import blocks_of
from localagent.formula.kernels.floats import SPARE, Floats, Integers, ordered_keys
from localagent.formula.kernels.windows import State, fold, has_missing

MAX_SORTED_WINDOW = 64


def mean_where_highest(x: Floats, by: Floats, d: int, k: int) -> Floats:
    """Mean of x on the k bars of each window on which `by` is highest. The newest of tied bars come first."""
    keys, missing = ordered_keys(by), has_missing(x, d) | has_missing(by, d)
    means = np.empty(len(missing))
    highest, width = (_by_merging, k) if k * k <= 2 * d else (_by_sorting, d)
    for part in blocks_of(len(means), width):
        span = slice(part.start, part.stop + d - 1)
        best = highest(keys[span] | np.arange(span.stop - span.start), d, k)
        picked = x[span].take(best & SPARE)
        means[part] = picked[0] + (picked - picked[0]).cumsum(axis=0)[-1] / k  # `sum` would group by the shape.
    np.copyto(means, np.nan, where=missing)
    return means


def _by_merging(keys: Integers, d: int, k: int) -> Integers:
    """A window keeps its best k in ascending order, and two windows join in a bitonic merge."""

    def join(old: State, new: State, *_: int) -> State:
        size = min(k, len(old) + len(new))
        falling, rising = [*old[::-1], *[None] * (size - len(old))], [*[None] * (size - len(new)), *new]
        best: list[Any] = [
            a if b is None else b if a is None else np.maximum(a, b) for a, b in zip(falling, rising, strict=True)
        ]
        for gap in (1 << level for level in reversed(range((size - 1).bit_length()))):
            for i in (i for i in range(size - gap) if not i & gap):
                best[i], best[i + gap] = np.minimum(best[i], best[i + gap]), np.maximum(best[i], best[i + gap])
        return tuple(best)

    return np.array(fold((keys,), d, join))


def _by_sorting(keys: Integers, d: int, k: int) -> Integers:
    windows = sliding_window_view(keys, d).copy()
    if d > MAX_SORTED_WINDOW:
        windows.partition(d - k, axis=1)
        windows = windows[:, -k:]
    windows.sort(axis=1)
    return windows[:, -k:].T
