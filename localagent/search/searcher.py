"""The searching half of a study. It is given the search period's rows and can reach no others."""

from contextlib import suppress
from functools import cached_property

from localagent.agent.tools import Mistake
from localagent.catalogue.entries import lookup, named_in, words_of
from localagent.combine.trees import with_windows
from localagent.formula.checker import Scope
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.search.canonical import simplified, stripped
from localagent.search.core import Core
from localagent.search.refinement import Refinement
from localagent.search.results import Refined, Scored
from localagent.search.theme import Theme
from localagent.search.trials import Refusal, Sparse, Trial, Trials

CATALOGUE_SEEDS = 4


class Searcher:
    def __init__(self, trials: Trials, idea: str, seed: int, theme: Theme) -> None:
        self.trials = trials
        self.refinement = Refinement(trials, seed, theme)
        self._idea = idea
        self._theme = theme
        self._refined = False

    def vet(self, node: Node) -> None:
        try:
            self._keep_to_the_idea(node := self.trials.sound(node))
        except Refusal as refusal:
            raise Mistake(str(refusal)) from None
        if any(seed.node == node for seed in self.refinement.seeds):
            raise Mistake("it was proposed before.")

    def propose(self, node: Node) -> Scored:
        if self._refined or not self.trials.left:
            raise Mistake(f"no trials are left. {'Finish' if self._refined else 'Refine'} now.")
        try:
            self._keep_to_the_idea(self.trials.sound(node))
            trial = self._plant(node)
        except Refusal as refusal:
            raise Mistake(str(refusal)) from None
        changed = trial.node != stripped(simplified(node), ranked=self.trials.evaluator.objective != "ic")
        score = trial.score and trial.sign * trial.score
        return Scored(trial.node, changed, score, int((trial.periods > 0).sum()), len(trial.periods), trial.eligible)

    def refine(self) -> Refined:
        if self._refined:
            raise Mistake("you already refined. Finish now.")
        for node in self._near_the_idea():
            if self.trials.left:
                with suppress(Refusal):
                    self._plant(node)
        if not self.refinement.seeds:
            raise Mistake("there is nothing to refine. Propose a formula first.")
        self.refinement.run()
        best = self.trials.best
        if best is None:
            raise Mistake("no variant could be scored. Propose a different formula, or decline.")
        self._refined = True
        return Refined(self.trials.spent, best.score or 0.0)

    @property
    def checks_the_idea(self) -> bool:
        return bool(self._definition or self._theme.subjects)

    def _keep_to_the_idea(self, node: Node) -> None:
        if lacking := self._theme.lacking_in(node):
            raise Refusal(f"it is about something else. The idea needs {' and '.join(lacking)}.")
        sketcher = self.trials.sketcher
        if self._definition and not self._definition.admits(node, sketcher.sketch(node), sketcher.controls):
            raise Refusal("it is about something else. Propose a formula for the idea itself.")

    @cached_property
    def _definition(self) -> Core | None:
        """Only an idea that is just a catalogue name has one: "volatility of volume" is not about volatility."""
        scope = Scope.of(self.trials.engine.panel)
        for entry in named_in(self._idea, scope):
            if words_of(self._idea) in map(words_of, entry.names):
                with suppress(Refusal):
                    node = self.trials.sound(entry.tree(scope, {}))
                    return Core.of(node, self.trials.sketcher, self.refinement.longest_window, self._theme)
        return None

    def _plant(self, node: Node) -> Trial:
        """A formula whose windows leave too many bars empty is tried with half of them, and so on."""
        node = self.trials.sound(node)
        try:
            trial = self.trials.score(node)
        except Sparse as sparse:
            shorter = with_windows(node, lambda window: window // 2 if window > 20 else window)
            if shorter == node:
                raise
            try:
                return self._plant(shorter)
            except Refusal:
                raise sparse from None
        self.refinement.plant(trial)
        return trial

    def _near_the_idea(self) -> list[Node]:
        """Entries that the idea names. Those that merely resemble it serve only if there is nothing else."""
        scope = Scope.of(self.trials.engine.panel)
        entries = named_in(self._idea, scope)
        if self._idea and not entries and not self.refinement.seeds:
            entries = lookup(self._idea, scope)
        formulas = (entry.formula_for(scope) for entry in entries[:CATALOGUE_SEEDS])
        nodes = [parse(formula, scope) for formula in formulas if formula]
        return [node for node in nodes if not self._theme.lacking_in(node)]
