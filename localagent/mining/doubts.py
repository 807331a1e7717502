"""Where a formula seems to differ from the request that it answers."""

from localagent.formula.checker import Scope
from localagent.formula.tree import Node, Number, walk
from localagent.mining.numbers import quantities_in


def doubts(request: str, node: Node, scope: Scope) -> list[str]:
    used = {abs(part.value) for part in walk(node) if isinstance(part, Number)}
    return [
        f"the request has {quantity.readings[0]:g}, but the formula does not."
        for quantity in quantities_in(request)
        if quantity.counted and quantity.readings[0] > 2 and used.isdisjoint(quantity.readings)
    ]


def missing_columns(request: str, scope: Scope) -> list[str]:
    return [name for name in ("pe", "pb") if name in request.lower().split() and name not in scope.numeric]
