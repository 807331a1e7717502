"""Runs a chain of operators on one block of whole stocks, so that what lies between them stays in the CPU's cache.

A value is a constant, or an array that ends on the block's last row. An array that is w short has a warm-up of w: it
holds nonsense on each stock's first w bars, which is blanked only where an operator could tell, and at the end.
A condition with nothing missing stays an array of booleans until it is used as a number.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import Floats, finite, floats
from localagent.formula.kernels.spans import Spans
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis, Kind, Operator, Reach, Trait
from localagent.formula.tree import Call, Node, Number, fold

Value = NDArray[Any] | float
MISSING = Number(math.nan)


def without_constant_arithmetic(node: Node) -> Node:
    """So that a constant is never a column: numpy takes x ** 2 by another route if the 2 is one."""

    def folded(part: Node, arguments: list[Node]) -> Node:
        if not isinstance(part, Call):
            return part
        numbers = [np.array([each.value], np.float64) for each in arguments if isinstance(each, Number)]
        if len(numbers) < len(arguments) or not _is_elementwise(OPERATORS[part.operator]):
            return Call(part.operator, tuple(arguments))
        with np.errstate(all="ignore"):
            value = float(_compute(OPERATORS[part.operator], numbers)[0])
        return Number(value) if math.isfinite(value) else MISSING

    return fold(node, folded)


class Chain:
    def __init__(self, calls: Sequence[Call], columns: Mapping[Node, Floats]) -> None:
        last_use = {argument: call for call in calls for argument in call.arguments}
        places = {node: place for place, node in enumerate({**last_use, calls[-1]: None})}
        self._columns = [(places[node], columns[node]) for node in last_use if node in columns]
        self._constants: list[Any] = [float(node.value) if isinstance(node, Number) else None for node in places]
        self._steps = [
            (
                _Step(call).apply,
                [places[argument] for argument in call.arguments],
                places[call],
                [places[argument] for argument in call.arguments if last_use[argument] is call],
            )
            for call in calls
        ]

    def run(self, rows: slice, bars: Bars, out: Floats) -> None:
        values = self._constants.copy()
        for place, column in self._columns:
            values[place] = column[rows]
        # From finite values, numpy makes no infinity without saying so, which saves looking for one after each step.
        alarms: list[str] = []
        with np.errstate(over="call", divide="call", call=lambda kind, _: alarms.append(kind)):
            for apply, inputs, output, finished in self._steps:
                values[output] = apply([values[place] for place in inputs], bars)
                if alarms:
                    values[output] = finite(values[output])
                    alarms.clear()
                for place in finished:
                    values[place] = None
        _settle(values[-1], bars, out)


class _Step:
    def __init__(self, call: Call) -> None:
        self.operator = operator = OPERATORS[call.operator]
        self.parameters = operator.parameters_for(len(call.arguments))
        pairs = list(zip(self.parameters, call.arguments, strict=True))
        self.settings = [parameter.kind.is_number and isinstance(each, Number) for parameter, each in pairs]
        self.fills_missing = Trait.FILLS_MISSING in operator.traits
        if _is_elementwise(operator):
            self.apply = self._elementwise
        elif operator.context or any(p.may_vary and not isinstance(each, Number) for p, each in pairs):
            self.apply = self._over_history
        else:
            self.apply = self._over_window
            window = next(each.value for p, each in pairs if p.kind is Kind.WINDOW and isinstance(each, Number))
            self.reach = window - (operator.reach is not Reach.LAG)

    def _elementwise(self, given: list[Value], bars: Bars) -> Value:
        lengths = [0 if isinstance(x, float) else len(x) for x in given]
        shortest = min(filter(None, lengths))
        # A condition's own warm-up leaves the result missing, and so hides any shorter one.
        if self.fills_missing and not (self.parameters[0].condition and lengths[0] == shortest):
            given, shortest = [x if isinstance(x, float) else _whole(x, bars) for x in given], len(bars)
        arrays = [np.array([x]) if isinstance(x, float) else x[-shortest:] for x in given]
        return _compute(
            self.operator, [x if p.condition else floats(x) for p, x in zip(self.parameters, arrays, strict=True)]
        )

    def _over_window(self, given: list[Value], bars: Bars) -> Any:
        size = len(bars)
        shortest = min((len(x) for x in given if not isinstance(x, float)), default=size)
        if size - shortest + self.reach >= bars.longest:
            return np.full(size, np.nan)
        arguments = [
            x if setting else np.full(shortest, x) if isinstance(x, float) else floats(x[-shortest:])
            for x, setting in zip(given, self.settings, strict=True)
        ]
        return self.operator.apply(arguments)

    def _over_history(self, given: list[Value], bars: Bars) -> Any:
        arguments = [
            x if setting else Spans(_whole(x, bars), bars) if parameter.kind is Kind.WINDOW else _whole(x, bars)
            for x, setting, parameter in zip(given, self.settings, self.parameters, strict=True)
        ]
        return self.operator.apply(arguments, **dict.fromkeys(self.operator.context, bars))


def _is_elementwise(operator: Operator) -> bool:
    return operator.axis is Axis.ELEMENT and not operator.context


def _compute(operator: Operator, arrays: list[Floats]) -> Floats:
    if operator.kernel:
        result: Floats = operator.compute(*arrays)
        return result
    return finite(pl.select(operator.compute(*(pl.lit(pl.Series(x)) for x in arrays))).to_series().to_numpy())


def _whole(value: Value, bars: Bars) -> Floats:
    """With an item for every row."""
    if isinstance(value, float):
        return np.full(len(bars), value)
    return floats(value) if len(value) == len(bars) else _settle(value, bars, np.empty(len(bars)))


def _settle(value: NDArray[Any], bars: Bars, out: Floats) -> Floats:
    warm_up = len(out) - len(value)
    out[warm_up:] = value
    if warm_up:
        out[bars.first_rows(warm_up)] = np.nan
    return out
