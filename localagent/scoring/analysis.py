"""Everything the report and the terminal say about one factor."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats
from localagent.formula.lookback import lookback
from localagent.formula.tree import Node
from localagent.panel.panel import Frequency
from localagent.scoring.cautions import (
    absent_labels,
    backtest_gaps,
    missed_signals,
    missing_scores,
    new_cells,
    new_listings,
)
from localagent.scoring.controls import Parser, apply_controls, parse_controls, style_correlations
from localagent.scoring.daily import DailyScores
from localagent.scoring.events import Events, study_events
from localagent.scoring.figures import PERIOD
from localagent.scoring.leaks import refuse_leak
from localagent.scoring.left_out import LeftOut, sift_bars
from localagent.scoring.picks import PickList, pick_list
from localagent.scoring.portfolios import Portfolios, run_portfolios
from localagent.scoring.quantiles import Quantile
from localagent.scoring.rules import TradingRules
from localagent.scoring.scorer import Metrics, Scorer
from localagent.scoring.selection import Selector, is_screen
from localagent.scoring.significance import Score

HORIZONS = (1, 2, 5, 10, 20)
LISTED = 10


class AnalysisOptions(TradingRules, frozen=True, extra="forbid"):
    controls: tuple[str, ...] = ()
    """Formulas or text columns."""


class Analysis(BaseModel, frozen=True):
    options: AnalysisOptions
    frequency: Frequency
    """Of the bars, which the horizon, the delay and every window count."""
    horizon: int
    delay: int
    a_shares: bool
    """Most of the stocks are A-shares, which few can sell short."""
    metrics: Metrics
    rank_ic_by_year: dict[int, Score]
    rank_ic_by_horizon: dict[int, Score]
    quantiles: tuple[Quantile, ...]
    spread: Score
    """The top quantile's forward return less the bottom one's."""
    portfolios: Portfolios | None
    events: Events | None
    """For a yes/no screen."""
    style_correlations: dict[str, float | None]
    control_correlations: dict[str, float | None]
    controlled_rank_ic: Score | None
    """The residual rank IC with the controls beside the styles; None without controls."""
    scored_stocks: int
    scored_bars: int
    left_out: LeftOut
    warnings: tuple[str, ...]
    """About the scores. The panel has its own."""
    latest: PickList | None = Field(exclude=True, repr=False)
    """The highest values on the last complete date that is included."""
    daily_rank_ic: dict[date, float] = Field(exclude=True, repr=False)
    daily_residual_rank_ic: dict[date, float] = Field(exclude=True, repr=False)

    @property
    def period(self) -> str:
        """What one bar spans: day, week, month, quarter or year."""
        return PERIOD[self.frequency]

    @property
    def rebalanced(self) -> Frequency:
        """Portfolios cannot trade more often than there are bars."""
        return max(self.options.rebalance, self.frequency, key=list(PERIOD).index)

    def summary(self) -> dict[str, Any]:
        """Every figure but the daily series, ready for JSON."""
        return self.model_dump(mode="json")


def scorable_values(scorer: Scorer, node: Node) -> Floats:
    """The factor on the panel's rows. One with no values, or one that holds the forward return, is refused."""
    values = scorer.engine.array(node)
    if np.isnan(values).all():
        needed, longest = (lookback(node) or 0) + 1, int(scorer.engine.layout.lengths.max())
        cause = "on every included bar an input is missing, a window is not yet full, or the result is undefined"
        if needed > longest:
            cause = f"it needs {needed:,} bars of a stock, and no stock has more than {longest:,}"
        raise InputError(f"The factor has no values: {cause}.")
    refuse_leak(scorer, node)
    return values


def analyse(scorer: Scorer, node: Node, options: AnalysisOptions, parse: Parser | None = None) -> Analysis:
    """`parse` reads the controls."""
    engine, horizon = scorer.engine, scorer.horizon
    values = scorable_values(scorer, node)
    calendar, screen = engine.layout.calendar, is_screen(values)

    factor, new = scorer.on_scored_bars(values), new_cells(engine.layout)
    daily = DailyScores(scorer, factor, HORIZONS, options.quantiles, new)
    rank_ic, residual, quantiles = daily.all.rank_ic, scorer.residual(daily.style_moments), daily.all.quantiles
    metrics = scorer.summarise(values, rank_ic, daily.all.ic, residual)
    scored, left_out = sift_bars(scorer, factor, rank_ic)
    controls = parse_controls(options.controls, engine.panel, parse)
    correlations, controlled = apply_controls(scorer, factor, controls) if controls else ({}, None)
    portfolios = run_portfolios(scorer, factor, options)

    years = calendar.dt.year().to_numpy()
    return Analysis(
        options=options,
        frequency=engine.panel.frequency,
        horizon=horizon,
        delay=scorer.delay,
        a_shares=scorer.quotes.a_shares,
        metrics=metrics,
        rank_ic_by_year={
            int(year): Score.of(rank_ic[years == year], horizon) for year in np.unique(years[~np.isnan(rank_ic)])
        },
        rank_ic_by_horizon={days: Score.of(daily.rank_ic(days), days) for days in sorted({*HORIZONS, horizon})},
        quantiles=quantiles.table(),
        spread=Score.of(quantiles.daily_spread, horizon),
        portfolios=portfolios,
        events=study_events(scorer, factor) if screen else None,
        style_correlations=style_correlations(scorer, daily.style_moments),
        control_correlations=correlations,
        controlled_rank_ic=None if controlled is None else Score.of(controlled, horizon),
        scored_stocks=int(scored.any(axis=0).sum()),
        scored_bars=int(np.count_nonzero(scored)),
        left_out=left_out,
        warnings=(
            *missing_scores(scorer, metrics, left_out),
            *backtest_gaps(portfolios.top if portfolios else None, options),
            *(missed_signals(factor, calendar, options) if screen and options.top else ()),
            *absent_labels(engine.panel, node, engine.universe),
            *(() if new is None else new_listings(daily, horizon)),
        ),
        latest=_latest(scorer, factor, Selector(scorer.quotes, options.top or LISTED, None, screen)),
        daily_rank_ic=_by_date(calendar, rank_ic),
        daily_residual_rank_ic=_by_date(calendar, residual),
    )


def _latest(scorer: Scorer, factor: Floats, selector: Selector) -> PickList | None:
    days = np.flatnonzero(scorer.rows[: scorer.quotes.dates].max(axis=1) >= 0)
    return pick_list(scorer, selector, factor[days[-1]], int(days[-1])) if len(days) else None


def _by_date(calendar: pl.Series, daily: Floats) -> dict[date, float]:
    scored = ~np.isnan(daily)
    return dict(zip(calendar.filter(scored).to_list(), daily[scored].tolist(), strict=True))
