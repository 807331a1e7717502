"""Runs a chain of operators on one block of whole stocks, so that what lies between them stays in the CPU's cache.

A value is a constant, or an array that ends on the block's last row. An array that is w short has a warm-up of w: it
holds nonsense on each stock's first w bars, which is blanked only where an operator could tell, and at the end.
A condition with nothing missing stays an array of booleans until it is used as a number.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import Floats, finite, floats
from localagent.formula.kernels.spans import Spans
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis, Kind, Reach, Trait
from localagent.formula.tree import Call, Node, Number

Value = NDArray[Any] | float


class Chain:
    def __init__(self, calls: Sequence[Call], columns: Mapping[Node, Floats]) -> None:
        last_use = {argument: call for call in calls for argument in call.arguments}
        places = {node: place for place, node in enumerate({**last_use, calls[-1]: None})}
        self._columns = [(places[node], columns[node]) for node in last_use if node in columns]
        self._constants: list[Any] = [float(node.value) if isinstance(node, Number) else None for node in places]
        self._steps: list[tuple[Callable[[list[Value], Bars], Value], list[int], int, list[int]]] = []
        for call in calls:
            step, inputs = _Step(call), [places[argument] for argument in call.arguments]
            constants = [self._constants[place] for place in inputs]
            if step.is_elementwise and None not in constants:
                with np.errstate(all="ignore"):
                    self._constants[places[call]] = step.on_constants(constants)
            else:
                finished = [places[argument] for argument in call.arguments if last_use[argument] is call]
                self._steps.append((step.apply, inputs, places[call], finished))

    def run(self, rows: slice, bars: Bars, out: Floats) -> None:
        values = self._constants.copy()
        for place, column in self._columns:
            values[place] = column[rows]
        # From finite values, numpy makes no infinity without saying so, which saves looking for one after each step.
        alarms: list[str] = []
        with np.errstate(over="call", divide="call", call=lambda kind, _: alarms.append(kind)):
            for apply, inputs, output, finished in self._steps:
                values[output] = apply([values[place] for place in inputs], bars)
                if alarms and not isinstance(values[output], float):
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
        self.is_elementwise = operator.axis is Axis.ELEMENT and not operator.context
        self.fills_missing = Trait.FILLS_MISSING in operator.traits
        if self.is_elementwise:
            self.apply = self._elementwise
        elif operator.context or any(p.may_vary and not isinstance(each, Number) for p, each in pairs):
            self.apply = self._over_history
        else:
            self.apply = self._over_window
            window = next(each.value for p, each in pairs if p.kind is Kind.WINDOW and isinstance(each, Number))
            self.reach = window - (operator.reach is not Reach.LAG)

    def on_constants(self, constants: list[Any]) -> float:
        return float(finite(self._compute([np.array([x]) for x in constants]))[0])

    def _elementwise(self, given: list[Value], bars: Bars) -> Value:
        lengths = [0 if isinstance(x, float) else len(x) for x in given]
        if not (shortest := min(filter(None, lengths), default=0)):
            return self.on_constants(given)
        # A condition's own warm-up leaves the result missing, and so hides any shorter one.
        if self.fills_missing and not (self.parameters[0].condition and lengths[0] == shortest):
            given, shortest = [x if isinstance(x, float) else _whole(x, bars) for x in given], len(bars.before)
        arrays = [np.array([x]) if isinstance(x, float) else x[-shortest:] for x in given]
        return self._compute([x if p.condition else floats(x) for p, x in zip(self.parameters, arrays, strict=True)])

    def _compute(self, arrays: list[Floats]) -> Floats:
        if self.operator.kernel:
            result: Floats = self.operator.compute(*arrays)
            return result
        expression = self.operator.compute(*(pl.lit(pl.Series(x)) for x in arrays))
        return finite(pl.select(expression).to_series().to_numpy())

    def _over_window(self, given: list[Value], bars: Bars) -> Any:
        size = len(bars.before)
        shortest = min((len(x) for x in given if not isinstance(x, float)), default=size)
        if size - shortest + self.reach >= bars.longest:
            return np.nan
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


def _whole(value: Value, bars: Bars) -> Floats:
    """With an item for every row."""
    if not isinstance(value, float) and len(value) == len(bars.before):
        return floats(value)
    return _settle(value, bars, np.empty(len(bars.before)))


def _settle(value: Value, bars: Bars, out: Floats) -> Floats:
    warm_up = 0 if isinstance(value, float) else len(out) - len(value)
    out[warm_up:] = value
    if warm_up:
        out[bars.first_rows(warm_up)] = np.nan
    return out
