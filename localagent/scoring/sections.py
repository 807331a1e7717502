"""Daily cross-sections of the forward return and the styles, ranked once for all the factors scored against them."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Mask, rounded
from localagent.formula.kernels.ranking import Ranks, centred_ranks, count_rows, ranks_within

SmallRanks = NDArray[np.signedinteger]

NARROWED_BYTES = 128 << 20
LONGEST_UNTHREADED_DOT = 10_000
NOTHING_LEFT = 1e-11
"""A residual with less than this share of the variance is rounding error."""


class Block:
    """A run of dates small enough to stay in the processor's cache."""

    def __init__(
        self, rows: NDArray[np.int32], variables: Sequence[Floats], complete: Mask, min_stocks: int, remembered: int
    ) -> None:
        self._min_stocks = min_stocks
        listed = (rows >= 0).any(axis=0)
        self._stocks = None if listed.all() else np.flatnonzero(listed)
        self._rows, self._complete = self._of_listed(rows), self._of_listed(complete)
        ranks = np.stack([centred_ranks(self._of_listed(variable), self._complete) for variable in variables])
        self._whole = _with_products(ranks)
        # Factors that look equally far back lack the same cells, so a search asks for the same few again and again.
        self._narrowed = lru_cache(remembered)(partial(_narrow, self._whole[0], self._complete))

    def measure(self, column: Floats, moments: Floats) -> None:
        self._rank(column.take(self._rows, mode="wrap"), moments)

    def measure_nested(self, values: Floats, moments: Floats, inner: "Block | None", inner_moments: Floats) -> None:
        """Also measures a block that has these variables and more, without sorting the values again."""
        if (ranked := self._rank(self._of_listed(values), moments)) and inner:
            ranks, valid = ranked
            kept = valid & inner._complete
            inner._add(narrowed(ranks[None], valid, kept)[0], kept, inner_moments)

    def _rank(self, values: Floats, moments: Floats) -> tuple[Ranks, Mask] | None:
        valid = self._complete & ~np.isnan(values)
        if count_rows(valid).max() < self._min_stocks:
            return None
        ranks = centred_ranks(values, valid)
        self._add(ranks, valid, moments)
        return ranks, valid

    def _of_listed(self, matrix: NDArray[Any]) -> NDArray[Any]:
        return matrix if self._stocks is None else matrix.take(self._stocks, axis=1)

    def _add(self, ranks: Ranks, valid: Mask, moments: Floats) -> None:
        factor, counts = ranks.astype(np.float64), count_rows(valid)
        # A date on which the factor has nothing, as in its warm-up, is skipped, so its ranks need no narrowing.
        kept = valid | (self._complete & (counts == 0)[:, None])
        whole = np.array_equal(kept, self._complete)
        variables, moments[:, 1:, 1:] = self._whole if whole else self._narrowed(np.packbits(kept).tobytes())
        moments[:, 0, 0] = _dot(factor, factor)
        for place, variable in enumerate(variables, start=1):
            moments[:, 0, place] = moments[:, place, 0] = _dot(factor, variable)
        moments[counts < self._min_stocks] = 0


def _narrow(ranks: SmallRanks, complete: Mask, packed: bytes) -> tuple[SmallRanks, Floats]:
    """The variables' ranks among the cells that a factor has."""
    valid = np.unpackbits(np.frombuffer(packed, np.uint8), count=complete.size).view(np.bool_).reshape(complete.shape)
    return _with_products(ranks_within(ranks.astype(np.int32), complete, valid))


def narrowed(ranks: Ranks, among: Mask, kept: Mask) -> Ranks:
    """`ranks_within`, except on dates that keep nothing: those are skipped anyway."""
    return ranks_within(ranks, among, kept | (among & ~kept.any(axis=1, keepdims=True)))


def _with_products(ranks: Ranks) -> tuple[SmallRanks, Floats]:
    """A stack of ranks in as few bytes as hold them, and each date's sums of their products."""
    return ranks.astype(np.min_scalar_type(-ranks.shape[2])), _products(ranks.astype(np.float64))


def _products(variables: Floats) -> Floats:
    products = np.empty((variables.shape[1], len(variables), len(variables)))
    for first, second in combinations_with_replacement(range(len(variables)), 2):
        products[:, first, second] = products[:, second, first] = _dot(variables[first], variables[second])
    return products


def rank_moments(ranks: Ranks, valid: Mask, min_stocks: int) -> Floats:
    """Each date's sums of products of a stack of centred ranks; zeros for a date with too few stocks."""
    return _products(ranks.astype(np.float64)) * (count_rows(valid) >= min_stocks)[:, None, None]


def pearson_moments(x: Floats, y: Floats, valid: Mask, min_stocks: int) -> Floats:
    """The same for two variables' own values, about their means; zeros too where one does not vary."""
    pair, count = np.empty((2, *valid.shape)), count_rows(valid)
    # From one of the date's own values, so that a huge mean does not spoil the squares.
    origins = np.array([values[np.arange(len(valid)), valid.argmax(axis=1)] for values in (x, y)])
    for offsets, values, origin in zip(pair, (x, y), origins, strict=True):
        np.subtract(values, origin[:, None], out=offsets)
    pair.reshape(2, -1)[:, np.flatnonzero(~valid)] = 0
    low, high = pair.min(axis=2), pair.max(axis=2)
    size = np.maximum(high, -low)
    extreme = (size > 1e50) | (size < 1e-50)
    pair[extreme] /= size[extreme][:, None]
    sums = pair.sum(axis=2).T
    products = np.einsum("ids,jds->dij", pair, pair) - sums[:, :, None] * sums[:, None] / count[:, None, None]
    scored = (count >= min_stocks) & (rounded(origins + low) < rounded(origins + high)).all(axis=0)
    return np.where(scored[:, None, None], products, 0)


def _dot(x: Floats, y: Floats | SmallRanks) -> Floats:
    """BLAS is the faster, until it starts threads of its own. Those compete with ours, and triple a score's cost."""
    sums: Floats = np.vecdot(x, y) if x.shape[-1] <= LONGEST_UNTHREADED_DOT else np.einsum("...s,...s->...", x, y)
    return sums


class Sections:
    def __init__(self, rows: NDArray[np.int32], variables: Sequence[Floats], min_stocks: int) -> None:
        """`rows` holds the panel's row, or -1, for each date and stock; `variables` have the same shape."""
        self.shape = (len(rows), len(variables) + 1, len(variables) + 1)
        self._runs = blocks_of(*rows.shape)
        self.blocks: dict[int, Block] = {}
        """By their first date, for the runs of dates that can be scored."""
        remembered = min(NARROWED_BYTES // (2 * len(variables) * rows.size), 32)

        def prepare(dates: slice) -> None:
            complete = rows[dates] >= 0
            for variable in variables:
                complete &= ~np.isnan(variable[dates])
            if count_rows(complete).max() >= min_stocks:
                self.blocks[dates.start] = Block(
                    rows[dates], [v[dates] for v in variables], complete, min_stocks, remembered
                )

        for_each(prepare, self._runs)

    def moments(self, column: Floats) -> Floats:
        """For each date, the sums of products of the centred ranks of the factor (first) and the variables.

        Ranks are among the stocks that have every value. A date with too few has zeros.
        """
        moments = np.zeros(self.shape)

        def measure(dates: slice) -> None:
            if block := self.blocks.get(dates.start):
                block.measure(column, moments[dates])

        for_each(measure, self._runs)
        return moments


def partial_correlation(moments: Floats) -> Floats:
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


def rank_dates(values: Floats, valid: Mask) -> Ranks:
    """`centred_ranks` for a matrix of any size."""
    ranks = np.empty(valid.shape, np.int32)

    def rank(dates: slice) -> None:
        ranks[dates] = centred_ranks(values[dates], valid[dates])

    for_each(rank, blocks_of(*valid.shape))
    return ranks
