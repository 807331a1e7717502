"""A panel, a program so far and a transcript: the tools with which the agent builds the factor that was asked for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from math import prod

import numpy as np

from localagent.agent.tools import Mistake, Tool
from localagent.assistant.doubts import Doubt, Evidence, inherited, is_condition, missing, unasked, unedited
from localagent.assistant.grammar import DefinedName, Formula, NewName
from localagent.assistant.names import EARLIER, stand_ins
from localagent.assistant.results import Computed, Ended, Spread
from localagent.assistant.workbench import Workbench
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.printer import to_text
from localagent.formula.program import Program
from localagent.formula.readback import read_steps
from localagent.formula.tree import Call, Name, Node, substitute
from localagent.request.reading import Part, Reading

MAX_MISTAKES = 4
_GUESSING = 0.3


class Session(Workbench):
    """No predictive score is shown here, so the model cannot drift from the request toward what scores well."""

    def __init__(
        self, engine: Engine, scope: Scope, reading: Reading, earlier: Node | None, hints: bool = True
    ) -> None:
        """`earlier` is the factor that the request follows up. Without `hints`, steps are not checked against it."""
        super().__init__(engine)
        self.reading, self.earlier, self.hints = reading, earlier, hints
        self.stand_ins = stand_ins(reading, engine.panel)
        self.scope = scope.defining(self.stand_ins | ({EARLIER: earlier} if earlier else {}))
        self.program = Program((), earlier or Name("close"))
        self.written: dict[str, str] = {}
        """Each step's formula, as the model wrote it."""
        self.result: str | None = None

    def tools(self) -> Sequence[Tool]:
        reading = [Tool.of(self.look), *[Tool.of(self.lookup)] * self.hints]
        return [*reading, Tool.of(self.apply), Tool.of(self.check), Tool.of(self.finish), Tool.of(self.decline)]

    def offered(self) -> Sequence[Tool]:
        if sum(exchange.failed for exchange in self.transcript) >= MAX_MISTAKES:
            return [Tool.of(self.finish if self.written else self.decline)]
        return [tool for tool in self.tools() if self.written or "DEFINED_NAME" not in tool.rules.values()]

    @property
    def next_name(self) -> str:
        return next(
            name for n in range(1, 1000) if (name := f"f{n}") not in self.scope and name not in self.scope.defined
        )

    def apply(self, formula: Formula, name: NewName) -> Computed:
        """Compute one step and name it. Later steps may use the name."""
        node = self._new(formula)
        spread, words = self._spread(name, node), self._in_words(node)
        self.program, self.scope = self.program.then(name, node), self.scope.defining({name: node})
        self.written[name] = formula
        if not self.hints:
            return Computed(name, words, spread)
        lacking = missing(self.reading, self.reading.parts, self.evidence(list(self.written)))
        extra = unasked(self.reading, formula, node, self.inherited)
        if len(self.reading.parts) == 1:
            return Computed(name, words, spread, (*lacking, *extra))
        return Computed(name, words, spread, tuple(extra), tuple(dict.fromkeys(str(each.clause) for each in lacking)))

    def check(self, name: DefinedName) -> Computed:
        """See a step in words again, with every doubt about it as the whole answer."""
        node = self._named(name)
        return Computed(name, self._in_words(node), self._spread(name, node), tuple(self.doubts(name)))

    def finish(self, name: DefinedName) -> Ended:
        """End, with the named step as the factor."""
        self.factor, self.result = self._named(name), name
        return Ended.FINISHED

    def best_step(self) -> str:
        """The last, unless an earlier one has all that the request asks for and the model only guessed from there on.

        A clause that explains a factor, or says what it is for, tempts the model to one step more.
        """
        chances = {
            turn.action_input["name"]: turn.drafts.get(turn.action_input["formula"], 1.0)
            for turn in (each.turn for each in self.transcript if each.turn.action == "apply" and not each.failed)
        }
        *earlier, last = self.written
        for name in reversed(earlier) if self.hints else ():
            own = prod(chances[step] for step in self.steps_of(name))
            guessed = prod(chances.values()) < _GUESSING * own or self.doubts(last)
            if guessed and own > _GUESSING and not (is_condition(self.scope.defined[name]) or self.doubts(name)):
                return name
        return last

    def steps_of(self, formula: str) -> list[str]:
        """The steps that the formula uses, directly or not, in order."""
        used = set(re.findall(r"\w+", formula))
        for name, text in reversed(self.written.items()):
            used.update(re.findall(r"\w+", text) if name in used else ())
        return [name for name in self.written if name in used]

    def evidence(self, names: Sequence[str], *drafts: tuple[str, Node]) -> Evidence:
        """Of these steps and drafts, and of the earlier factor, whose parts a follow-up may name only to remove."""
        pairs = [*((self.written[name], self.scope.defined[name]) for name in names), *drafts]
        return Evidence.of([*(node for _, node in pairs), *filter(None, [self.earlier])], [text for text, _ in pairs])

    @cached_property
    def inherited(self) -> Evidence:
        """What a follow-up may use unasked: the earlier factor's parts, and its numbers once rescaled."""
        return inherited(self.reading, self.evidence([]), to_text(self.earlier) if self.earlier else "")

    def doubts(self, name: str) -> list[Doubt]:
        """About the named step as the answer to the whole request."""
        steps = self.steps_of(name)
        found = missing(self.reading, self.reading.parts, self.evidence(steps))
        found += unedited(self.reading, self.scope.defined[name], self.earlier)
        for step in steps:
            found += unasked(self.reading, self.written[step], self.scope.defined[step], self.inherited)
        return list(dict.fromkeys(found))

    def draft_doubts(self, formula: str, clauses: Sequence[Part]) -> list[Doubt]:
        """About a step that is not yet taken, as the answer to these clauses."""
        node = self._new(formula)
        found = missing(self.reading, clauses, self.evidence(self.steps_of(formula), (formula, node)))
        found += unasked(self.reading, formula, node, self.inherited)
        if len(clauses) == len(self.reading.parts):
            found += unedited(self.reading, node, self.earlier)
        with suppress(InputError):  # What the data forbids must be reported, and not be written around.
            if self._spread(self.next_name, node).holds in (0, 1) and clauses:  # All steps at once may be rare.
                found.append(Doubt("a condition that never varies"))
        return found

    def _new(self, formula: str) -> Node:
        node = self._parsed(formula)
        if same := next((step.name for step in self.program.steps if step.node == node), None):
            raise Mistake(f"{same} is that already. Write the next step, or finish.")
        return node

    def _named(self, name: str) -> Node:
        if name not in self.written:
            raise Mistake(f"{name} has not been computed. Apply a formula first.")
        return self.scope.defined[name]

    def _spread(self, name: str, node: Node) -> Spread:
        values = self.engine.array(node)
        present = values[~np.isnan(values)]
        if not len(present):
            raise Mistake(f"{name} has no values. Check for division by zero, or a window longer than the data.")
        if not is_condition(node) and present.min() == present.max():
            raise Mistake(f"{name} has the same value everywhere. Use a column, and terms that do not cancel.")
        return Spread.of(present, int(self.engine.included.sum()), is_condition(node))

    def _in_words(self, node: Node) -> str:
        calls = (step for step in self.program.steps if isinstance(step.node, Call))
        earlier: dict[Node, Node] = {step.node: Name(step.name) for step in calls}
        earlier.pop(node, None)
        return read_steps(Program((), substitute(node, earlier)), self.reading.language, self.engine.panel.frequency)[
            -1
        ][1]
