"""The least of a panel that gives a formula its values on the last date."""

import numpy as np
import polars as pl

from localagent.formula.engine.layout import Layout
from localagent.formula.kernels.floats import Integers
from localagent.formula.lookback import lookback
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis
from localagent.formula.shorthands import expanded
from localagent.formula.tree import Call, Name, Node, Number, parts
from localagent.panel.panel import Panel


def recent_history(panel: Panel, node: Node, universe: Node | None = None) -> Panel:
    """Windows count a stock's own bars, so each stock has a first row of its own. Each keeps its last bar."""
    if lookback(node) is None or (universe is not None and lookback(universe) is None):
        return panel
    layout, days = Layout(panel.frame), panel.frame["date"].to_physical().to_numpy()
    ends = layout.starts + layout.lengths

    def from_day(day: int) -> Integers:
        first: Integers = layout.starts + np.add.reduceat(days < day, layout.starts, dtype=np.int64)
        return first

    def back(first: Integers, bars: int) -> Integers:
        return np.where(first < ends, np.maximum(first - bars, layout.starts), first)

    def needed(root: Node, first: Integers) -> tuple[Integers, Integers]:
        """The first rows that are read, and the first that are set against other stocks."""
        wanted, read, compared = {root: first}, first, first
        for part in reversed(parts(root)):
            first = wanted[part]
            if isinstance(part, Call) and OPERATORS[part.operator].axis is Axis.CROSS:
                # One stock's window may reach dates on which all the others must be ranked too.
                first = from_day(days[first[first < ends]].min())
                compared = np.minimum(compared, first)
            first = back(first, _own_reach(part))
            read = np.minimum(read, first)
            for argument in part.arguments if isinstance(part, Call) else ():
                wanted[argument] = np.minimum(wanted.get(argument, first), first)
        return read, compared

    read, compared = needed(expanded(node), from_day(days.max()))
    if universe is not None:
        read = np.minimum(read, needed(expanded(universe), compared)[0])
    # One more bar tells whether the first is at a price limit.
    first = np.minimum(back(read, 1), ends - 1)
    return panel.filter(pl.Series(np.arange(layout.size) >= np.repeat(first, layout.lengths)))


def _own_reach(part: Node) -> int:
    if isinstance(part, Call):
        part = Call(
            part.operator, tuple(each if isinstance(each, Number) else Name("close") for each in part.arguments)
        )
    return lookback(part) or 0
