"""A parsed formula. Nodes are immutable and hashable, so equal subtrees share one result."""

from collections.abc import Iterator
from dataclasses import dataclass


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


@dataclass(frozen=True, slots=True)
class Call:
    """An operator applied to arguments. Infix operators are named by their symbol, and unary minus is `neg`."""

    operator: str
    arguments: tuple["Node", ...]


Node = Number | Text | Name | Call


def walk(node: Node) -> Iterator[Node]:
    """Every node of the tree, parents first."""
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)
