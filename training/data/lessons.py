"""A request with the turns that answer it, and that as the text that the specialist learns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from localagent.agent.turn import Turn
from localagent.assistant import specialist
from localagent.assistant.names import EARLIER, USUAL_COLUMNS
from localagent.assistant.thoughts import FOR_TOOL, JOIN, WHOLE, quoting
from localagent.formula.checker import Scope
from localagent.request.reading import Reading

BARS = ("open", "high", "low", "close", "volume")
STEP_NAMES = tuple(f"f{number}" for number in range(1, 10))
_MARK = re.compile(r"\{([a-h]):((?:[^{}]|\{[^{}]*\})*)\}")


@dataclass(frozen=True)
class Lesson:
    reading: Reading
    scope: Scope
    formulas: tuple[str, ...] = ()
    """The steps, which call one another f1, f2, ...; or a search's proposals."""
    clauses: tuple[range, ...] = ()
    """For each step of several, the clauses that it takes up. The one that only joins the others has none."""
    earlier: str | None = None
    refusal: str | None = None
    search: bool = False

    def turns(self) -> Iterator[Turn]:
        if self.refusal:
            yield Turn(thought=FOR_TOOL["decline"].short, action="decline", action_input={"reason": self.refusal})
        for place, formula in enumerate(self.formulas):
            if self.search:
                yield Turn(thought=WHOLE.short, action="propose", action_input={"formula": formula})
                continue
            taken = [self.reading.parts[index] for index in self.clauses[place]] if self.clauses else None
            thought = WHOLE if taken is None else quoting(taken) if taken else JOIN
            yield Turn(
                thought=thought.short, action="apply", action_input={"formula": formula, "name": STEP_NAMES[place]}
            )

    def pieces(self) -> list[tuple[str, bool]]:
        """Each piece of text that the model reads, and whether it is the model's to write."""
        pieces = [(specialist.opening(self.reading, self.scope, self.earlier, self.search), False)]
        for turn in self.turns():
            *written, ending = specialist.passage_of(turn)
            pieces += [*((piece, piece != specialist.VALUE_OPENING) for piece in written), (ending, False)]
        # After a step on the whole request, or one that joins the rest, the grammar leaves only finishing.
        return [*pieces, (FOR_TOOL["finish"].short, True)] if self.clauses and self.clauses[-1] else pieces[:-1]


def scope_with(columns: Sequence[str], group: str) -> Scope:
    return Scope(tuple(dict.fromkeys((*BARS, *USUAL_COLUMNS, "vwap", *columns))), (group,))


def with_step_names(scope: Scope) -> Scope:
    return replace(scope, numeric=(*scope.numeric, *STEP_NAMES, EARLIER))


def unmarked(request: str) -> tuple[str, list[tuple[str, range]]]:
    """The request without its `{a:...}` marks, and where each step's words stand in it."""
    text, spans, end = "", [], 0
    for mark in _MARK.finditer(request):
        text += request[end : mark.start()]
        spans.append((mark[1], range(len(text), len(text) + len(mark[2]))))
        text, end = text + mark[2], mark.end()
    return text + request[end:], spans


def clauses_of_spans(reading: Reading, spans: Sequence[range]) -> list[range] | None:
    """The run of clauses that each span of the request's text covers. None if one covers none."""
    joined = "\0".join(part.text for part in reading.parts)
    blocks = SequenceMatcher(None, reading.text, joined, autojunk=False).get_matching_blocks()
    clause_at = {a + step: joined.count("\0", 0, b + step) for a, b, size in blocks for step in range(size)}
    runs = []
    for span in spans:
        hits = [clause_at[place] for place in span if place in clause_at]
        covered = [n for n in set(hits) if hits.count(n) >= 0.4 * min(len(reading.parts[n].text), len(hits))]
        if not covered:
            return None
        runs.append(range(min(covered), max(covered) + 1))
    return runs
