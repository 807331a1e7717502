"""A search and its one look at the holdout."""

from datetime import date
from pathlib import Path

from localagent.combine.evaluator import Evaluator
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.scoring.scorer import Scorer
from localagent.search.holdout import Holdout
from localagent.search.options import MAX_KNOWN, RULES, SearchOptions
from localagent.search.outcome import RunnerUp, SearchOutcome
from localagent.search.results import Refined, Scored
from localagent.search.searcher import Searcher
from localagent.search.split import Split
from localagent.search.theme import Theme
from localagent.search.trials import Progress, Trials

RUNNERS_UP = 5
CACHED_COLUMNS, MAX_CACHE_BYTES = 128, 1 << 30


class Study:
    """Only `conclude` reads the whole panel. `engine` and `scorer` hold the search period, and so does the searcher."""

    def __init__(
        self,
        panel: Panel,
        options: SearchOptions,
        *,
        idea: str = "",
        seed: int = 0,
        horizon: int = 5,
        delay: int = 1,
        universe: Node | None = None,
        start: date | None = None,
        end: date | None = None,
        progress: Progress | None = None,
        rules: int = RULES,
        journal: Path | None = None,
    ) -> None:
        self.idea = idea
        self.theme = Theme.of(idea, Scope.of(panel))
        self.split = Split.of(panel, options.holdout_start, horizon, delay, start, end)
        searchable = self.split.searchable(panel)
        cache_bytes = min(CACHED_COLUMNS * 8 * searchable.frame.height, MAX_CACHE_BYTES)
        self.engine = Engine(searchable, universe, start, cache_bytes=cache_bytes)
        self.scorer = Scorer(self.engine, horizon, delay)
        self._known = _parsed(options.known, Scope.of(panel))
        trials = Trials(Evaluator(self.scorer, options.objective, self._known), options.trials, progress)
        self._searcher = Searcher(trials, idea, seed, self.theme)
        self._panel, self._universe, self._objective = panel, universe, options.objective
        self._outcome: SearchOutcome | None = None

    def propose(self, node: Node) -> Scored:
        """Score a formula and make it a starting point. Raises Mistake if it is refused."""
        return self._open_searcher().propose(node)

    def vet(self, node: Node) -> None:
        """Raises Mistake if the proposal is unsound, off the idea or already made. Nothing is scored."""
        self._open_searcher().vet(node)

    def refine(self) -> Refined:
        """Spend the remaining trials around the proposals and the catalogue's entries for the idea."""
        return self._open_searcher().refine()

    @property
    def best(self) -> Node | None:
        """Signed so that higher predicts higher returns."""
        best = self._searcher.trials.best
        return best.signed if best else None

    @property
    def warnings(self) -> list[str]:
        if self._searcher.checks_the_idea:
            return []
        return [
            "Nothing in the idea's words could be checked against the formulas: read the factor to see that it fits"
        ]

    def conclude(self) -> SearchOutcome:
        """Fix the factor and score the holdout. The study takes no proposals after this."""
        self._outcome = self._outcome or self._concluded()
        return self._outcome

    def _open_searcher(self) -> Searcher:
        if self._outcome:
            raise RuntimeError("the holdout has been scored, so the search cannot go on")
        return self._searcher

    def _concluded(self) -> SearchOutcome:
        trials, refinement, split = self._searcher.trials, self._searcher.refinement, self.split
        best = trials.best
        if best is None or best.score is None:
            raise RuntimeError("no formula has been scored")
        node = best.signed
        holdout = Holdout.of(node, self._panel, split, self._universe, self._objective, self._known)
        others = [trial for trial in refinement.pool.members if trial is not best][:RUNNERS_UP]
        others.sort(key=lambda trial: -(trial.score or 0))
        return SearchOutcome(
            expression=to_text(node),
            objective=self._objective,
            trials=trials.spent,
            known=len(self._known),
            search_start=split.search_start,
            search_end=split.search_end,
            metrics=self.scorer.metrics(self.engine.values(node)),
            score=best.score,
            luck=trials.expected_maximum(best.terms),
            runners_up=tuple(RunnerUp(expression=to_text(t.signed), score=t.score or 0.0) for t in others),
            holdout_start=split.holdout_start,
            holdout_end=split.holdout_end,
            holdout=holdout.metrics,
            holdout_score=holdout.score,
            holdout_standard_error=holdout.test.standard_error if holdout.test else None,
            p_value=holdout.test.p_one_sided if holdout.test else None,
            verdict=holdout.verdict,
            reason=holdout.reason,
        )


def _parsed(known: tuple[str, ...], scope: Scope) -> list[Node]:
    if len(known) > MAX_KNOWN:
        raise InputError(f"a search can go beyond at most {MAX_KNOWN} factors, not {len(known)}; use a smaller library")
    try:
        return [parse(expression, scope) for expression in known]
    except FormulaError as error:
        raise InputError(f"a library factor cannot be computed on this data: {error}") from error
