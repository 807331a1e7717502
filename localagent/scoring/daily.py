"""All of one factor's daily figures, in one pass over blocks of dates.

Sorting is most of the work, so each variable is sorted once, and nothing of a block is kept but its sums.
`Sections` gives the same figures, and is the faster where many factors share the forward return and the styles.
"""

from collections.abc import Collection

import numpy as np

from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.kernels.ranking import Ranks, centred_ranks, count_rows
from localagent.scoring.quantiles import Buckets, QuantileReturns, quantiles_of_ranks
from localagent.scoring.quotes import on_entry_day
from localagent.scoring.scorer import MIN_STOCKS, MIN_STOCKS_FOR_RESIDUAL, Scorer
from localagent.scoring.sections import narrowed, partial_correlation, pearson_moments, rank_moments


class Figures:
    """The daily scores of one set of bars."""

    def __init__(self, dates: int, quantiles: int) -> None:
        self._ranked, self._raw = np.zeros((2, dates, 2, 2))
        self.quantiles = QuantileReturns(dates, quantiles)

    def add(self, dates: slice, values: Floats, forward: Floats, ranks: Ranks, valid: Mask, buckets: Buckets) -> None:
        """`ranks` are those of the values and the forward returns, among the valid cells."""
        self._ranked[dates] = rank_moments(ranks, valid, MIN_STOCKS)
        self._raw[dates] = pearson_moments(values, forward, valid, MIN_STOCKS)
        self.quantiles.add(dates, buckets * valid, forward)

    @property
    def rank_ic(self) -> Floats:
        return partial_correlation(self._ranked)

    @property
    def ic(self) -> Floats:
        return partial_correlation(self._raw)


class DailyScores:
    def __init__(
        self, scorer: Scorer, factor: Floats, horizons: Collection[int], quantiles: int, new: Mask | None
    ) -> None:
        """`factor` is dates x stocks. The scores are also taken without the `new` cells, as `seasoned`."""
        self._scorer, self._factor, self._new, self._count = scorer, factor, new, quantiles
        self._can_enter = on_entry_day(scorer.quotes.close.can_buy, scorer.delay)
        self._styles = [scorer.engine.array(formula) for formula in scorer.style_formulas.values()]
        self._other_horizons = {days: np.zeros((len(factor), 2, 2)) for days in horizons if days != scorer.horizon}
        self.all, self.seasoned = Figures(len(factor), quantiles), Figures(len(factor), quantiles)
        self.buckets: Buckets = np.zeros(factor.shape, np.int8)
        self.style_moments = np.zeros((len(factor), len(self._styles) + 2, len(self._styles) + 2))
        """As `Sections.moments` gives them: of the factor, the forward return and the styles."""
        scorer.quotes.prepare_returns()
        for_each(self._measure, blocks_of(*factor.shape))
        self._styles = []

    def rank_ic(self, horizon: int) -> Floats:
        return (
            self.all.rank_ic if horizon == self._scorer.horizon else partial_correlation(self._other_horizons[horizon])
        )

    def _measure(self, dates: slice) -> None:
        scorer, values = self._scorer, self._factor[dates]
        entered = self._can_enter[dates] & ~np.isnan(values)
        if count_rows(entered).max() < MIN_STOCKS:
            return
        own = centred_ranks(values, entered)
        buckets = self.buckets[dates] = quantiles_of_ranks(own, entered, self._count)

        def against(horizon: int) -> tuple[Floats, Ranks, Mask]:
            forward = scorer.quotes.forward_returns_on(dates, horizon, scorer.delay)
            valid = entered & ~np.isnan(forward)
            return forward, np.stack([narrowed(own[None], entered, valid)[0], centred_ranks(forward, valid)]), valid

        for horizon, moments in self._other_horizons.items():
            moments[dates] = rank_moments(*against(horizon)[1:], MIN_STOCKS)
        forward, ranks, valid = against(scorer.horizon)
        self.all.add(dates, values, forward, ranks, valid, buckets)
        if self._new is not None:
            older = valid & ~self._new[dates]
            self.seasoned.add(dates, values, forward, narrowed(ranks, valid, older), older, buckets)

        styles = [style.take(scorer.rows[dates], mode="wrap") for style in self._styles]
        complete = valid & ~np.logical_or.reduce([np.isnan(style) for style in styles])
        ranks = np.stack([*narrowed(ranks, valid, complete), *(centred_ranks(style, complete) for style in styles)])
        self.style_moments[dates] = rank_moments(ranks, complete, MIN_STOCKS_FOR_RESIDUAL)
