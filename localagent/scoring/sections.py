"""Daily cross-sections of the forward return and the styles, ranked once for all the factors scored against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Mask
from localagent.scoring.ranks import Matrix, Ranks, centred_ranks, ranks_within

NOTHING_LEFT = 1e-11
"""A residual with less than this share of the variance is rounding error."""


@dataclass(frozen=True)
class Block:
    """A run of dates small enough to stay in the processor's cache."""

    rows: NDArray[np.int32]
    complete: Mask
    ranks: Ranks


class Sections:
    def __init__(self, rows: NDArray[np.int32], variables: Sequence[Matrix], min_stocks: int) -> None:
        """`rows` holds the panel's row, or -1, for each date and stock; `variables` have the same shape."""
        self._shape = (len(rows), len(variables) + 1, len(variables) + 1)
        self._min_stocks = min_stocks
        self._runs = blocks_of(*rows.shape)
        self._blocks: dict[int, Block] = {}

        def prepare(dates: slice) -> None:
            complete = rows[dates] >= 0
            for variable in variables:
                complete &= ~np.isnan(variable[dates])
            (stocks,) = np.nonzero(complete.any(axis=0))
            if len(stocks) < min_stocks:
                return
            complete = complete.take(stocks, axis=1)
            ranks = np.stack([centred_ranks(variable[dates].take(stocks, axis=1), complete) for variable in variables])
            self._blocks[dates.start] = Block(rows[dates].take(stocks, axis=1), complete, ranks)

        for_each(prepare, self._runs)

    def moments(self, column: Matrix) -> Matrix:
        """For each date, the sums of products of the centred ranks of the factor (first) and the variables.

        Ranks are among the stocks that have every value. A date with too few has zeros.
        """
        moments = np.zeros(self._shape)

        def measure(dates: slice) -> None:
            block = self._blocks[dates.start]
            factor = column.take(block.rows)
            valid = block.complete & ~np.isnan(factor)
            ranks = np.empty((self._shape[1], *factor.shape))
            ranks[0] = centred_ranks(factor, valid)
            ranks[1:] = ranks_within(block.ranks, block.complete, valid)
            enough = np.count_nonzero(valid, axis=1) >= self._min_stocks
            for i, variable in enumerate(ranks):
                products = np.vecdot(variable, ranks[i:]).T * enough[:, None]
                moments[dates, i, i:] = moments[dates, i:, i] = products

        for_each(measure, [dates for dates in self._runs if dates.start in self._blocks])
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


def rank_dates(values: Matrix, valid: Mask) -> Ranks:
    """`centred_ranks` for a matrix of any size."""
    ranks = np.empty(valid.shape, np.int32)

    def rank(dates: slice) -> None:
        ranks[dates] = centred_ranks(values[dates], valid[dates])

    for_each(rank, blocks_of(*valid.shape))
    return ranks
