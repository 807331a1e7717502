"""The tools with which the agent searches along an idea."""

from collections.abc import Sequence

from localagent.agent.tools import Mistake, Tool
from localagent.agent.turn import Turn
from localagent.assistant.grammar import Formula
from localagent.assistant.workbench import Workbench
from localagent.catalogue.entries import named_in
from localagent.search.study import Study

MAX_PROPOSALS = 5
MAX_OPENING_TURNS = 8
"""A model that dithers this long must refine, so that it finishes within a run's default ten steps."""
MAX_IDLE_TURNS = 2
"""So must one that has run out of proposals, and only repeats its last."""
_NATS_A_REFUSAL = 8.0


class SearchBench(Workbench):
    def __init__(self, study: Study) -> None:
        super().__init__(study.engine)  # The search period alone.
        self._study = study
        self._attempts = self._turns = self._last_attempt = 0
        self._refined = False
        self.themed = study.theme is not None

    def tools(self) -> Sequence[Tool]:
        tools = (self.look, self.lookup, self.propose, self.refine, self.finish, self.decline)
        return [Tool.of(tool) for tool in tools]

    def offered(self) -> Sequence[Tool]:
        """Asked once a turn."""
        self._turns += 1
        idle = self._attempts and self._turns - self._last_attempt > MAX_IDLE_TURNS
        if self._refined:
            names = {"finish"}
        elif idle or self._attempts >= MAX_PROPOSALS or self._turns > MAX_OPENING_TURNS:
            names = {"refine"}
        else:
            names = {"look", "lookup", "propose"}
            if self._attempts:
                names.add("refine")
            elif not named_in(self._study.idea, self.scope):  # What the catalogue knows can always be searched.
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

    def propose(self, formula: Formula) -> str:
        """Score a formula that expresses the idea."""
        self._attempts += 1
        self._last_attempt = self._turns
        return str(self._study.propose(self._parsed(formula)))

    def refine(self) -> str:
        """Explore around the proposals, with all the trials that are left."""
        try:
            observation = str(self._study.refine())
        except Mistake:
            self._attempts = self._turns = 0  # Nothing to start from, so proposing opens again.
            raise
        self._refined = True
        return observation

    def finish(self) -> str:
        """End, with the best formula found."""
        self.factor = self._study.best
        if self.factor is None:
            self.refusal = "no formula along this idea could be scored"
        return "Finished."
