"""Computes checked formulas on a panel."""

from collections import Counter
from datetime import date
from weakref import proxy

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.formula.basis import Basis, Host
from localagent.formula.engine.cache import Cache
from localagent.formula.engine.execution import Column, Executor
from localagent.formula.engine.fusion import without_constant_arithmetic
from localagent.formula.engine.layout import Layout
from localagent.formula.engine.plan import stages
from localagent.formula.kernels.floats import Floats
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis
from localagent.formula.shorthands import expanded
from localagent.formula.tree import Call, Name, Node, Number, Text, parts
from localagent.panel.panel import Panel

MIN_CACHE_BYTES = 256 << 20


class Engine:
    """Formulas on one panel, sharing their subexpressions through a cache (256 MB, or half a larger panel).

    `start` and `end` limit the output alone, so windows are already full at `start`. The universe also limits
    operators across stocks, which are missing on a bar outside it: `ts_mean(close, 5)` has a value on the day a stock
    enters, and `ts_mean(rank(close), 5)` from its fifth day inside.
    """

    def __init__(
        self,
        panel: Panel,
        universe: Node | None = None,
        start: date | None = None,
        end: date | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        if cache_bytes is None:
            cache_bytes = max(MIN_CACHE_BYTES, int(panel.frame.estimated_size()) // 2)
        self.panel = panel
        self.universe = universe
        self.layout = Layout(panel.frame)
        self.cache = Cache(cache_bytes)
        self._executor = Executor(self.layout)
        # A weak reference, so that an engine and its cache are freed as soon as they are dropped.
        engine = proxy(self)
        host = Host(panel.frame["date"], self.layout, lambda node: engine._computed(node), _computed_on)
        self._basis = Basis(panel, host)
        self.included = _within(panel.frame["date"], start, end).alias("included")
        if universe is not None:
            members = np.abs(self._column(universe)) > 0
            self.included &= pl.Series(members)
            if not self.included.any():
                dates = " in the chosen dates" if start or end else ""
                raise InputError(f"The universe is empty: its formula holds on no bar{dates}.")
            self._executor = Executor(self.layout, members)
            # What was cached so far ranked and averaged over all stocks.
            self.cache = Cache(cache_bytes)
        self._included = None if self.included.all() else self.included.to_numpy()

    def values(self, node: Node) -> pl.Series:
        """The formula's value on each of the panel's rows: finite, or null if missing or not included."""
        return pl.Series("factor", self.array(node), nan_to_null=True)

    def array(self, node: Node) -> Floats:
        """`values` for numpy, with NaN for null. It may be shared, so it must not be written to."""
        values = self._column(node)
        return values if self._included is None else np.where(self._included, values, np.nan)

    def table(self, values: pl.Series) -> pl.DataFrame:
        """Date, symbol and factor on the included rows, sorted by date and then symbol."""
        layout = self.layout
        kept = layout.rows < layout.size if self._included is None else np.append(self._included, False)[layout.rows]
        stocks = np.broadcast_to(np.arange(layout.shape[1], dtype=np.uint32), layout.shape)[kept]
        factor = values.to_numpy().take(layout.rows[kept])
        factor += 0.0  # never -0.0
        columns = {
            "date": layout.calendar.to_physical().to_numpy().repeat(kept.sum(axis=1)),
            "symbol": self.panel.frame["symbol"].gather(layout.starts).gather(pl.Series(stocks)),
            "factor": factor,
        }
        return pl.DataFrame(columns, nan_to_null=True).cast({"date": pl.Date})

    def _column(self, node: Node) -> Column:
        node = expanded(node)
        for part in parts(node):
            if isinstance(part, Name) and part.name in self.panel.unusable:
                raise InputError(self.panel.unusable[part.name])
        return self._computed(self._basis.rewritten(without_constant_arithmetic(node)))

    def _computed(self, node: Node) -> Column:
        if isinstance(node, Number):
            return np.full(self.layout.size, node.value, dtype=np.float64)
        columns, calls = self._at_hand(node)
        recurring = {call for call in calls if self.cache.recurs(call)}
        # Arithmetic inside a part that is kept anyway is cheaper to do again than to keep.
        inner = {argument for call in recurring for argument in call.arguments}
        kept = {call for call in recurring if call not in inner or OPERATORS[call.operator].axis is Axis.TIME}
        uses = Counter(argument for call in calls for argument in call.arguments)
        for stage in stages(calls, kept):
            columns[stage[-1]] = self._kept(stage[-1], self._executor.run(stage, columns))
            for argument in (argument for call in stage for argument in call.arguments):
                uses[argument] -= 1
                if not uses[argument]:
                    columns.pop(argument, None)
        return columns[node]

    def _at_hand(self, node: Node) -> tuple[dict[Node, Column], list[Call]]:
        """The columns that the cache and the panel supply, and the calls that remain, each after its arguments."""
        columns, calls, needed = dict[Node, Column](), list[Call](), {node}
        for part in reversed(parts(node)):
            if part not in needed or isinstance(part, Number | Text):
                continue
            if (column := self.cache.get(part)) is not None or (column := self._read(part)) is not None:
                columns[part] = column
            elif isinstance(part, Call):
                calls.append(part)
                needed.update(part.arguments)
        return columns, calls[::-1]

    def _read(self, node: Name | Call) -> Column | None:
        """What comes straight from the panel."""
        match node:
            case Name(name) if (column := self._basis.column(name)) is not None:
                return self._kept(node, column)
            case Name(name):
                series = self.panel.frame[name]
            case Call("==" | "!=" as symbol, (Name(name), Text(label)) | (Text(label), Name(name))):
                series = ((self.panel.frame[name] == label) == (symbol == "==")).cast(pl.Float64)
            case Call(name) if "panel" in OPERATORS[name].context:
                return self._kept(node, OPERATORS[name].compute(panel=self.panel))
            case _:
                return None
        if series.dtype == pl.String:
            return self._kept(node, _numbered(series))
        if isinstance(node, Name) and series.n_chunks() == 1 and not series.has_nulls():
            return series.to_numpy()  # a view, which costs nothing to make again
        return self._kept(node, series.to_numpy())

    def _kept(self, node: Node, column: Column) -> Column:
        column.flags.writeable = False
        self.cache.put(node, column)
        return column


def _numbered(text: pl.Series) -> Column:
    """Each label's place in order, and -1 for none. A stock's label seldom changes, so this works on runs."""
    runs = text.rle().struct.unnest()
    labels = pl.Enum(runs["value"].drop_nulls().unique().sort())
    return runs["value"].cast(labels).to_physical().cast(pl.Int64).fill_null(-1).to_numpy().repeat(runs["len"])


def _computed_on(bars: pl.DataFrame, node: Node) -> Floats:
    return Engine(Panel(bars), cache_bytes=0).array(node)


def _within(dates: pl.Series, start: date | None, end: date | None) -> pl.Series:
    within = dates.is_between(start or date.min, end or date.max)
    if (start or end) and not within.any():
        span = " ".join(f"{word} {day}" for word, day in (("from", start), ("up to", end)) if day)
        raise InputError(f"There are no bars {span}: the data runs from {dates.min()!s} to {dates.max()!s}.")
    return within
