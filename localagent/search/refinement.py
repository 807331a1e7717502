"""Spending the trials in rounds: screen many formulas on a few stocks, and collect those that would add most."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from localagent.catalogue.entries import CATALOGUE
from localagent.combine.trees import size
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.search import templates
from localagent.search.collection import SCALES, Candidate, Collection
from localagent.search.core import MAX_TERM_SIZE, Core
from localagent.search.edits import Editor, has_cancelling_step, has_hasty_step, has_idle_step, has_repeated_step
from localagent.search.terms import Term, TermFinder, values_of
from localagent.search.theme import Theme, own_columns
from localagent.search.trials import Judge, Refusal, Trial, Trials

SMALLEST_ROUND, LARGEST_ROUND = 25, 2000
CAPACITY = 800
SAME_NICHE, OPENING_NICHE = 0.95, 0.9
"""A formula that correlates more than this with one in the collection is not collected."""
LONGEST_OPENER = 24
OPENING_COLUMN_FORMULAS = 200
LABEL_SHARE = 0.2
"""How far the screen's target leans from the forecast to the returns, so that what the forecast misses is found."""
FRESH_SHARE, FRESH_SHARE_ON_AN_IDEA = 0.5, 0.25
PATIENCE = 500
"""Draws in a row that give nothing new before the neighbourhood counts as exhausted."""
MIN_GROUP = 4
JUDGED_AGAINST = 40
"""The most terms that the screen regresses out of a trial."""

Draw = tuple[Node, Core | None]


class Refinement:
    """A round depends only on the seed, its number and the collection, so a search can go on from any round's end."""

    def __init__(self, trials: Trials, collection: Collection, seed: int, factors: int, *, discover: bool) -> None:
        self.trials, self.collection = trials, collection
        self.cores: list[Core] = []
        """Of the idea's seeds. With none, the search ranges over everything."""
        self.rounds = 0
        panel = collection.sample.evaluator.scorer.engine.panel
        self.scope, self._groups = Scope.of(panel), _groups(panel)
        self.columns = [name for name in own_columns(self.scope) if name not in trials.barred]
        self.longest_window = max(len(collection.sample.evaluator.dates) // 6, 5)
        self._seed, self._discover = seed, discover
        self._terms = min(2 * factors, JUDGED_AGAINST)
        self._places = collection.sample.places_of(trials.screen)
        # Most draws repeat an earlier one, and reading and checking them again costs as much as screening.
        self._read: dict[str, Node | None] = {}
        self._met: set[Draw] = set()

    def open(self, starts: Sequence[Node]) -> None:
        """The first round: the library, the user's columns, the templates and the catalogue, whatever they score."""
        own = self._parsed(templates.about_columns(self.columns)[:OPENING_COLUMN_FORMULAS])
        usual, entries = self._parsed(list(templates.opening())), list[Node]()
        for entry in CATALOGUE:
            with suppress(InputError):
                entries.append(entry.tree(self.scope, {}))
        share = len(usual) // 3
        for node in (*starts, *own[:60], *usual[:share], *entries, *own[60:], *usual[share:]):
            if self.trials.left and (found := self._tried(node, self._core_for(node), LONGEST_OPENER)):
                self._collect(*found, OPENING_NICHE)
        self.rounds += 1

    def advance(self, direction: Theme | None = None) -> bool:
        """One round, along `direction` if there is one. False if nothing new could be drawn."""
        trials, random = self.trials, Random(f"{self._seed} {self.rounds}")
        judge, parents = self._prepared(random)
        draw = self._drawer(random, parents, direction)
        count = min(max(trials.spent // 2, SMALLEST_ROUND), LARGEST_ROUND)
        start, screened = trials.spent, self._screened(draw, count)
        best = heapq.nlargest(self._quota(count) * 2, screened, key=lambda found: judge.merit(found[0]))
        room = len(self.collection.candidates) + self._quota(trials.spent - start)
        for found in best:
            if len(self.collection.candidates) < room:
                self._collect(*found, SAME_NICHE)
        self.rounds += 1
        return trials.spent - start == count

    def leaders(self, count: int) -> list[Candidate]:
        """The formulas that the set would be made of now, the most useful first."""
        regression, candidates = self.collection.regression(), self.collection.candidates
        terms = TermFinder(self.collection).singles(regression.forecast(regression.weights), count)
        return [candidates[place] for place in dict.fromkeys(term[0].candidate for term in terms)]

    def _quota(self, screened: int) -> int:
        return math.ceil((1.6 if self._discover else 0.8) * math.sqrt(screened))

    def _prepared(self, random: Random) -> tuple[Judge, list[Candidate]]:
        collection, screen = self.collection, self.trials.screen
        regression, candidates = collection.regression(), collection.candidates
        terms: list[Term] = TermFinder(collection).singles(regression.forecast(regression.weights), self._terms)
        forecast = np.zeros(len(self._places), np.float32)
        for candidate, (linear, square) in zip(candidates, regression.weights.reshape(-1, 2) * SCALES, strict=True):
            ranks = candidate.ranks(self._places)
            forecast += ranks * (np.float32(linear) + np.float32(square) * ranks)
        target = forecast + np.float32(LABEL_SHARE) * (collection.sample.label.take(self._places) - forecast)
        members = [
            *(c[screen.valid] for c in screen.controls),
            *(values_of(t, candidates, self._places) for t in terms),
        ]
        chosen = [candidates[term[0].candidate] for term in terms]
        strongest = heapq.nlargest(8, candidates, key=lambda candidate: candidate.score(collection.fitting))
        parents = [*chosen, *chosen, *strongest, *random.choices(candidates, k=len(chosen) + 4)]
        collection.trim(CAPACITY, regression.weights, {parent.node for parent in parents})
        return Judge(target, members), parents

    def _drawer(self, random: Random, parents: list[Candidate], direction: Theme | None) -> Callable[[], Draw | None]:
        editor = Editor(random, self._groups, self.longest_window)

        def fresh() -> Draw | None:
            nodes = self._parsed([templates.drawn(random, self.columns, self._groups, self.longest_window)])
            return (nodes[0], self._core_for(nodes[0], random)) if nodes else None

        def edited() -> Draw | None:
            parent = random.choice(parents)
            node = editor.edited(parent.node)
            while random.random() < 0.3:
                node = editor.edited(node)
            flaws = (has_idle_step, has_repeated_step)
            return None if any(has(node) and not has(parent.node) for has in flaws) else (node, parent.core)

        def draw() -> Draw | None:
            drawn = fresh() if random.random() < (FRESH_SHARE_ON_AN_IDEA if self.cores else FRESH_SHARE) else edited()
            return None if drawn and direction and direction.lacking_in(drawn[0]) else drawn

        return draw

    def _screened(self, draw: Callable[[], Draw | None], count: int) -> Iterator[tuple[Trial, Core | None]]:
        goal, idle = self.trials.spent + count, 0
        while self.trials.spent < goal and self.trials.left and idle < PATIENCE:
            drawn = draw()
            found = drawn and self._tried(*drawn, MAX_TERM_SIZE)
            idle = 0 if found else idle + 1
            if found:
                yield found

    def _tried(self, node: Node, core: Core | None, longest: int) -> tuple[Trial, Core | None] | None:
        if (self.cores and core is None) or (node, core) in self._met:
            return None
        self._met.add((node, core))
        try:
            node = self.trials.sound(node)
            if has_cancelling_step(node) or has_hasty_step(node):
                return None
            if not (core.written_into(node) if core else size(node) <= longest):
                return None
            trial = self.trials.run(node, core)
        except Refusal:
            return None
        return (trial, core) if trial.new else None

    def _collect(self, trial: Trial, core: Core | None, niche: float) -> None:
        if self.collection.likeness(trial.sketch) < niche:
            self.collection.add(trial.node, core, trial.sketch)

    def _core_for(self, node: Node, random: Random | None = None) -> Core | None:
        cores = [core for core in self.cores if core.written_into(node)]
        return None if not cores else random.choice(cores) if random else cores[0]

    def _parsed(self, formulas: Sequence[str]) -> list[Node]:
        for formula in formulas:
            if formula not in self._read:
                self._read[formula] = None
                with suppress(InputError):
                    self._read[formula] = parse(formula, self.scope)
        return [node for formula in formulas if (node := self._read[formula]) is not None]


def _groups(panel: Panel) -> tuple[str, ...]:
    """Text columns such as a sector, and not such as a name."""
    stocks = panel.frame["symbol"].n_unique()
    return tuple(name for name in panel.text_columns if 1 < panel.frame[name].n_unique() <= stocks / MIN_GROUP)
