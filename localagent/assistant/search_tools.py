"""The tools with which the agent searches along an idea."""

from collections.abc import Sequence

from localagent.agent.tools import FreeText, Mistake, Tool
from localagent.agent.turn import Turn
from localagent.assistant.grammar import Formula
from localagent.assistant.workbench import Workbench
from localagent.catalogue.entries import named_in
from localagent.formula.checker import Scope
from localagent.search.results import Explored, Refined, Scored
from localagent.search.study import Study

MAX_ATTEMPTS = 5
MAX_OPENING_TURNS = 8
"""A model that dithers this long must refine, so that it finishes within a run's steps."""
MAX_IDLE_TURNS = 2
"""So must one that has run out of proposals, and only looks things up."""
_NATS_A_REFUSAL = 8.0


class SearchBench(Workbench):
    def __init__(self, study: Study, scope: Scope | None = None) -> None:
        super().__init__(study.engine)  # The search period alone.
        self.scope = scope or self.scope
        self._study = study
        self._attempts = self._turns = self._last_attempt = 0
        # What the catalogue knows can always be searched, and so can the user's own columns.
        self._searchable = bool(not study.idea or study.theme.columns or named_in(study.idea, self.scope))

    def tools(self) -> Sequence[Tool]:
        tools = (self.look, self.lookup, self.propose, self.explore, self.refine, self.finish, self.decline)
        return [Tool.of(tool) for tool in tools if self._study.options.discover or tool != self.explore]

    def offered(self) -> Sequence[Tool]:
        """Asked once a turn."""
        self._turns += 1
        idle = self._attempts and self._turns - self._last_attempt > MAX_IDLE_TURNS
        if self._study.best:
            names = {"finish"}
        elif idle or self._attempts >= MAX_ATTEMPTS or self._turns > MAX_OPENING_TURNS:
            names = {"refine"}
        else:
            names = {"look", "lookup", "propose", "explore"}
            if self._attempts or self._study.options.discover:
                names.add("refine")
            if not (self._attempts or self._searchable):
                names.add("decline")
        return [tool for tool in self.tools() if tool.name in names]

    def cost(self, turn: Turn) -> float:
        """How much likelier a draft that would be refused must be, in nats, to be preferred to one that would not."""
        if turn.action == "propose":
            try:
                self._study.vet(self._parsed(turn.action_input["formula"]))
            except Mistake:
                return _NATS_A_REFUSAL
        return 0.0

    def propose(self, formula: Formula) -> Scored:
        """Score a formula that expresses the idea."""
        self._attempts, self._last_attempt = self._attempts + 1, self._turns
        return self._study.propose(self._parsed(formula))

    def explore(self, direction: FreeText) -> Explored:
        """Try many formulas of one kind, such as volume or overnight gaps, and see which kinds the set still lacks."""
        self._attempts, self._last_attempt = self._attempts + 1, self._turns
        return self._study.explore(direction)

    def refine(self) -> Refined:
        """Explore around the proposals, with all the trials that are left."""
        try:
            return self._study.refine()
        except Mistake:
            self._attempts = self._turns = 0  # Nothing to start from, so proposing opens again.
            self._searchable = False
            raise

    def finish(self) -> str:
        """End, with the best formula found."""
        self.factor = self._study.best
        return "Finished."
