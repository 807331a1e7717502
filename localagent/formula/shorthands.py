"""Operators that are defined as formulas in the others."""

from functools import lru_cache

from localagent.formula.checker import Scope
from localagent.formula.native import Native
from localagent.formula.operators import OPERATORS
from localagent.formula.reader import Reader
from localagent.formula.tree import RETURNS, Call, Name, Node, fold


def expanded(node: Node) -> Node:
    """The same formula without shorthands, and with `returns` written out."""
    return fold(node, _expanded)


def _expanded(node: Node, arguments: list[Node]) -> Node:
    if not isinstance(node, Call):
        return RETURNS if node == Name("returns") else node
    rebuilt = Call(node.operator, tuple(arguments))
    return expanded(written_out(rebuilt)) if OPERATORS[node.operator].formula else rebuilt


@lru_cache(maxsize=1024)
def written_out(node: Call) -> Node:
    """One shorthand's formula, with its arguments in place."""
    operator = OPERATORS[node.operator]
    arguments = {parameter.name: each for parameter, each in zip(operator.parameters, node.arguments, strict=True)}
    return Reader(operator.formula, Native(Scope(("close", *operator.columns), defined=arguments))).read()
