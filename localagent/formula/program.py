"""A formula in named steps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from string import ascii_lowercase
from typing import NamedTuple

from localagent.formula.tree import Call, Name, Node, parts

SHORTEST_SHARED_STEP = 7
LONGEST_STEP = 30
"""Both in nodes."""


class Step(NamedTuple):
    name: str
    node: Node


@dataclass(frozen=True)
class Program:
    """Each node is a whole formula in the panel's columns, so `result` needs no step to be computed."""

    steps: tuple[Step, ...]
    result: Node

    @classmethod
    def of(cls, node: Node) -> "Program":
        """The steps that a reader would want: one for each large part that recurs, and enough to keep all short."""
        everything = parts(node)
        calls = [part for part in everything if isinstance(part, Call)]
        uses, chosen = Counter[Node]([node]), set[Node]()
        for part in reversed(calls):
            if uses[part] > 1 and part.size >= SHORTEST_SHARED_STEP:
                chosen.add(part)
            for argument in part.arguments:
                uses[argument] += 1 if part in chosen else uses[part]
        written: dict[Node, int] = {}

        def length(part: Node) -> int:
            return 1 if part in chosen else written.get(part, 1)

        for part in calls:
            for argument in sorted(part.arguments, key=length, reverse=True):
                if sum(map(length, part.arguments)) >= LONGEST_STEP and length(argument) >= SHORTEST_SHARED_STEP:
                    chosen.add(argument)
            written[part] = 1 + sum(map(length, part.arguments))
        columns = {part.name.lower() for part in everything if isinstance(part, Name)}
        names = (name for name in _letters() if name not in columns)
        return cls(tuple(Step(next(names), part) for part in calls if part in chosen), node)

    @property
    def defined(self) -> dict[str, Node]:
        """What each name stands for after the last step, as `Scope.defined` takes it."""
        return dict(self.steps)

    def then(self, name: str, node: Node) -> "Program":
        """With one more step, which is the result."""
        return Program((*self.steps, Step(name, node)), node)

    def needed(self) -> dict[Node, str]:
        """The steps that the result uses, arguments first, under names that hide no column and no other step."""
        given = {node: name for name, node in reversed(self.steps) if isinstance(node, Call)}
        everything = parts(self.result)
        taken = {part.name for part in everything if isinstance(part, Name)}
        names: dict[Node, str] = {}
        for part in everything[:-1]:
            if part in given:
                spellings = (f"{given[part]}_{number}" if number > 1 else given[part] for number in count(1))
                names[part] = next(name for name in spellings if name not in taken)
                taken.add(names[part])
        return names


def _letters() -> Iterator[str]:
    return (f"{letter}{number if number > 1 else ''}" for number in count(1) for letter in ascii_lowercase)
