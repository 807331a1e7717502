"""A parsed formula. Equal calls are one object, so a step that is used many times is stored and computed once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Number:
    """A constant or a window. `-2` is `Number(-2.0)`, never a negated `Number(2.0)`."""

    value: float


@dataclass(frozen=True, slots=True)
class Text:
    """A string to compare a text column with."""

    value: str


@dataclass(frozen=True, slots=True)
class Name:
    """A column, numeric or text, or `returns`."""

    name: str


@dataclass(frozen=True, slots=True, weakref_slot=True, init=False, eq=False)
class Call:
    """An operator applied to arguments. Infix operators are named by their symbol, and unary minus is `neg`."""

    operator: str
    arguments: tuple["Node", ...]
    size: int = field(init=False, repr=False)
    """Nodes, if every shared part were written out."""
    depth: int = field(init=False, repr=False)

    def __new__(cls, operator: str, arguments: tuple["Node", ...]) -> "Call":
        with _LOCK:
            made = _CALLS.get((operator, arguments))
            if made is None:
                made = _CALLS[operator, arguments] = object.__new__(cls)
                size = 1 + sum(map(size_of, arguments))
                depth = 1 + max((part.depth for part in arguments if isinstance(part, Call)), default=0)
                for name, value in (("operator", operator), ("arguments", arguments), ("size", size), ("depth", depth)):
                    object.__setattr__(made, name, value)
            return made

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.operator, self.arguments)


Node = Number | Text | Name | Call
_CALLS: WeakValueDictionary[tuple[str, tuple[Node, ...]], Call] = WeakValueDictionary()
_LOCK = Lock()


def call(operator: str, *arguments: Node | float) -> Call:
    return Call(operator, tuple(Number(float(a)) if isinstance(a, int | float) else a for a in arguments))


def size_of(node: Node) -> int:
    return node.size if isinstance(node, Call) else 1


def walk(node: Node) -> Iterator[Node]:
    """Every occurrence of every node, parents first. Steps can make these astronomically many: see `parts`."""
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)


def parts(*nodes: Node) -> list[Node]:
    """Each distinct node once, after its arguments."""
    found: dict[Node, None] = {}
    pending = [(node, False) for node in reversed(nodes)]
    while pending:
        node, opened = pending.pop()
        if opened or not isinstance(node, Call):
            found[node] = None
        elif node not in found:
            pending += [(node, True), *((argument, False) for argument in reversed(node.arguments))]
    return list(found)


def fold(node: Node, combine: Callable[[Node, list[Result]], Result]) -> Result:
    """`combine(part, its arguments' results)` from the leaves up, once for each distinct part."""
    results: dict[Node, Result] = {}
    for part in parts(node):
        results[part] = combine(part, [results[each] for each in part.arguments] if isinstance(part, Call) else [])
    return results[node]


def substitute(node: Node, replacements: Mapping[Node, Node]) -> Node:
    def rebuilt(part: Node, arguments: list[Node]) -> Node:
        return replacements.get(part) or (Call(part.operator, tuple(arguments)) if isinstance(part, Call) else part)

    return fold(node, rebuilt)


RETURNS = call("pct_change", Name("close"), 1)
"""What the name `returns` stands for."""
