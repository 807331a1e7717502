"""Small tools for taking formulas apart and putting them together."""

from collections.abc import Callable, Iterator, Sequence

from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Kind
from localagent.formula.tree import Call, Name, Node, Number, call, fold

Path = tuple[int, ...]
"""The argument taken at each step down from the root."""


def size(node: Node) -> int:
    """Operators and names. Constants and signs cost a reader nothing."""

    def counted(part: Node, inner: list[int]) -> int:
        return sum(inner) + (isinstance(part, Name) or (isinstance(part, Call) and part.operator != "neg"))

    return fold(node, counted)


def kinds_of(node: Call) -> list[Kind]:
    """What each argument stands for."""
    return [parameter.kind for parameter in OPERATORS[node.operator].parameters_for(len(node.arguments))]


def places(node: Node, kind: Kind = Kind.SERIES, path: Path = ()) -> Iterator[tuple[Path, Node, Kind]]:
    yield path, node, kind
    if isinstance(node, Call):
        for index, (argument, role) in enumerate(zip(node.arguments, kinds_of(node), strict=True)):
            yield from places(argument, role, (*path, index))


def replaced(node: Node, path: Path, new: Node) -> Node:
    if not path or not isinstance(node, Call):
        return new
    arguments = list(node.arguments)
    arguments[path[0]] = replaced(arguments[path[0]], path[1:], new)
    return Call(node.operator, tuple(arguments))


def with_windows(node: Node, change: Callable[[float], float]) -> Node:
    """Change every window, as far as its operator allows."""
    if not isinstance(node, Call):
        return node
    arguments = (
        Number(float(max(round(change(argument.value)), OPERATORS[node.operator].min_window)))
        if kind is Kind.WINDOW and isinstance(argument, Number)
        else with_windows(argument, change)
        for argument, kind in zip(node.arguments, kinds_of(node), strict=True)
    )
    return Call(node.operator, tuple(arguments))


def negated(node: Node) -> Node:
    match node:
        case Call("neg", (inner,)):
            return inner
        case Call("-", (left, right)):
            return call("-", right, left)
    return call("neg", node)


def weighted_sum(terms: Sequence[tuple[float, Node]]) -> Node:
    """Written as a person would: positive terms first, and no weights of 1."""
    total: Node | None = None
    for weight, node in sorted(terms, key=lambda term: term[0] < 0):
        term = node if abs(weight) == 1 else call("*", abs(weight), node)
        if total is not None:
            total = call("+" if weight > 0 else "-", total, term)
        elif weight > 0:
            total = term
        else:
            total = call("neg", node) if weight == -1 else call("*", weight, node)
    if total is None:
        raise ValueError("a sum needs a term")
    return total
