"""A search, and its one test on the holdout."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from datetime import date
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from localagent.agent.tools import Mistake
from localagent.combine.evaluator import Evaluator
from localagent.combine.sample import cache_bytes
from localagent.combine.trees import negated
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.readback import Language
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.scoring.scorer import Scorer, mean_of
from localagent.scoring.significance import newey_west
from localagent.search.canonical import simplified, stripped
from localagent.search.collection import Candidate
from localagent.search.holdout import Holdout
from localagent.search.options import MAX_KNOWN, SearchOptions
from localagent.search.outcome import Fold, Member, RunnerUp, SearchOutcome
from localagent.search.results import Explored, Refined, Scored
from localagent.search.searcher import Searcher
from localagent.search.selection import FactorSet, turnover
from localagent.search.split import Split
from localagent.search.terms import reading_of
from localagent.search.trials import Progress, expected_maximum

RUNNERS_UP = 5
DISTINCT = 0.85
UNCHECKED = "Nothing in the idea's words could be checked against the formulas: read the factor to see that it fits"

Result = TypeVar("Result")


@dataclass(eq=False)
class Study:
    """Only `conclude` reads the whole panel. `engine` and `scorer` hold the search period, and so does the searcher."""

    panel: Panel
    options: SearchOptions
    _: KW_ONLY
    idea: str = ""
    seed: int = 0
    horizon: int = 5
    delay: int = 1
    universe: Node | None = None
    start: date | None = None
    end: date | None = None
    progress: Progress | None = None
    journal: Path | None = None
    """Where the search keeps its checkpoint until it is concluded."""
    language: Language = "en"

    def __post_init__(self) -> None:
        options, scope = self.options, Scope.of(self.panel)
        self.split = Split.of(self.panel, options.holdout_start, self.horizon, self.delay, self.start, self.end)
        searchable = self.split.searchable(self.panel)
        self.engine = Engine(searchable, self.universe, self.start, cache_bytes=cache_bytes(searchable.frame.height))
        self.scorer = Scorer(self.engine, self.horizon, self.delay)
        self._folds = self.split.earlier(searchable, options.walk_forward)
        self._known = _parsed(options.known, scope)
        self._starts = []
        for formula in options.starts:
            with suppress(FormulaError):
                self._starts.append(parse(formula, scope))
        self._evaluator = Evaluator(self.scorer, options.objective, self._known)
        self._searcher: Searcher | None = None
        with threadpool_limits(1, "blas"):
            self._searcher = Searcher(self._evaluator, options, self.idea, self.seed, self._starts, self.progress)
        self.theme = self._searcher.theme
        self.warnings = [f"{leak} It was left out." for leak in self._searcher.leaks.values()]
        self.warnings += [] if self._searcher.checks_the_idea else [UNCHECKED]
        self.found: FactorSet | None = None
        self._moves: list[Callable[[Searcher], object]] = []
        self._outcome: SearchOutcome | None = None

    def propose(self, node: Node) -> Scored:
        """Score a formula and make it a starting point. Raises Mistake if it is refused."""
        return self._move(lambda searcher: searcher.propose(node))

    def explore(self, direction: str) -> Explored:
        """Spend one round of trials on formulas of the kind that the words name."""
        return self._move(lambda searcher: searcher.explore(direction))

    def vet(self, node: Node) -> None:
        """Raises Mistake if the proposal is unsound, off the idea or already made. Nothing is scored."""
        self._do(lambda searcher: searcher.vet(node))

    def refine(self) -> Refined:
        """Spend the remaining trials, and settle the set."""
        refined = self._do(lambda searcher: searcher.refine(self.journal))
        self.found = self._do(lambda searcher: searcher.found)
        return refined

    @property
    def best(self) -> Node | None:
        """Signed so that higher predicts higher returns."""
        return self.found.node if self.found else None

    def conclude(self) -> SearchOutcome:
        """Score the holdout. The study takes no proposals after this."""
        self._outcome = self._outcome or self._concluded()
        return self._outcome

    def _move(self, action: Callable[[Searcher], Result]) -> Result:
        result = self._do(action)
        self._moves.append(action)
        return result

    def _do(self, action: Callable[[Searcher], Result]) -> Result:
        if self._searcher is None:
            raise RuntimeError("the holdout has been scored, so the search cannot go on")
        with threadpool_limits(1, "blas"):  # The last bits of a product of matrices depend on the threads.
            return action(self._searcher)

    def _concluded(self) -> SearchOutcome:
        if (found := self.found) is None:
            raise RuntimeError("the search has not been refined")
        trials, runners_up = self._do(lambda searcher: (searcher.trials.spent, self._runners_up(searcher, found)))
        self._searcher, split = None, self.split
        if found.formulas & {stripped(simplified(node), ranked=True) for node in self._starts}:
            self.warnings.append(
                "The set uses the library. If you kept a factor for these dates, the verdict is too kind."
            )
        folds = tuple(self._walked(number, fold, trials) for number, fold in enumerate(self._folds))
        daily = self._evaluator.daily(found.node)
        test, members = newey_west(daily, self.horizon), self._members(found)
        holdout = self._held_out(found)
        if self.journal:
            for path in self.journal.parent.glob(f"{self.journal.stem}*{self.journal.suffix}"):
                path.unlink()
        return SearchOutcome(
            expression=to_text(found.node),
            objective=self.options.objective,
            trials=trials,
            known=len(self._known),
            factors=members,
            neutral=found.neutral,
            search_start=split.search_start,
            search_end=split.search_end,
            metrics=self.scorer.metrics(self.engine.values(found.node)),
            score=mean_of(daily) or 0.0,
            validation_score=round(found.validation_score, 4),
            luck=expected_maximum(trials, len(members), test.standard_error if test else 0.0),
            runners_up=runners_up,
            walk_forward=folds,
            holdout_start=split.holdout_start,
            holdout_end=split.holdout_end,
            holdout=holdout.metrics,
            holdout_score=holdout.score,
            holdout_standard_error=holdout.test.standard_error if holdout.test else None,
            p_value=holdout.test.p_one_sided if holdout.test else None,
            verdict=holdout.verdict,
            reason=holdout.reason,
        )

    def _held_out(self, found: FactorSet) -> Holdout:
        return Holdout.of(found.node, self.panel, self.split, self.universe, self.options.objective, self._known)

    def _members(self, found: FactorSet) -> tuple[Member, ...]:
        return tuple(
            Member(
                expression=to_text(member.node),
                reading=reading_of(member.ranks, self.language, self.panel.frequency),
                weight=member.weight,
                turnover=round(turnover(self._evaluator, member), 3),
                t=round(member.t, 1),
                loss=round(member.loss, 4),
            )
            for member in found.members
        )

    def _runners_up(self, searcher: Searcher, found: FactorSet) -> tuple[RunnerUp, ...]:
        collection, chosen = searcher.collection, list[Candidate]()
        every_date = np.ones_like(collection.fitting)
        for candidate in sorted(collection.candidates, key=lambda candidate: -candidate.score(every_date)):
            alone = found.formulas == {candidate.node}
            if (
                len(chosen) < RUNNERS_UP
                and not alone
                and all(abs(candidate.sketch @ c.sketch) < DISTINCT for c in chosen)
            ):
                chosen.append(candidate)
        scores = {candidate.node: mean_of(self._evaluator.daily(candidate.node)) or 0.0 for candidate in chosen}
        signed = [
            (abs(score), to_text(node if score > 0 else negated(node))) for node, score in scores.items() if score
        ]
        return tuple(RunnerUp(expression=text, score=score) for score, text in sorted(signed, reverse=True))

    def _walked(self, number: int, fold: Split, trials: int) -> Fold:
        """The whole search again, on the dates before an earlier holdout."""
        changes = {"holdout_start": fold.holdout_start, "walk_forward": 0, "trials": trials, "minutes": None}
        journal = self.journal and self.journal.with_stem(f"{self.journal.stem}-{number + 1}")
        options = self.options.model_copy(update=changes)
        study = replace(self, panel=self.engine.panel, options=options, end=fold.holdout_end, journal=journal)
        for move in (*self._moves, None):
            with suppress(Mistake):
                study._do(move) if move else study.refine()
        holdout = study._held_out(study.found) if study.found else None
        return Fold(
            start=fold.holdout_start,
            end=fold.holdout_end,
            factors=len(study.found.members) if study.found else 0,
            score=holdout.score if holdout else None,
            standard_error=holdout.test.standard_error if holdout and holdout.test else None,
        )


def _parsed(known: Sequence[str], scope: Scope) -> list[Node]:
    if len(known) > MAX_KNOWN:
        raise InputError(f"a search can go beyond at most {MAX_KNOWN} factors, not {len(known)}; use a smaller library")
    try:
        return [parse(expression, scope) for expression in known]
    except FormulaError as error:
        raise InputError(f"a library factor cannot be computed on this data: {error}") from error
