"""Everything the report and the terminal say about one factor."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Node
from localagent.scoring.cautions import absent_labels, missing_scores, mixed_bases, new_listings
from localagent.scoring.controls import apply_controls, style_correlations
from localagent.scoring.left_out import LeftOut, sift_bars
from localagent.scoring.portfolios import Portfolios, Rebalance, backtest
from localagent.scoring.quantiles import Quantile, QuantileReturns, assign_quantiles
from localagent.scoring.quotes import on_entry_day
from localagent.scoring.scorer import MIN_STOCKS, Metrics, Scorer, mean_of
from localagent.scoring.sections import Sections, partial_correlation
from localagent.scoring.significance import newey_west

HORIZONS = (1, 2, 5, 10, 20)


class AnalysisOptions(BaseModel, frozen=True, extra="forbid"):
    rebalance: Rebalance = "weekly"
    cost_bps: float = Field(default=10.0, ge=0, le=10_000)
    """Paid on every purchase and every sale."""
    quantiles: int = Field(default=5, ge=2, le=20)
    controls: tuple[str, ...] = ()
    """Formulas or text columns."""


class Score(BaseModel, frozen=True):
    """The mean of a daily figure, with its Newey-West t-statistic."""

    mean: float | None
    t: float | None
    dates: int

    @classmethod
    def of(cls, daily: Floats, horizon: int) -> "Score":
        test = newey_west(daily, horizon)
        return cls(mean=mean_of(daily), t=test.t if test else None, dates=int(np.count_nonzero(~np.isnan(daily))))


class Analysis(BaseModel, frozen=True):
    options: AnalysisOptions
    horizon: int
    delay: int
    metrics: Metrics
    rank_ic_by_year: dict[int, Score]
    rank_ic_by_horizon: dict[int, Score]
    quantiles: tuple[Quantile, ...]
    spread: Score
    """The top quantile's forward return less the bottom one's."""
    portfolios: Portfolios | None
    style_correlations: dict[str, float | None]
    control_correlations: dict[str, float | None]
    controlled_rank_ic: Score | None
    """The residual rank IC with the controls beside the styles; None without controls."""
    scored_stocks: int
    scored_bars: int
    left_out: LeftOut
    warnings: tuple[str, ...]
    """About the scores. The panel has its own."""
    daily_rank_ic: dict[date, float] = Field(exclude=True, repr=False)
    daily_residual_rank_ic: dict[date, float] = Field(exclude=True, repr=False)

    def summary(self) -> dict[str, Any]:
        """Every figure but the daily series, ready for JSON."""
        return self.model_dump(mode="json")


def analyse(scorer: Scorer, node: Node, options: AnalysisOptions) -> Analysis:
    engine, horizon = scorer.engine, scorer.horizon
    values = engine.array(node)
    factor = engine.layout.to_matrix(values)
    calendar = engine.layout.calendar

    moments = scorer.label_and_styles.moments(values)
    rank_ic, ic, residual = scorer.daily(values, "rank_ic"), scorer.daily(values, "ic"), scorer.residual(moments)
    metrics = scorer.summarise(values, rank_ic, ic, residual)
    scored, left_out = sift_bars(scorer, factor, rank_ic)
    correlations, controlled = apply_controls(scorer, factor, options.controls) if options.controls else ({}, None)

    tradable = ~np.isnan(factor) & on_entry_day(scorer.quotes.can_enter, scorer.delay)
    buckets = assign_quantiles(factor, tradable, options.quantiles)
    quantiles = QuantileReturns(buckets, scorer.forward_returns, options.quantiles)

    years = calendar.dt.year().to_numpy()
    return Analysis(
        options=options,
        horizon=horizon,
        delay=scorer.delay,
        metrics=metrics,
        rank_ic_by_year={
            int(year): Score.of(rank_ic[years == year], horizon) for year in np.unique(years[~np.isnan(rank_ic)])
        },
        rank_ic_by_horizon=_decay(scorer, factor, rank_ic),
        quantiles=quantiles.table(),
        spread=Score.of(quantiles.daily_spread, horizon),
        portfolios=backtest(scorer.quotes, calendar, buckets, scorer.delay, options.rebalance, options.cost_bps),
        style_correlations=style_correlations(scorer, moments),
        control_correlations=correlations,
        controlled_rank_ic=None if controlled is None else Score.of(controlled, horizon),
        scored_stocks=int(scored.any(axis=0).sum()),
        scored_bars=int(np.count_nonzero(scored)),
        left_out=left_out,
        warnings=(
            *missing_scores(scorer, metrics, left_out),
            *absent_labels(engine.panel, node, engine.universe),
            *mixed_bases(node, engine.panel),
            *new_listings(scorer, values, scored, buckets, rank_ic, ic),
        ),
        daily_rank_ic=_by_date(calendar, rank_ic),
        daily_residual_rank_ic=_by_date(calendar, residual),
    )


def _decay(scorer: Scorer, factor: Floats, rank_ic: Floats) -> dict[int, Score]:
    # The roles are swapped: the factor is ranked once, and each horizon's returns are scored against it.
    ranked = Sections(np.arange(factor.size, dtype=np.int32).reshape(factor.shape), [factor], MIN_STOCKS)
    daily = {scorer.horizon: rank_ic}
    for days in set(HORIZONS) - {scorer.horizon}:
        daily[days] = partial_correlation(ranked.moments(scorer.quotes.forward_returns(days, scorer.delay).ravel()))
    return {days: Score.of(daily[days], days) for days in sorted(daily)}


def _by_date(calendar: pl.Series, daily: Floats) -> dict[date, float]:
    scored = ~np.isnan(daily)
    return dict(zip(calendar.filter(scored).to_list(), daily[scored].tolist(), strict=True))
