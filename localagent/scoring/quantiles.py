"""Each date's stocks in groups from the lowest factor values to the highest, and what each group returned."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from localagent.formula.kernels.floats import Floats, Mask
from localagent.scoring.scorer import MIN_STOCKS, mean_of
from localagent.scoring.sections import rank_dates

Buckets = NDArray[np.int32]


class Quantile(BaseModel, frozen=True):
    """Means over the dates on which the quantile holds a stock. Returns are over the horizon."""

    quantile: int
    stocks: float | None
    mean_return: float | None
    excess_return: float | None
    """Over the mean of all the stocks scored that day."""


def assign_quantiles(factor: Floats, valid: Mask, count: int) -> Buckets:
    """1 to `count`, or 0 for a cell that is not valid or a date that cannot be scored.

    Ties go by their average rank, so they stay together. A date's lowest value is always in the first quantile and
    its highest in the last, so that a yes/no factor has the same two groups however many say yes.
    """
    ranks = rank_dates(factor, valid)
    stocks = valid.sum(axis=1, keepdims=True, dtype=np.int32)
    low, high = ranks.min(axis=1, keepdims=True), ranks.max(axis=1, keepdims=True)
    buckets: Buckets = np.ceil((ranks + (stocks - 1)) * count / np.maximum(2 * (stocks - 1), 1)).astype(np.int32)
    buckets[ranks == low] = 1
    buckets[ranks == high] = count
    buckets *= valid & (stocks >= MIN_STOCKS) & (low < high)
    return buckets


class QuantileReturns:
    def __init__(self, buckets: Buckets, forward: Floats, count: int) -> None:
        dates = len(buckets)
        cells = (buckets * ~np.isnan(forward) + (count + 1) * np.arange(dates)[:, None]).ravel()
        self._stocks, self._totals = (
            np.bincount(cells, weights, dates * (count + 1)).reshape(dates, -1)[:, 1:].T
            for weights in (None, forward.ravel())
        )
        with np.errstate(invalid="ignore"):
            self._daily = self._totals / self._stocks
            self._everyone = self._totals.sum(axis=0) / self._stocks.sum(axis=0)

    @property
    def daily_spread(self) -> Floats:
        """The top quantile's forward return less the bottom one's."""
        spread: Floats = self._daily[-1] - self._daily[0]
        return spread

    def table(self) -> tuple[Quantile, ...]:
        return tuple(
            Quantile(
                quantile=number,
                stocks=mean_of(np.where(stocks > 0, stocks, np.nan)),
                mean_return=mean_of(daily),
                excess_return=mean_of(daily - self._everyone),
            )
            for number, (stocks, daily) in enumerate(zip(self._stocks, self._daily, strict=True), start=1)
        )
