"""Daily cross-sections of the forward return and the styles, ranked once for all the factors scored against them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.errors import InputError
from localagent.scoring.ranks import MAX_CELLS, Mask, Matrix, Ranks, centred_ranks, ranks_within

BLOCK_CELLS = 1 << 16
NOTHING_LEFT = 1e-11
"""A residual with less than this share of the variance is rounding error."""

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Block:
    """A run of dates small enough to stay in the processor's cache."""

    dates: slice
    rows: NDArray[np.int32]
    complete: Mask
    ranks: Ranks


class Sections:
    def __init__(self, rows: NDArray[np.int32], variables: Sequence[Matrix], min_stocks: int) -> None:
        """`rows` holds the panel's row, or -1, for each date and stock; `variables` have the same shape."""
        self._shape = (len(rows), len(variables) + 1, len(variables) + 1)
        self._min_stocks = min_stocks
        if rows.shape[1] > MAX_CELLS:
            raise InputError(f"cannot score more than {MAX_CELLS:,} stocks")

        def prepare(dates: slice) -> Block | None:
            complete = rows[dates] >= 0
            for variable in variables:
                complete &= ~np.isnan(variable[dates])
            (stocks,) = np.nonzero(complete.any(axis=0))
            if len(stocks) < min_stocks:
                return None
            complete = complete.take(stocks, axis=1)
            ranks = np.stack([centred_ranks(variable[dates].take(stocks, axis=1), complete) for variable in variables])
            return Block(dates, rows[dates].take(stocks, axis=1), complete, ranks)

        step = max(BLOCK_CELLS // max(rows.shape[1], 1), 1)
        runs = [slice(start, start + step) for start in range(0, len(rows), step)]
        self._blocks = [block for block in in_threads(prepare, runs) if block is not None]

    def moments(self, column: Matrix) -> Matrix:
        """For each date, the sums of products of the centred ranks of the factor (first) and the variables.

        Ranks are among the stocks that have every value. A date with too few has zeros.
        """
        moments = np.zeros(self._shape)

        def measure(block: Block) -> None:
            factor = column.take(block.rows)
            valid = block.complete & ~np.isnan(factor)
            ranks = np.empty((self._shape[1], *factor.shape))
            ranks[0] = centred_ranks(factor, valid)
            ranks[1:] = ranks_within(block.ranks, block.complete, valid)
            enough = np.count_nonzero(valid, axis=1) >= self._min_stocks
            for i, variable in enumerate(ranks):
                products = np.vecdot(variable, ranks[i:]).T * enough[:, None]
                moments[block.dates, i, i:] = moments[block.dates, i:, i] = products

        in_threads(measure, self._blocks)
        return moments


def partial_correlation(moments: Matrix) -> Matrix:
    """Each date's correlation of the first two variables, once the rest are regressed out of both."""
    floor = NOTHING_LEFT * np.diagonal(moments, axis1=1, axis2=2)
    with np.errstate(all="ignore"):
        for last in range(moments.shape[1] - 1, 1, -1):
            pivot, cross = moments[:, last, last], moments[:, last, :last]
            slopes = np.where((pivot > floor[:, last])[:, None], cross / pivot[:, None], 0)
            moments = moments[:, :last, :last] - slopes[:, :, None] * cross[:, None, :]
        correlation = moments[:, 0, 1] / np.sqrt(moments[:, 0, 0] * moments[:, 1, 1])
    left = (moments[:, 0, 0] > floor[:, 0]) & (moments[:, 1, 1] > floor[:, 1])
    return np.where(left, correlation.clip(-1, 1), np.nan)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(pl.thread_pool_size(), 4)) as pool:
        return list(pool.map(work, items))
