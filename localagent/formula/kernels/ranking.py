"""Ranks along the rows of a matrix, from one plain sort of keys that hold both the value and its column."""

import numpy as np

from localagent.errors import InputError
from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import SPARE, Floats, missing_with, ordered_keys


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
    if not block.size:
        return np.empty(block.shape)
    block = np.ascontiguousarray(block, dtype=np.float64)
    row_starts = np.arange(height)[:, None] * width
    keys = ordered_keys(block)
    keys |= np.arange(width)
    keys.sort(axis=1)
    cells = keys & SPARE
    keys ^= cells
    cells += row_starts

    # Each run of equal keys gets the middle of the places that it takes.
    keys = keys.ravel()
    starts_run = np.ones(block.size + 1, dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=starts_run[1:-1])
    starts_run[::width] = True
    bounds = np.flatnonzero(starts_run)
    starts_run[0] = False
    doubled = np.empty(block.shape, dtype=np.int64)
    doubled.ravel()[cells.ravel()] = (bounds[:-1] + bounds[1:]).take(starts_run[:-1].cumsum(), mode="clip")
    doubled -= 2 * row_starts - 1
    return missing_with(np.multiply(doubled, 0.5, dtype=np.float64), block)
