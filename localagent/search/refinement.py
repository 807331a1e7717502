"""Spending the trials: edit the fittest formulas and those that best complement them, then try their blends."""

from contextlib import suppress
from random import Random

from localagent.catalogue.entries import CATALOGUE
from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.search.core import Core
from localagent.search.edits import Editor, has_cancelling_step, has_idle_step, has_repeated_step
from localagent.search.pool import Pool
from localagent.search.theme import Theme
from localagent.search.trials import Refusal, Trial, Trials

ROUND = 16
OPENING_SHARE = 0.2
"""The share of trials that goes evenly to the seeds, whatever they scored."""
BORROWED_SHARE = 0.15
"""At most this share goes to catalogue entries that behave like a seed."""
BLEND_TRIALS = 24
PATIENCE = 500
"""Edits in a row that give nothing new before the neighbourhood counts as exhausted."""
MIN_GROUP = 4


class Refinement:
    def __init__(self, trials: Trials, seed: int, theme: Theme) -> None:
        self._trials = trials
        self._theme = theme
        self._random = Random(seed)
        self._scope = Scope.of(trials.engine.panel)
        self._editor = Editor(self._random, _groups(trials.engine.panel), longest_window=len(trials.dates) // 6)
        self.longest_window = self._editor.windows[-1]
        self._cores: dict[Node, Core] = {}
        self.seeds: list[Trial] = []
        self.pool = Pool(trials)

    def plant(self, trial: Trial) -> None:
        self.seeds.append(trial)
        self._cores[trial.node] = Core.of(trial.node, self._trials.sketcher, self.longest_window, self._theme)
        self.pool.offer(trial)

    def run(self) -> None:
        trials = self._trials
        reserve = min(BLEND_TRIALS, trials.left // 5)
        self._borrow(int(BORROWED_SHARE * trials.left))
        opening_ends = trials.spent + OPENING_SHARE * trials.left
        while trials.left > reserve:
            parents = self.seeds if trials.spent < opening_ends else self._parents()
            if not self._breed(parents, min(ROUND, trials.left - reserve)):
                if trials.spent >= opening_ends:
                    break
                opening_ends = 0
        for blend in self.pool.blends():
            for node in blend.forms:
                if trials.left:
                    with suppress(Refusal):
                        trials.score(node, terms=len(blend.terms))

    def _borrow(self, count: int) -> None:
        """Try catalogue entries as variants of the seeds, since they hold shapes that edits seldom reach."""
        relatives = []
        for entry in CATALOGUE:
            with suppress(FormulaError, Refusal):
                node = self._trials.sound(entry.tree(self._scope, {}))
                if cores := [core for seed in self.seeds if (core := self._cores[seed.node]).written_into(node)]:
                    relatives.append((node, self._random.choice(cores)))
        for node, core in self._random.sample(relatives, min(count, len(relatives))):
            self._try(node, core)

    def _parents(self) -> list[Trial]:
        """A formula listed twice is chosen twice as often."""
        members = self.pool.members
        in_blends = [term for blend in self.pool.blends()[:4] for _, term in blend.terms]
        others = self._random.sample(members, min(4, len(members)))
        return [*members[:3], *members[:8], *in_blends, *others, *self._random.choices(self.seeds, k=2)]

    def _breed(self, parents: list[Trial], count: int) -> bool:
        """Score `count` new variants; False if there are not that many to be found."""
        return all(any(self._vary(self._random.choice(parents).node) for _ in range(PATIENCE)) for _ in range(count))

    def _vary(self, parent: Node) -> bool:
        node = self._editor.edited(parent)
        while self._random.random() < 0.3:
            node = self._editor.edited(node)
        flaws = (has_repeated_step, has_cancelling_step)
        if has_idle_step(node) or any(has_flaw(node) and not has_flaw(parent) for has_flaw in flaws):
            return False
        return self._try(node, self._cores[parent])

    def _try(self, node: Node, core: Core) -> bool:
        try:
            check(node, self._scope)
            node = self._trials.sound(node)
            if not core.written_into(node):
                return False
            trial = self._trials.score(node, core)
        except (FormulaError, Refusal):
            return False
        self._cores[node] = core
        self.pool.offer(trial)
        return True


def _groups(panel: Panel) -> tuple[str, ...]:
    """Text columns such as a sector, and not such as a name."""
    stocks = panel.frame["symbol"].n_unique()
    return tuple(name for name in panel.text_columns if 1 < panel.frame[name].n_unique() <= stocks / MIN_GROUP)
