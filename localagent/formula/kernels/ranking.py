"""Ranks along the rows of a matrix, from one plain sort of keys that hold both the value and its column."""

import numpy as np

from localagent.errors import InputError
from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import MISSING_KEY, SPARE, Floats, ordered_keys


def rank_rows(matrix: Floats) -> Floats:
    """Average ranks within each row, from 1. NaN stays NaN, and values equal to 36 bits tie."""
    ranks = np.empty(matrix.shape)

    def work(rows: slice) -> None:
        ranks[rows] = rank_block(matrix[rows])

    for_each(work, blocks_of(*matrix.shape))
    return ranks


def rank_block(block: Floats) -> Floats:
    """`rank_rows` for a few rows, on the calling thread."""
    height, width = block.shape
    if width > SPARE + 1:
        raise InputError(f"At most {SPARE + 1:,} stocks can be ranked on one date.")
    keys = ordered_keys(np.ascontiguousarray(block, dtype=np.float64))
    keys |= np.arange(width)
    keys.sort(axis=1)
    cells = keys & SPARE
    keys ^= cells
    cells += np.arange(height)[:, None] * width

    present = keys != MISSING_KEY
    ranks = np.where(present, np.arange(1.0, width + 1), np.nan).ravel()
    tied = np.zeros(block.shape, dtype=bool)
    np.equal(keys[:, 1:], keys[:, :-1], out=tied[:, 1:])
    tied &= present
    repeats = np.flatnonzero(tied)
    if repeats.size:
        starts = np.flatnonzero(np.diff(repeats, prepend=-1) != 1)
        lengths = np.diff(starts, append=repeats.size)
        firsts = repeats[starts] - 1
        ranks[firsts] += lengths / 2
        ranks[repeats] = np.repeat(ranks[firsts], lengths)

    result = np.empty(block.size)
    result[cells.ravel()] = ranks
    return result.reshape(block.shape)
