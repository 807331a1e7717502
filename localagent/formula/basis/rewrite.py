"""Rewrites a formula so that, computed on bars as they traded, each window is on the basis of its last bar.

Only operators over time need this. Most commute with a rescaling: their arguments go onto one continuous basis, and
their result back to each day's. The rest are computed again around each corporate action.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from localagent.formula.basis.mixtures import refuse_mixtures
from localagent.formula.basis.replay import Host, Replay
from localagent.formula.basis.scaling import OWN_DAY, SHIFTS, column_units, exact_unit, rescaling
from localagent.formula.kernels.floats import Floats
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis
from localagent.formula.tree import Call, Name, Node, Number, call, fold
from localagent.formula.units import PURE, Unit
from localagent.panel.panel import Panel


@dataclass(frozen=True, eq=False)
class _Part:
    source: Node
    node: Node
    """Gives the source's value on each day's own basis."""
    unit: Unit | None
    arguments: list["_Part"]


class Basis:
    def __init__(self, panel: Panel, host: Host) -> None:
        self._panel = panel
        self._host = host
        self._names: dict[object, Name] = {}
        self._columns: dict[str, Callable[[], Floats]] = {}
        self._numbers = count()

    def rewritten(self, node: Node) -> Node:
        """`node` has no shorthands. The result may name columns that only `column` gives."""
        if self._panel.estimated:
            refuse_mixtures(node, self._panel)
        if self._panel.price_factor is None and self._panel.share_factor is None:
            return node
        return fold(node, self._part).node

    def column(self, name: str) -> Floats | None:
        return self._columns[name]() if name in self._columns else None

    @cached_property
    def _units(self) -> dict[str, Unit]:
        return column_units(self._panel)

    def _part(self, source: Node, arguments: list[_Part]) -> _Part:
        if not isinstance(source, Call):
            return _Part(
                source, source, self._units.get(source.name, OWN_DAY) if isinstance(source, Name) else PURE, []
            )
        unit = exact_unit(source, [each.unit for each in arguments])
        part = _Part(source, Call(source.operator, tuple(each.node for each in arguments)), unit, arguments)
        if OPERATORS[source.operator].axis is not Axis.TIME:
            return part
        return _Part(
            source, self._replayed(part) if unit is None else self._commuted(source, arguments), unit, arguments
        )

    def _commuted(self, source: Call, arguments: list[_Part]) -> Node:
        parameters = OPERATORS[source.operator].parameters_for(len(arguments))
        units = [
            rescaling(each.unit) if each.unit and not (parameter.condition or parameter.kind.is_number) else PURE
            for parameter, each in zip(parameters, arguments, strict=True)
        ]
        continuous = (self._scaled(each.node, unit, "*", "+") for each, unit in zip(arguments, units, strict=True))
        return self._scaled(Call(source.operator, tuple(continuous)), exact_unit(source, units) or PURE, "/", "-")

    def _scaled(self, node: Node, unit: Unit, plain: str, logged: str) -> Node:
        if (scale := self._scale(unit)) is None:
            return node
        return call(logged, node, call("log", scale)) if unit.logged else call(plain, node, scale)

    def _scale(self, unit: Unit) -> Name | None:
        """The column that takes a value of this unit from its own day's basis to the continuous one."""
        factors = (self._panel.price_factor, self._panel.share_factor)
        powers = (unit.power_of("price"), -unit.power_of("shares"))
        terms = [(factor, power) for factor, power in zip(factors, powers, strict=True) if factor is not None and power]

        def scale() -> Floats:
            first, *rest = (factor.to_numpy() ** power if power != 1 else factor.to_numpy() for factor, power in terms)
            return np.asarray(first * rest[0] if rest else first)

        return self._named(powers, scale) if terms else None

    def _replayed(self, part: _Part) -> Node:
        replay = Replay(part.node, self._host)
        traced: dict[Node, Node] = {}
        pending = [part]
        while pending:  # Not by recursion: steps can make a formula very deep.
            each = pending[-1]
            if each.unit is None and (waiting := [a for a in each.arguments if a.source not in traced]):
                pending += waiting
            elif pending.pop().source not in traced:
                traced[each.source] = self._traced(each, traced, replay)
        if not replay.rescales:
            return part.node
        return self._named(part.source, lambda: replay.values(traced[part.source]))

    def _traced(self, part: _Part, traced: dict[Node, Node], replay: Replay) -> Node:
        """The part as the replay computes it, given its arguments."""
        source = part.source
        if part.unit is not None or not isinstance(source, Call):
            unit = rescaling(part.unit or PURE)
            return source if isinstance(source, Number) else replay.input(part.node, self._scale(unit), unit.logged)
        operator, x = OPERATORS[source.operator], part.arguments[0].node
        arguments = [traced[each] for each in source.arguments]
        if operator.axis is not Axis.CROSS:
            return Call(source.operator, tuple(arguments))
        if source.operator == "rank":
            return replay.rank(arguments[0], x, part.node)
        change: Node = call("-", arguments[0], replay.input(x))
        if source.operator not in SHIFTS:
            change = call("*", change, replay.input(call("/", call("cs_std", part.node), call("cs_std", x))))
        return call("+", replay.input(part.node), change)

    def _named(self, key: object, compute: Callable[[], Floats]) -> Name:
        if key not in self._names:
            name = f"#basis {next(self._numbers)}"
            self._columns[name] = compute
            self._names.setdefault(key, Name(name))
        return self._names[key]
