"""Working out what does not depend on the data, so that a parameter can choose a branch or give a window."""

import math
import operator
from collections.abc import Callable
from contextlib import suppress

from localagent.formula.native import ARITHMETIC
from localagent.formula.tree import Call, Node, Number, call, fold

MISSING = call("/", 0, 0)
ON_NUMBERS: dict[str, Callable[..., float]] = {
    **ARITHMETIC,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": lambda x, y: bool(x and y),
    "or": lambda x, y: bool(x or y),
    "not": operator.not_,
    "sign": lambda x: (x > 0) - (x < 0),
    "log": math.log,
    "mod": operator.mod,
}
NEUTRAL = {"+": 0, "-": 0, "delay": 0, "*": 1, "/": 1}
"""The second argument that leaves the first as it is."""


def shortcut(name: str, *arguments: Node) -> Node | None:
    """A number, or one of the arguments, if the call comes to no more."""
    numbers = [argument.value for argument in arguments if isinstance(argument, Number)]
    if name in ON_NUMBERS and len(numbers) == len(arguments):
        with suppress(ArithmeticError, ValueError):
            if math.isfinite(value := float(ON_NUMBERS[name](*numbers))):
                return Number(value)
    match arguments:
        case (Number(condition), chosen, otherwise) if name == "where":
            return chosen if condition else otherwise
        case (first, Number(second)) if NEUTRAL.get(name) == second:
            return first
    return None


def simplified(node: Node) -> Node:
    def simpler(part: Node, arguments: list[Node]) -> Node:
        if not isinstance(part, Call):
            return part
        return shortcut(part.operator, *arguments) or Call(part.operator, tuple(arguments))

    return fold(node, simpler)
