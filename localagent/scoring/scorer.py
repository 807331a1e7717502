"""How well a factor's values predict forward returns."""

from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel

from localagent.errors import InputError
from localagent.formula.engine import Engine
from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Indices
from localagent.formula.tree import Name, Node, call
from localagent.scoring.quotes import Quotes
from localagent.scoring.sections import Sections, partial_correlation, pearson_moments
from localagent.scoring.significance import newey_west

Objective = Literal["rank_ic", "ic", "residual_rank_ic"]

MIN_STOCKS = 5
MIN_STOCKS_FOR_RESIDUAL = 10
STYLE_BARS = 20


class Metrics(BaseModel, frozen=True):
    """A score that cannot be computed is None. Each `_t` is a Newey-West t-statistic."""

    rank_ic: float | None = None
    rank_icir: float | None = None
    rank_ic_t: float | None = None
    ic: float | None = None
    ic_t: float | None = None
    residual_rank_ic: float | None = None
    residual_rank_ic_t: float | None = None
    coverage: float | None = None
    dates: int = 0
    """How many dates have a rank IC."""


class Scorer:
    """Scores any number of factors on one engine's included bars. What they share is prepared on first use."""

    def __init__(self, engine: Engine, horizon: int = 5, delay: int = 1) -> None:
        if horizon < 1:
            raise InputError(f"the horizon must be at least 1 day, not {horizon}")
        if delay < 0:
            raise InputError(f"the delay must be at least 0 days, not {delay}")
        self.engine = engine
        self.horizon = horizon
        self.delay = delay
        self.quotes = Quotes(engine)

    @property
    def rows(self) -> Indices:
        """Dates x stocks: the panel's row for each bar that is scored, and -1 elsewhere."""
        return self.quotes.rows

    def rank_ic(self, values: pl.Series | Floats) -> float | None:
        return mean_of(self.daily(values, "rank_ic"))

    def daily(self, values: pl.Series | Floats, objective: Objective = "rank_ic") -> Floats:
        """One score for each calendar date, NaN where the date is skipped. `Engine.array` saves a copy."""
        column = values.to_numpy() if isinstance(values, pl.Series) else values
        if objective == "ic":
            return self._pearson(column)
        if objective == "rank_ic":
            return partial_correlation(self._label.moments(column))
        return self.residual(self.label_and_styles.moments(column))

    def residual(self, moments: Floats) -> Floats:
        """The daily residual rank IC from moments against the label and styles. It takes all three styles."""
        return partial_correlation(moments) if "liquidity" in self.style_formulas else np.full(len(moments), np.nan)

    def metrics(self, values: pl.Series) -> Metrics:
        column = values.to_numpy()
        return self.summarise(column, *self.all_daily(column))

    def all_daily(self, column: Floats) -> tuple[Floats, Floats, Floats]:
        """The rank IC, the IC and the residual rank IC."""
        label, styles = self._label, self.label_and_styles
        ranked, raw, residual = np.zeros(label.shape), np.zeros(label.shape), np.zeros(styles.shape)

        def measure(dates: slice) -> None:
            if block := label.blocks.get(dates.start):
                values = column.take(self.rows[dates], mode="wrap")
                raw[dates] = self._pearson_moments(values, dates)
                block.measure_nested(values, ranked[dates], styles.blocks.get(dates.start), residual[dates])

        for_each(measure, blocks_of(*self.rows.shape))
        return partial_correlation(ranked), partial_correlation(raw), self.residual(residual)

    def summarise(self, column: Floats, rank_ic: Floats, ic: Floats, residual: Floats) -> Metrics:
        """`metrics`, for a caller that has the daily scores already."""
        scored = rank_ic[~np.isnan(rank_ic)]
        spread = float(scored.std(ddof=1)) if len(scored) > 1 else 0.0
        present = ~np.isnan(column)[self.engine.included.to_numpy()]
        return Metrics(
            rank_ic=mean_of(rank_ic),
            rank_icir=float(scored.mean()) / spread if spread > 1e-12 else None,
            rank_ic_t=self.t_statistic(rank_ic),
            ic=mean_of(ic),
            ic_t=self.t_statistic(ic),
            residual_rank_ic=mean_of(residual),
            residual_rank_ic_t=self.t_statistic(residual),
            coverage=np.count_nonzero(present) / len(present),
            dates=len(scored),
        )

    def t_statistic(self, daily: Floats) -> float | None:
        test = newey_west(daily, self.horizon)
        return test.t if test else None

    @cached_property
    def forward_returns(self) -> Floats:
        return self.quotes.forward_returns(self.horizon, self.delay)

    @cached_property
    def styles(self) -> dict[str, Floats]:
        return {name: self.matrix(formula) for name, formula in self.style_formulas.items()}

    @cached_property
    def style_formulas(self) -> dict[str, Node]:
        """Without liquidity where the panel has neither `amount` nor `volume`."""
        columns = set(self.engine.panel.numeric_columns) - self.engine.panel.unusable.keys()
        traded: Node = Name("amount") if "amount" in columns else call("*", Name("close"), Name("volume"))
        formulas: dict[str, Node] = {
            "liquidity": call("ts_mean", traded, STYLE_BARS),
            "reversal": call("neg", call("pct_change", Name("close"), STYLE_BARS)),
            "volatility": call("ts_std", Name("returns"), STYLE_BARS),
        }
        if "amount" not in columns and "volume" not in columns:
            del formulas["liquidity"]
        return formulas

    def matrix(self, node: Node) -> Floats:
        return self.engine.layout.to_matrix(self.engine.array(node))

    def on_scored_bars(self, column: Floats) -> Floats:
        """Values on the panel's rows as dates x stocks, NaN on the bars that are not scored."""
        matrix = self.engine.layout.to_matrix(column)
        np.copyto(matrix, np.nan, where=self.rows < 0)
        return matrix

    @cached_property
    def label_and_styles(self) -> Sections:
        return Sections(self.rows, [self.forward_returns, *self.styles.values()], MIN_STOCKS_FOR_RESIDUAL)

    @cached_property
    def _label(self) -> Sections:
        return Sections(self.rows, [self.forward_returns], MIN_STOCKS)

    def _pearson(self, column: Floats) -> Floats:
        moments = np.zeros((len(self.forward_returns), 2, 2))

        def measure(dates: slice) -> None:
            moments[dates] = self._pearson_moments(column.take(self.rows[dates], mode="wrap"), dates)

        for_each(measure, blocks_of(*self.rows.shape))
        return partial_correlation(moments)

    def _pearson_moments(self, values: Floats, dates: slice) -> Floats:
        forward = self.forward_returns[dates]
        valid = (self.rows[dates] >= 0) & ~np.isnan(values) & ~np.isnan(forward)
        return pearson_moments(values, forward, valid, MIN_STOCKS)


def mean_of(daily: Floats) -> float | None:
    scored = daily[~np.isnan(daily)]
    return float(scored.mean()) if len(scored) else None
