"""How much history a formula needs."""

from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Kind, Reach
from localagent.formula.shorthands import expanded
from localagent.formula.tree import Call, Node, Number, fold


def lookback(node: Node) -> int | None:
    """How many of a stock's bars before today its value depends on; None if there is no bound."""
    return fold(expanded(node), _lookback)


def _lookback(node: Node, inner: list[int | None]) -> int | None:
    if not isinstance(node, Call):
        return 0
    operator, bounded = OPERATORS[node.operator], [bars for bars in inner if bars is not None]
    if operator.reach is Reach.HISTORY or len(bounded) < len(inner):
        return None
    if operator.reach is Reach.TODAY:
        return max(bounded, default=0)
    given = zip(operator.parameters_for(len(inner)), node.arguments, strict=True)
    window = next((argument for parameter, argument in given if parameter.kind is Kind.WINDOW), Number(1))
    if not isinstance(window, Number):
        return None
    return max(bounded, default=0) + int(window.value) - (operator.reach is Reach.WINDOW)
