"""Computes a formula again on the bars just after each corporate action, with the history before on the new basis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.kernels.floats import Floats, Indices, Integers, rounded
from localagent.formula.lookback import lookback
from localagent.formula.tree import Call, Name, Node, parts, substitute

Rows = NDArray[np.intp]
MOST_ROWS = 1 << 20
"""At once. With no bound on the history, each action needs a copy of all its stock's earlier bars."""


class Grid(Protocol):
    starts: Integers
    lengths: Integers

    @property
    def date_index(self) -> Indices: ...

    def to_matrix(self, values: Floats) -> Floats: ...


@dataclass(frozen=True)
class Host:
    """What the engine lends."""

    dates: pl.Series
    grid: Grid
    compute: Callable[[Node], Floats]
    """A formula that needs no more rewriting, on all the panel's rows."""
    compute_on: Callable[[pl.DataFrame, Node], Floats]
    """The same, on other bars."""


@dataclass(frozen=True)
class _Input:
    node: Node
    scale: Name | None
    logged: bool


class Replay:
    """`plain` is right wherever no action lies within its reach."""

    def __init__(self, plain: Node, host: Host) -> None:
        self._plain = plain
        self._host = host
        self._inputs: dict[_Input, Name] = {}
        self._ranks: dict[Call, tuple[Node, Node]] = {}

    @property
    def rescales(self) -> bool:
        return any(each.scale for each in self._inputs)

    def input(self, node: Node, scale: Name | None = None, logged: bool = False) -> Name:
        """A value on its own day's basis, which `scale` takes to the continuous one."""
        return self._inputs.setdefault(_Input(node, scale, logged), Name(f"x{len(self._inputs)}"))

    def rank(self, rescaled: Node, as_traded: Node, its_rank: Node) -> Node:
        """Where a stock's rescaled value would have stood among the others' values of that day."""
        node = Call("rank", (rescaled,))
        self._ranks[node] = as_traded, its_rank
        return node

    def values(self, formula: Node) -> Floats:
        """`formula` is made of this replay's inputs and ranks."""
        compute, used = self._host.compute, set(parts(formula))
        inputs = {name.name: (each, compute(each.node)) for each, name in self._inputs.items() if name in used}
        scales = {each.scale: compute(each.scale) for each, _ in inputs.values() if each.scale}
        grid = self._host.grid
        ranks = {node: _Ranks(compute(x), compute(y), grid) for node, (x, y) in self._ranks.items() if node in used}
        result = compute(self._plain).copy()
        firsts, actions, ends = self._spans(list(scales.values()), len(result), lookback(formula))
        batches = (ends - firsts).cumsum() // MOST_ROWS
        for batch in (batches == number for number in np.unique(batches)):
            lengths = (ends - firsts)[batch]
            rows = np.arange(lengths.sum()) + np.repeat(firsts[batch] - lengths.cumsum() + lengths, lengths)
            basis = np.repeat(actions[batch], lengths)
            ratios = {name: scale[rows] / scale[basis] for name, scale in scales.items()}
            columns = {"date": self._host.dates.gather(rows), "symbol": pl.Series(basis)}
            for name, (each, values) in inputs.items():
                seen = values[rows]
                if each.scale:
                    seen = seen + np.log(ratios[each.scale]) if each.logged else seen * ratios[each.scale]
                columns[name] = pl.Series(seen)
            after = rows >= basis
            result[rows[after]] = self._computed(formula, pl.DataFrame(columns), rows, ranks)[after]
        return result

    def _spans(self, scales: list[Floats], size: int, reach: int | None) -> tuple[Rows, Rows, Rows]:
        """For each action: the first row needed, its own row, and the end of the rows to compute."""
        starts, reach = self._host.grid.starts, size if reach is None else min(reach, size)
        changes = np.zeros(size, bool)
        for scale in scales:
            changes[1:] |= scale[1:] != scale[:-1]
        changes[starts] = False
        actions = np.flatnonzero(changes & (reach > 0))
        stock = starts.searchsorted(actions, "right") - 1
        ends = np.minimum(np.append(actions, size)[1:], (starts + self._host.grid.lengths)[stock])
        return np.maximum(actions - reach, starts[stock]), actions, np.minimum(ends, actions + reach)

    def _computed(self, formula: Node, bars: pl.DataFrame, rows: Rows, ranks: dict[Call, "_Ranks"]) -> Floats:
        done: dict[Node, Node] = {}
        for part in parts(formula):
            if isinstance(part, Call) and part in ranks:
                values = self._host.compute_on(bars, substitute(part.arguments[0], done))
                done[part] = name = Name(f"rank{len(done)}")
                bars = bars.with_columns(pl.Series(name.name, ranks[part].of(values, rows)))
        return self._host.compute_on(bars, substitute(formula, done))


class _Ranks:
    def __init__(self, values: Floats, ranks: Floats, grid: Grid) -> None:
        self._values = np.where(np.isnan(ranks), np.nan, rounded(values))
        self._ranks = ranks
        self._dates = grid.date_index
        self._sorted = np.sort(grid.to_matrix(self._values))
        self._counts = (~np.isnan(self._sorted)).sum(axis=1)

    def of(self, values: Floats, rows: Rows) -> Floats:
        """The rank that each row would have had with this value in place of its own."""
        values, own = rounded(values), self._values[rows]
        ranks = np.where(np.isnan(values), np.nan, self._ranks[rows])
        moved = np.flatnonzero((values < own) | (values > own))
        values, own, dates = values[moved], own[moved], self._dates[rows[moved]].astype(np.intp)
        below = self._count(dates, values, np.less)
        at_most, tied = below.copy(), self._sorted[dates, np.minimum(below, self._sorted.shape[1] - 1)] == values
        at_most[tied] = self._count(dates[tied], values[tied], np.less_equal)
        ranks[moved] = ((below + at_most) / 2 - (own < values) + 1) / self._counts[dates]
        return ranks

    def _count(self, dates: Rows, values: Floats, holds: np.ufunc) -> Rows:
        """A binary search in each value's own date."""
        width, flat = self._sorted.shape[1], self._sorted.ravel()
        found, before = np.zeros(len(values), np.intp), dates * width - 1
        for bit in reversed(range(width.bit_length())):
            tried = found + (1 << bit)
            found = np.where(holds(flat.take(before + tried, mode="clip"), values) & (tried <= width), tried, found)
        return found
