"""The thoughts that a turn may have while a factor is built. Each names the part of the request in hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from localagent.assistant.session import Session
from localagent.request.reading import Part, text_of_parts, words_of_parts

QUOTING = "Now: "
_LONGEST_QUOTE = 400


@dataclass(frozen=True)
class Thought:
    text: str
    """As it is recorded, and as a general model writes it."""
    short: str
    """As the specialist writes it."""
    clauses: tuple[Part, ...] = ()


WHOLE = Thought("The whole request.", "all")
JOIN = Thought("Combine the steps.", "join")
FOR_TOOL = {
    "look": Thought("See what the data has.", "look"),
    "lookup": Thought("Look up a name.", "lookup"),
    "check": Thought("Check a step.", "check"),
    "refine": Thought("Explore around these.", "refine"),
    "finish": Thought("Nothing is left.", "done"),
    "decline": Thought("It cannot be built.", "cannot"),
}


def thought_for(tool: str) -> Thought:
    return FOR_TOOL.get(tool) or Thought(f"Use {tool}.", tool)


def quoting(clauses: Sequence[Part]) -> Thought:
    return Thought(f"{QUOTING}{text_of_parts(clauses)}", words_of_parts(clauses), tuple(clauses))


def step_thoughts(session: Session) -> dict[Thought, bool]:
    """Every thought that may lead to a step, and whether it would take up only what no step has yet."""
    parts = session.reading.parts
    runs = {thought: set(range(*span)) for span, thought in _runs(parts)}
    runs[Thought(WHOLE.text, WHOLE.short, parts)] = set(range(len(parts)))
    taken = [each.turn.thought for each in session.transcript if each.turn.action == "apply" and not each.failed]
    used = {place for thought, places in runs.items() if thought.text in taken for place in places}
    thoughts = {thought: used.isdisjoint(places) for thought, places in runs.items()}
    if taken:
        thoughts[JOIN] = taken[-1] not in (JOIN.text, WHOLE.text) and len(taken) > 1
    return thoughts


def _runs(parts: Sequence[Part]) -> Iterator[tuple[tuple[int, int], Thought]]:
    for first, last in combinations_with_replacement(range(len(parts)), 2):
        thought = quoting(parts[first : last + 1])
        if last - first + 1 < len(parts) and len(thought.text) <= _LONGEST_QUOTE:
            yield (first, last + 1), thought
