"""Rank correlations among factors, date by date."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from localagent.formula.kernels.floats import Floats
from localagent.scoring.scorer import MIN_STOCKS, Scorer
from localagent.scoring.sections import rank_dates

SampledRanks = NDArray[np.float32]

SAMPLED_CELLS = 12_000_000
FEWEST_DATES = 24


class Correlator:
    """Ranks are kept for as many evenly spaced dates as `SAMPLED_CELLS` allows: all, for a few factors."""

    def __init__(self, scorer: Scorer, factors: int) -> None:
        rows = scorer.rows[(scorer.rows >= 0).any(axis=1)]
        dates = max(SAMPLED_CELLS // (max(factors, 1) * rows.shape[1]), FEWEST_DATES)
        self._rows = rows[::-1][:: max(-(-len(rows) // dates), 1)]
        self.dates = len(self._rows)

    def ranks(self, values: Floats) -> SampledRanks:
        sample = values.take(self._rows, mode="wrap")
        valid = (self._rows >= 0) & ~np.isnan(sample)
        return np.where(valid, rank_dates(sample, valid), np.nan).astype(np.float32)

    def matrix(self, factors: Sequence[SampledRanks]) -> Floats:
        """The mean daily correlation of each pair's ranks, over the stocks that have both; NaN if they never vary."""
        total, count = np.zeros((2, len(factors), len(factors)))
        for day in range(self.dates if factors else 0):
            ranks = np.array([factor[day] for factor in factors], dtype=np.float64)
            present = 1.0 * ~np.isnan(ranks)
            np.nan_to_num(ranks, copy=False)
            stocks, sums = present @ present.T, ranks @ present.T
            spread = stocks * (ranks**2 @ present.T) - sums**2
            varies = (stocks >= MIN_STOCKS) & (spread > 0) & (spread.T > 0)
            total[varies] += (stocks * (ranks @ ranks.T) - sums * sums.T)[varies] / np.sqrt((spread * spread.T)[varies])
            count += varies
        means: Floats = (total / np.where(count, count, np.nan)).clip(-1, 1)
        return means
