"""Small tools for taking formulas apart and putting them together."""

from collections.abc import Callable, Iterator, Sequence

from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Kind
from localagent.formula.tree import Call, Name, Node, Number, walk

Path = tuple[int, ...]
"""The argument taken at each step down from the root."""


def call(operator: str, *arguments: Node | float) -> Call:
    return Call(operator, tuple(Number(float(a)) if isinstance(a, int | float) else a for a in arguments))


def size(node: Node) -> int:
    """Operators and names. Constants and signs cost a reader nothing."""
    return sum(isinstance(part, Name) or (isinstance(part, Call) and part.operator != "neg") for part in walk(node))


def kinds_of(node: Call) -> list[Kind]:
    """What each argument stands for."""
    parameters = OPERATORS[node.operator].parameters
    return [parameters[min(index, len(parameters) - 1)].kind for index in range(len(node.arguments))]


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


def substituted(node: Node, old: Node, new: Node) -> Node:
    """Every occurrence changes, so that `x / ts_mean(x, 20)` stays a ratio of one thing to itself."""
    if node == old:
        return new
    if isinstance(node, Call):
        return Call(node.operator, tuple(substituted(argument, old, new) for argument in node.arguments))
    return node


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
