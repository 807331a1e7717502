"""Many factors' scores in one table, with their correlations and what trying so many does to significance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats
from localagent.formula.kernels.ranking import count_rows
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.panel.panel import Frequency
from localagent.scoring.analysis import AnalysisOptions, scorable_values
from localagent.scoring.backtest import Backtest
from localagent.scoring.controls import Parser, apply_controls, parse_controls
from localagent.scoring.correlations import Correlator, SampledRanks
from localagent.scoring.figures import PERIOD
from localagent.scoring.performance import finite
from localagent.scoring.scorer import Metrics, Scorer, mean_of
from localagent.scoring.significance import newey_west
from localagent.scoring.top import top_portfolio

LEVEL = 0.05
MAX_FACTORS = 2000


@dataclass(frozen=True)
class Candidate:
    name: str
    node: Node | None = None
    error: str | None = None
    """Why there is no formula."""


class Row(Metrics, frozen=True):
    name: str
    expression: str | None = None
    rank_ic_12m: float | None = None
    rank_ic_3m: float | None = None
    """Over the last months that can be scored."""
    p: float | None = None
    """Two-sided, of the rank IC."""
    p_adjusted: float | None = None
    """By Holm's method, for all the factors in the table."""
    closest: str | None = None
    closest_correlation: float | None = None
    controlled_rank_ic: float | None = None
    top_return: float | None = None
    top_excess: float | None = None
    """Both a year, after costs."""
    top_information_ratio: float | None = None
    top_drawdown: float | None = None
    top_turnover: float | None = None
    error: str | None = None


FIGURES = tuple(name for name in Row.model_fields if name not in ("name", "expression", "closest", "error"))
SIGNED = ("rank_ic", "ic", "residual_rank_ic", "controlled_rank_ic", "closest_correlation")
LOWEST_FIRST = ("p", "p_adjusted", "top_drawdown", "top_turnover")


class Comparison(BaseModel, frozen=True):
    factors: tuple[Row, ...]
    correlations: dict[str, dict[str, float | None]]
    """Among the factors that could be computed."""
    correlation_dates: int
    options: AnalysisOptions
    frequency: Frequency
    horizon: int
    delay: int
    last_scored_date: date | None
    sort: str | None = None

    @property
    def period(self) -> str:
        return PERIOD[self.frequency]

    @property
    def tested(self) -> int:
        return sum(row.p is not None for row in self.factors)

    @property
    def t_needed(self) -> float:
        """About how large a t must be to stand out among this many (Bonferroni)."""
        return NormalDist().inv_cdf(1 - LEVEL / 2 / max(self.tested, 1))

    @property
    def significance(self) -> str:
        """What looking at this many factors does to significance, in words."""
        if self.tested < 2:
            return ""
        alone, adjusted = (
            sum(row.p is not None and getattr(row, key) < LEVEL for row in self.factors) for key in ("p", "p_adjusted")
        )
        return (
            f"Of {self.tested:,} factors tested, {alone:,} would be significant alone (p < {LEVEL}), where chance "
            f"gives {LEVEL * self.tested:.1f}. After Holm's correction for multiple testing, {adjusted:,} "
            f"{'is' if adjusted == 1 else 'are'}: among this many, t must be beyond about ±{self.t_needed:.1f}."
        )

    @property
    def table(self) -> pl.DataFrame:
        texts = dict.fromkeys(("name", "expression"), pl.String)
        schema = (
            texts | dict.fromkeys(FIGURES, pl.Float64) | {"dates": pl.Int64, "closest": pl.String, "error": pl.String}
        )
        unasked = [name for name in FIGURES if name.startswith("top_") and not self.options.top]
        unasked += [] if self.options.controls else ["controlled_rank_ic"]
        return pl.DataFrame([row.model_dump() for row in self.factors], schema).drop(unasked)

    def sorted_by(self, key: str) -> "Comparison":
        """Best first. A correlation goes by its size, since a factor can be negated."""
        check_sort(key)

        def merit(row: Row) -> tuple[bool, bool, Any]:
            value = getattr(row, key)
            if value is not None and key not in ("name", *LOWEST_FIRST):
                value = -abs(value) if key.startswith(SIGNED) else -value
            return row.error is not None, value is None, value or 0

        return self.model_copy(update={"factors": tuple(sorted(self.factors, key=merit)), "sort": key})

    def to_dict(self) -> dict[str, Any]:
        summary = {"tested": self.tested, "t_needed": self.t_needed, "significance": self.significance}
        return self.model_dump(mode="json") | summary


def check_sort(key: str) -> None:
    if key not in ("name", *FIGURES):
        raise InputError(f"--sort: there is no column {key!r}; choose from name, {', '.join(FIGURES)}")


def compare_factors(
    scorer: Scorer,
    candidates: Sequence[Candidate],
    options: AnalysisOptions | None = None,
    parse: Parser | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """The rows keep the candidates' order, whose names must differ. `parse` reads the controls."""
    if len(candidates) > MAX_FACTORS:
        raise InputError(f"at most {MAX_FACTORS:,} factors can be compared at once, not {len(candidates):,}")
    judge = _Judge(scorer, options or AnalysisOptions(), parse)
    correlator = Correlator(scorer, sum(candidate.node is not None for candidate in candidates))
    rows: dict[str, dict[str, Any]] = {}
    ranks: dict[str, SampledRanks] = {}
    for done, candidate in enumerate(candidates, start=1):
        row = rows[candidate.name] = {"name": candidate.name, "error": candidate.error}
        if candidate.node is not None:
            row["expression"] = to_text(candidate.node)
            try:
                values = scorable_values(scorer, candidate.node)
            except InputError as error:
                row["error"] = str(error)
            else:
                row |= judge.figures(values)
                ranks[candidate.name] = correlator.ranks(values)
        if progress:
            progress(done, len(candidates))

    matrix = correlator.matrix(list(ranks.values())).tolist()
    correlations = {
        name: dict(zip(ranks, map(finite, line), strict=True)) for name, line in zip(ranks, matrix, strict=True)
    }
    for name, line in correlations.items():
        others = [(other, value) for other, value in line.items() if other != name and value is not None]
        if others:
            rows[name]["closest"], rows[name]["closest_correlation"] = max(others, key=lambda pair: abs(pair[1]))
    _adjust([row for row in rows.values() if row.get("p") is not None])
    return Comparison(
        factors=tuple(Row(**row) for row in rows.values()),
        correlations=correlations,
        correlation_dates=correlator.dates,
        options=judge.options,
        frequency=scorer.engine.panel.frequency,
        horizon=scorer.horizon,
        delay=scorer.delay,
        last_scored_date=judge.last_date,
    )


class _Judge:
    """One row's figures."""

    def __init__(self, scorer: Scorer, options: AnalysisOptions, parse: Parser | None) -> None:
        self._scorer, self.options = scorer, options
        self._controls = parse_controls(options.controls, scorer.engine.panel, parse)
        calendar = scorer.quotes.calendar
        scorable = calendar.filter(count_rows((scorer.rows >= 0) & ~np.isnan(scorer.forward_returns)) > 0)
        self.last_date: date | None = scorable[-1] if len(scorable) else None
        self._recent = {
            f"rank_ic_{months}m": (calendar.dt.offset_by(f"{months}mo") > (self.last_date or date.max)).to_numpy()
            for months in (12, 3)
        }

    def figures(self, values: Floats) -> dict[str, Any]:
        scorer, options = self._scorer, self.options
        rank_ic, ic, residual = scorer.all_daily(values)
        figures = dict(scorer.summarise(values, rank_ic, ic, residual))
        figures |= {name: mean_of(rank_ic[dates]) for name, dates in self._recent.items()}
        if test := newey_west(rank_ic, scorer.horizon):
            figures["p"] = 2 * min(test.p_one_sided, 1 - test.p_one_sided)
        if self._controls:
            controlled = apply_controls(scorer, scorer.on_scored_bars(values), self._controls)[1]
            figures["controlled_rank_ic"] = mean_of(controlled)
        if options.top:
            backtest = Backtest.plan(scorer.quotes, options, scorer.delay)
            if top := top_portfolio(backtest, scorer.on_scored_bars(values), options.top):
                figures |= {
                    "top_return": top.net.annual_return,
                    "top_excess": top.excess.annual_return,
                    "top_information_ratio": top.excess.information_ratio,
                    "top_drawdown": top.net.max_drawdown,
                    "top_turnover": top.turnover,
                }
        return figures


def _adjust(tested: list[dict[str, Any]]) -> None:
    """Holm's step-down method, which holds however the factors are correlated."""
    highest = 0.0
    for place, row in enumerate(sorted(tested, key=lambda row: row["p"])):
        row["p_adjusted"] = highest = max(highest, min(row["p"] * (len(tested) - place), 1.0))
