"""Ranks along the rows of one block, as whole numbers: twice the average rank, less its mean.

Sums of their products are exact in any order.
"""

import numpy as np
from numpy.typing import NDArray

from localagent.errors import InputError
from localagent.formula.kernels.floats import MISSING_KEY, SPARE, SPARE_BITS, Floats, Mask, ordered_keys

Ranks = NDArray[np.int32]

_PLACES = np.arange(SPARE + 1)
_DOUBLED_PLACES = 2 * _PLACES.astype(np.int32)


def average_ranks(x: Floats) -> Floats:
    """The usual ranks, from 1. NaN stays NaN."""
    missing = np.isnan(x)
    valid = ~missing
    ranks: Floats = (centred_ranks(x, valid) + (count_rows(valid)[:, None] + 1)) * 0.5
    np.copyto(ranks, np.nan, where=missing)
    return ranks


def centred_ranks(values: Floats, valid: Mask) -> Ranks:
    """Rank each row among its valid cells; the others get 0. Values equal to 36 bits tie."""
    if values.size > SPARE + 1:
        raise InputError(f"At most {SPARE + 1:,} stocks can be ranked on one date.")
    keys = ordered_keys(np.ascontiguousarray(values), ~valid)
    # Each cell's address rides in the bits that rounding freed, since a sort is several times faster than an argsort.
    keys |= _PLACES[: keys.size].reshape(keys.shape)
    keys.sort(axis=1)
    bits = keys.reshape(-1)
    cells = bits & SPARE
    bits >>= SPARE_BITS

    doubled = _DOUBLED_PLACES[: bits.size].copy()
    follows_tie = np.zeros(bits.size + 1, np.bool_)
    np.equal(bits[1:], bits[:-1], out=follows_tie[1:-1])
    follows_tie[:: values.shape[1]] = False
    follows_tie[:-1] &= bits != MISSING_KEY >> SPARE_BITS
    first, last = np.flatnonzero(follows_tie[1:] != follows_tie[:-1]).reshape(-1, 2).T
    doubled[follows_tie[1:] | follows_tie[:-1]] = np.repeat(first + last, last - first + 1)

    ranks = np.empty(values.shape, np.int32)
    ranks.reshape(-1)[cells] = doubled
    ranks -= _centres(count_rows(valid), values.shape[1])
    ranks *= valid
    return ranks


def ranks_within(ranks: Ranks, among: Mask, kept: Mask) -> Ranks:
    """Narrow a stack of `centred_ranks` from the cells `among` to those `kept`, without sorting them again.

    A value drops by 2 for each removed value below it, and by 1 for each that it tied with.
    """
    removed = np.flatnonzero(among ^ kept)
    if not len(removed):
        return ranks
    before, after = count_rows(among), count_rows(kept)
    centres = _centres(before, kept.shape[1])
    lost = before - after
    recentre = (2 * lost.cumsum(dtype=np.int32) - lost)[:, None]
    drops = np.arange(2 * len(removed) + 1, dtype=np.int32)

    narrowed = np.empty_like(ranks)
    for old, new in zip(ranks, narrowed, strict=True):
        places = (old + centres) >> 1
        gone = places.take(removed)
        steps = np.concatenate([[0], gone, gone + 1, [kept.size]], dtype=np.int32)
        steps.sort()
        np.subtract(old, np.repeat(drops, np.diff(steps)).take(places, mode="wrap"), out=new)
    narrowed += recentre
    narrowed *= kept
    return narrowed


def count_rows(mask: Mask) -> NDArray[np.int32]:
    """`mask.sum(axis=1)`, several times faster."""
    counts: NDArray[np.int32] = np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int32)
    return counts


def _centres(counts: Ranks, width: int) -> Ranks:
    """Twice the flat position of the middle of each row's valid cells, once sorted."""
    return (2 * width * np.arange(len(counts), dtype=np.int32) + counts - 1)[:, None]
