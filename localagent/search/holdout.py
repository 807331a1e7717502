"""Judging a factor that is already fixed, on the held-out dates."""

from collections.abc import Sequence
from dataclasses import dataclass

from localagent.combine.evaluator import Evaluator
from localagent.formula.engine import Engine
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.scoring.scorer import Metrics, Scorer, mean_of
from localagent.scoring.significance import Significance, newey_west
from localagent.search.options import Objective
from localagent.search.outcome import Verdict
from localagent.search.split import Split

SIGNIFICANCE_LEVEL = 0.025
MIN_COVERAGE = 0.8


@dataclass(frozen=True)
class Holdout:
    metrics: Metrics
    score: float | None
    test: Significance | None

    @classmethod
    def of(
        cls,
        node: Node,
        panel: Panel,
        split: Split,
        universe: Node | None,
        objective: Objective,
        known: Sequence[Node] = (),
    ) -> "Holdout":
        engine = Engine(panel, universe, split.holdout_start, split.holdout_end)
        scorer = Scorer(engine, split.horizon, split.delay)
        daily = Evaluator(scorer, objective, known).daily(node)
        return cls(scorer.metrics(engine.values(node)), mean_of(daily), newey_west(daily, split.horizon))

    @property
    def verdict(self) -> Verdict:
        significant = self.test is not None and self.test.p_one_sided < SIGNIFICANCE_LEVEL
        return "supported" if significant and (self.metrics.coverage or 0) >= MIN_COVERAGE else "not_supported"

    @property
    def reason(self) -> str:
        if (coverage := self.metrics.coverage or 0) < MIN_COVERAGE:
            return f"It has values on {coverage:.1%} of the holdout's bars, short of {MIN_COVERAGE:.0%}."
        if self.test is None:
            return "Too few of the holdout's dates could be scored."
        p = "p < 0.0001" if self.test.p_one_sided < 0.0001 else f"p = {self.test.p_one_sided:.4f}"
        if self.verdict == "supported":
            return f"It held up on the held-out dates (one-sided {p})."
        return f"Its holdout score could be chance (one-sided {p}; support needs under {SIGNIFICANCE_LEVEL})."
