"""The searching half of a study. It is given the search period's rows and can reach no others."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from localagent.agent.tools import Mistake
from localagent.catalogue.entries import lookup, named_in, words_of
from localagent.combine.evaluator import Evaluator
from localagent.combine.sample import Sample, spread_stocks
from localagent.combine.trees import with_windows
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.scoring.leaks import leaked_columns
from localagent.scoring.scorer import mean_of
from localagent.search import checkpoint, templates
from localagent.search.canonical import simplified, stripped
from localagent.search.collection import Collection
from localagent.search.core import Core
from localagent.search.options import SearchOptions
from localagent.search.refinement import Refinement
from localagent.search.results import Explored, Refined, Scored
from localagent.search.selection import FactorSet, select
from localagent.search.theme import Theme, own_columns, subjects_missing_from
from localagent.search.trials import Progress, Refusal, Sparse, Trial, Trials

CATALOGUE_SEEDS, TEMPLATE_SEEDS = 4, 10
SAMPLE_STOCKS, SAMPLE_BARS = 1500, 600_000
SCREEN_STOCKS, SCREEN_BARS = 30, 18_000
WIDE_SCREEN_STOCKS = 150
"""For groups, and for a user's columns, which may cover few stocks."""
BLOCKS, LEFT_OUT = 12, (3, 7, 11)
"""The search period is cut into so many runs of dates, and these are kept for validation."""
PERIODS = 4
MIN_SCORED_SHARE = 0.5


class Searcher:
    def __init__(
        self,
        evaluator: Evaluator,
        options: SearchOptions,
        idea: str,
        seed: int,
        starts: Sequence[Node] = (),
        progress: Progress | None = None,
    ) -> None:
        panel = evaluator.scorer.engine.panel
        self.theme = Theme.of(idea, scope := Scope.of(panel))
        wide = self.theme.about_groups or (self.theme.columns if idea else own_columns(scope))
        sample, fitting, screen = _samples(evaluator, WIDE_SCREEN_STOCKS if wide else SCREEN_STOCKS)
        self.leaks = leaked_columns(evaluator.scorer)
        self.trials = Trials(screen, {**panel.unusable, **self.leaks}, options.trials, options.minutes, progress)
        self.collection = Collection(sample, fitting)
        self.refinement = Refinement(self.trials, self.collection, seed, options.factors, discover=options.discover)
        self.found: FactorSet | None = None
        self._evaluator, self._options, self._idea, self._starts = evaluator, options, idea, starts
        self._seeds: list[Node] = []
        for column in self.theme.columns:
            if column in self.trials.barred:
                raise InputError(f"the idea is about {column}, which cannot be searched. {self.trials.barred[column]}")

    def vet(self, node: Node) -> None:
        try:
            self._keep_to_the_idea(node := self.trials.sound(node))
        except Refusal as refusal:
            raise Mistake(str(refusal)) from None
        if node in self._seeds:
            raise Mistake("it was proposed before.")

    def propose(self, node: Node) -> Scored:
        self._need_trials()
        try:
            self._keep_to_the_idea(self.trials.sound(node))
            trial = self._plant(node)
        except Refusal as refusal:
            raise Mistake(str(refusal)) from None
        repaired = trial.node != stripped(simplified(node), ranked=self.trials.ranked)
        daily = self._evaluator.daily(trial.node)[self._evaluator.dates]
        score = mean_of(daily) if np.mean(~np.isnan(daily)) >= MIN_SCORED_SHARE else None
        agreeing = int((period_means(daily) * (score or 0) > 0).sum())
        return Scored(trial.node, repaired, score, agreeing, PERIODS, trial.new)

    def explore(self, words: str) -> Explored:
        self._need_trials()
        direction = Theme.of(words, self.refinement.scope)
        if not direction.subjects:
            raise Mistake("name a kind of factor, such as volume, volatility, overnight gaps, or one of the columns.")
        self._seed()
        self._open()
        old, start = {candidate.node for candidate in self.collection.candidates}, self.trials.spent
        self.trials.refusals.clear()
        self.refinement.advance(direction)
        leaders = [candidate.node for candidate in self.refinement.leaders(self._options.factors)]
        entered = tuple(node for node in leaders if node not in old)
        lacking = subjects_missing_from(leaders, self.refinement.columns)
        return Explored(self.trials.spent - start, entered, lacking, dict(self.trials.refusals))

    def refine(self, saved: Path | None = None) -> Refined:
        """With `saved`, it goes on from that checkpoint if there is one, and writes it after each round."""
        if self.found:
            raise Mistake("you already refined. Finish now.")
        self._seed()
        exhausted = bool(saved and saved.exists() and checkpoint.restore(saved, self.refinement))
        self._open()
        while True:
            if saved:
                checkpoint.save(saved, self.refinement, exhausted=exhausted)
            if exhausted or not self.trials.left:
                break
            exhausted = not self.refinement.advance()
        self.found = select(self.collection, self._options.factors, discover=self._options.discover)
        if self.found is None:
            raise Mistake(_NOTHING_SCORED)
        return Refined(self.trials.spent, mean_of(self._evaluator.daily(self.found.node)) or 0.0)

    @property
    def checks_the_idea(self) -> bool:
        return bool(not self._idea or self._definition or self.theme.subjects)

    def _need_trials(self) -> None:
        if self.found or not self.trials.left:
            raise Mistake(f"no trials are left. {'Finish' if self.found else 'Refine'} now.")

    def _seed(self) -> None:
        if self.refinement.rounds or not self._idea:
            return
        for node in self._near_the_idea():
            if self.trials.left:
                with suppress(Refusal):
                    self._plant(node)
        if not self._seeds:
            raise Mistake("there is nothing to refine. Propose a formula first.")

    def _open(self) -> None:
        if not self.refinement.rounds:
            self.refinement.open(self._starts)
        if not self.collection.candidates:
            raise Mistake(_NOTHING_SCORED)

    def _keep_to_the_idea(self, node: Node) -> None:
        if lacking := self.theme.lacking_in(node):
            raise Refusal(f"it is about something else. The idea needs {' and '.join(lacking)}.")
        if self._definition and not self._definition.admits(node, self.trials.sketch(node), self.trials.controls):
            raise Refusal("it is about something else. Propose a formula for the idea itself.")

    @cached_property
    def _definition(self) -> Core | None:
        """Only an idea that is just a catalogue name has one: "volatility of volume" is not about volatility."""
        for entry in named_in(self._idea, self.refinement.scope):
            if words_of(self._idea) in map(words_of, entry.names) and not self.theme.columns:
                with suppress(Refusal):
                    return self._core_of(self.trials.sound(entry.tree(self.refinement.scope, {})))
        return None

    def _core_of(self, node: Node) -> Core:
        return Core.of(node, self.trials.sketch, self.trials.controls, self.refinement.longest_window, self.theme)

    def _plant(self, node: Node) -> Trial:
        """A formula whose windows leave too many bars empty is tried with half of them, and so on."""
        node = self.trials.sound(node)
        try:
            trial = self.trials.run(node)
        except Sparse as sparse:
            shorter = with_windows(node, lambda window: window // 2 if window > 20 else window)
            if shorter == node:
                raise
            try:
                return self._plant(shorter)
            except Refusal:
                raise sparse from None
        core = self._core_of(node) if self._idea else None
        self._seeds.append(node)
        self.refinement.cores += [core] if core else []
        if trial.new:
            self.collection.add(node, core, trial.sketch)
        return trial

    def _near_the_idea(self) -> list[Node]:
        """Entries and columns that the idea names. What merely resembles it serves only if there is nothing else."""
        scope = self.refinement.scope

        def on_the_idea(formulas: Sequence[str | None]) -> list[Node]:
            nodes = []
            for formula in filter(None, formulas):
                with suppress(InputError):
                    nodes.append(parse(formula, scope))
            return [node for node in nodes if not self.theme.lacking_in(node)]

        named = on_the_idea([entry.formula_for(scope) for entry in named_in(self._idea, scope)[:CATALOGUE_SEEDS]])
        named += on_the_idea(templates.about_columns(self.theme.columns, together=True))[:TEMPLATE_SEEDS]
        if named or self._seeds:
            return named
        alike = on_the_idea([entry.formula_for(scope) for entry in lookup(self._idea, scope)])
        return alike or (on_the_idea(list(templates.opening()))[:TEMPLATE_SEEDS] if self.theme.subjects else [])


def _samples(evaluator: Evaluator, screened: int) -> tuple[Sample, Mask, Sample]:
    """The collection's sample, which of its dates are for fitting, and the screen: a few stocks on some of those."""
    stocks = spread_stocks(evaluator, np.flatnonzero(evaluator.scorable.any(axis=0)), SAMPLE_STOCKS)
    widest = evaluator.scorable[:, stocks].sum(axis=1).max()
    dates = evaluator.dates[:: -(-len(evaluator.dates) * widest // SAMPLE_BARS)]
    fitting = ~np.isin(np.arange(len(dates)) * BLOCKS // len(dates), LEFT_OUT)
    few = spread_stocks(evaluator, stocks, screened)
    step = -(-fitting.sum() * min(len(few), screened) // SCREEN_BARS)
    return Sample(evaluator, dates, stocks), fitting, Sample(evaluator, dates[fitting][::step], few)


def period_means(daily: Floats) -> Floats:
    """A skipped date counts as a zero. Those on which windows are first filling count as average ones."""
    filled, first = np.nan_to_num(daily), np.argmax(~np.isnan(daily))
    filled[:first] = filled[first:].mean()
    return np.array([part.mean() for part in np.array_split(filled, PERIODS)])


_NOTHING_SCORED = "no variant could be scored. Propose a different formula, or decline."
