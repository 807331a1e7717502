"""Runs a chain of operators on one block of whole stocks, so that what lies between them stays in the CPU's cache.

A value is a constant, or an array that ends on the block's last row. An array that is w short has a warm-up of w: it
holds nonsense on each stock's first w bars, which is blanked only where an operator could tell, and at the end.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import Floats, finite
from localagent.formula.kernels.spans import Spans
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis, Kind, Operator, Reach, Trait
from localagent.formula.tree import Call, Node, Number

Value = Floats | float


class Chain:
    def __init__(self, calls: Sequence[Call], columns: Mapping[Node, Floats]) -> None:
        last_use = {argument: call for call in calls for argument in call.arguments}
        self._columns = {node: columns[node] for node in last_use if node in columns}
        self._constants = {node: float(node.value) for node in last_use if isinstance(node, Number)}
        self._steps = [
            (call, OPERATORS[call.operator], {each for each in call.arguments if last_use[each] is call})
            for call in calls
        ]

    def run(self, rows: slice, bars: Bars, out: Floats) -> None:
        values: dict[Node, Value] = {**self._constants, **{node: x[rows] for node, x in self._columns.items()}}
        # From finite values, numpy makes no infinity without saying so, which saves looking for one after each step.
        alarms: list[str] = []
        with np.errstate(over="call", divide="call", call=lambda kind, _: alarms.append(kind)):
            for call, operator, finished in self._steps:
                value = _apply(operator, call, [values[argument] for argument in call.arguments], bars)
                if alarms:
                    value = finite(value) if isinstance(value, np.ndarray) else value
                    alarms.clear()
                values[call] = value
                for node in finished:
                    del values[node]
        _settle(value, bars, out)


def _apply(operator: Operator, call: Call, given: list[Value], bars: Bars) -> Value:
    if operator.axis is Axis.TIME or operator.context:
        value: Value = _over_time(operator, call, given, bars)
        return value
    lengths = [len(x) for x in given if isinstance(x, np.ndarray)]
    shortest = min(lengths, default=1)
    if Trait.FILLS_MISSING in operator.traits and lengths and shortest < len(bars.before):
        first = given[0]
        if not (operator.parameters[0].condition and isinstance(first, np.ndarray) and len(first) == shortest):
            given, shortest = [_whole(x, bars) if isinstance(x, np.ndarray) else x for x in given], len(bars.before)
    arrays = [x[-shortest:] if isinstance(x, np.ndarray) else np.array([x]) for x in given]
    if operator.kernel:
        result: Floats = operator.compute(*arrays)
    else:
        result = finite(pl.select(operator.compute(*(pl.lit(pl.Series(x)) for x in arrays))).to_series().to_numpy())
    return result if lengths else float(finite(result)[0])


def _over_time(operator: Operator, call: Call, given: list[Value], bars: Bars) -> Any:
    parameters = operator.parameters_for(len(given))
    fixed = [p.kind.is_number and isinstance(each, Number) for p, each in zip(parameters, call.arguments, strict=True)]
    if operator.context or any(p.may_vary and not setting for p, setting in zip(parameters, fixed, strict=True)):
        arguments: list[Any] = []
        for parameter, x, setting in zip(parameters, given, fixed, strict=True):
            whole = x if setting else _whole(x, bars)
            varies = parameter.kind is Kind.WINDOW and isinstance(whole, np.ndarray)
            arguments.append(Spans(np.asarray(whole), bars) if varies else whole)
        return operator.apply(arguments, **dict.fromkeys(operator.context, bars))
    size = len(bars.before)
    shortest = min((len(x) for x in given if isinstance(x, np.ndarray)), default=size)
    window = next(x for parameter, x in zip(parameters, given, strict=True) if parameter.kind is Kind.WINDOW)
    if size - shortest + window + (operator.reach is Reach.LAG) > bars.longest:
        return np.nan
    arguments = [
        x[-shortest:] if isinstance(x, np.ndarray) else x if setting else np.full(shortest, x)
        for x, setting in zip(given, fixed, strict=True)
    ]
    return operator.apply(arguments)


def _whole(value: Value, bars: Bars) -> Floats:
    """With an item for every row."""
    if isinstance(value, np.ndarray) and len(value) == len(bars.before):
        return value
    return _settle(value, bars, np.empty(len(bars.before)))


def _settle(value: Value, bars: Bars, out: Floats) -> Floats:
    warm_up = len(out) - len(value) if isinstance(value, np.ndarray) else 0
    out[warm_up:] = value
    if warm_up:
        np.copyto(out, np.nan, where=bars.before < warm_up)
    return out
