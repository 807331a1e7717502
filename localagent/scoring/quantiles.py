"""Each date's stocks in groups from the lowest factor values to the highest, and what each group returned."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.kernels.ranking import Ranks, count_rows
from localagent.scoring.scorer import MIN_STOCKS, mean_of
from localagent.scoring.sections import rank_dates

Buckets = NDArray[np.int8]


class Quantile(BaseModel, frozen=True):
    """Means over the dates on which the quantile holds a stock. Returns are over the horizon."""

    quantile: int
    stocks: float | None
    mean_return: float | None
    excess_return: float | None
    """Over the mean of all the stocks scored that day."""


def assign_quantiles(factor: Floats, valid: Mask, count: int) -> Buckets:
    return quantiles_of_ranks(rank_dates(factor, valid), valid, count)


def quantiles_of_ranks(ranks: Ranks, valid: Mask, count: int) -> Buckets:
    """1 to `count`, or 0 for a cell that is not valid or a date that cannot be scored.

    Ties go by their average rank, so they stay together. A date's lowest value is always in the first quantile and
    its highest in the last, so that a yes/no factor has the same two groups however many say yes.
    """
    stocks = count_rows(valid)[:, None]
    low, high = ranks.min(axis=1, keepdims=True), ranks.max(axis=1, keepdims=True)
    buckets: Buckets = np.ceil((ranks + (stocks - 1)) * count / np.maximum(2 * (stocks - 1), 1)).astype(np.int8)
    np.copyto(buckets, 1, where=ranks == low)
    np.copyto(buckets, count, where=ranks == high)
    buckets *= valid & (stocks >= MIN_STOCKS) & (low < high)
    return buckets


class QuantileReturns:
    def __init__(self, dates: int, count: int) -> None:
        self.stocks, self.totals = np.zeros((2, count, dates))
        """For each quantile and date: how many stocks it has, and the sum of their forward returns."""

    def add(self, dates: slice, buckets: Buckets, forward: Floats) -> None:
        """A cell with no forward return must have no quantile."""
        width = len(self.stocks) + 1
        cells = (buckets + width * np.arange(len(buckets))[:, None]).ravel()
        for sums, weights in ((self.stocks, None), (self.totals, forward.ravel())):
            sums[:, dates] = np.bincount(cells, weights, len(buckets) * width).reshape(-1, width)[:, 1:].T

    @property
    def _daily(self) -> Floats:
        return self.totals / np.where(self.stocks, self.stocks, np.nan)

    @property
    def daily_spread(self) -> Floats:
        """The top quantile's forward return less the bottom one's."""
        spread: Floats = self._daily[-1] - self._daily[0]
        return spread

    def table(self) -> tuple[Quantile, ...]:
        stocks = self.stocks.sum(axis=0)
        everyone = self.totals.sum(axis=0) / np.where(stocks, stocks, np.nan)
        return tuple(
            Quantile(
                quantile=number,
                stocks=mean_of(np.where(stocks > 0, stocks, np.nan)),
                mean_return=mean_of(daily),
                excess_return=mean_of(daily - everyone),
            )
            for number, (stocks, daily) in enumerate(zip(self.stocks, self._daily, strict=True), start=1)
        )
