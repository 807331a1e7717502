"""Two ways to sort the rows of a block of keys. They give the same result, so the faster one here is used.

numpy's quicksort is usually the faster. With AVX-512 on an AMD Zen 4 each of its partitions is slow, and it loses to a
radix pass, by more the wider the row.
"""

from collections.abc import Callable
from functools import cache
from time import thread_time

import numpy as np

from localagent.formula.kernels.blocks import BLOCK_SIZE
from localagent.formula.kernels.floats import Floats, Integers, Mask, ordered_keys

Sort = Callable[[Integers, Floats, Mask], Integers]
"""Takes the keys, the values that they order, and which of those are valid. The keys of the rest are the largest."""

NARROW = 1024
SAMPLED = 64
LAST_BUCKET = np.iinfo(np.uint16).max


def quicksort(keys: Integers, values: Floats, valid: Mask) -> Integers:
    return np.sort(keys, axis=1)


def radix_sort(keys: Integers, values: Floats, valid: Mask) -> Integers:
    """Nearly orders each row by 16-bit buckets, in linear time, and leaves the little that remains to timsort."""
    height, width = keys.shape
    sampled = np.s_[:, :: max(1, width // SAMPLED)]
    sample = np.sort(np.where(valid[sampled], values[sampled], np.nan), axis=1)
    count = valid[sampled].sum(axis=1, keepdims=True)
    low, middle, high = (np.take_along_axis(sample, count * eighths // 8, axis=1) for eighths in (1, 4, 7))
    with np.errstate(all="ignore"):
        # Squashed into -1..1, so that outliers do not crowd the rest into a few buckets. Only speed depends on this.
        places = values - middle
        places /= np.abs(places) + ((high - low) / 2 + np.finfo(np.float64).tiny)
        places += 1
        places *= LAST_BUCKET // 2
        buckets = places.astype(np.uint16)
    np.copyto(buckets, LAST_BUCKET, where=~valid)
    order = buckets.argsort(axis=1, kind="stable")
    order += np.arange(height)[:, None] * width
    ordered: Integers = keys.take(order, mode="wrap")
    ordered.sort(axis=1, kind="stable")
    return ordered


def fastest_sort(width: int) -> Sort:
    return quicksort if width < NARROW else _race(1 << width.bit_length() - 1)


@cache
def _race(width: int) -> Sort:
    """Takes about ten milliseconds."""
    values = np.random.default_rng(0).normal(size=(max(1, BLOCK_SIZE // width), width))
    block = ordered_keys(values), values, np.ones(values.shape, np.bool_)
    return min((quicksort, radix_sort), key=lambda sort: min(_seconds(sort, *block) for _ in range(3)))


def _seconds(sort: Sort, keys: Integers, values: Floats, valid: Mask) -> float:
    start = thread_time()
    sort(keys, values, valid)
    return thread_time() - start
