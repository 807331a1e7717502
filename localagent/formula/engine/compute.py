"""Computes checked formulas on a panel."""

from datetime import date

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.formula.engine.cache import Cache
from localagent.formula.engine.execution import Column, Executor
from localagent.formula.engine.layout import Layout
from localagent.formula.kernels.floats import Floats
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Kind
from localagent.formula.tree import RETURNS, Call, Name, Node, Number, Text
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
        self.included = _within(panel.frame["date"], start, end).alias("included")
        if universe is not None:
            members = np.abs(self._executor.spread(self._column(universe))) > 0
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
        values = self._executor.spread(self._column(node))
        return values if self._included is None else np.where(self._included, values, np.nan)

    def table(self, values: pl.Series) -> pl.DataFrame:
        """Date, symbol and factor on the included rows, sorted by date and then symbol."""
        factor = pl.when(values == 0).then(0.0).otherwise(values)  # never -0.0
        table = self.panel.frame.select("date", "symbol", factor=factor).filter(self.included)
        return table.sort("date", maintain_order=True)

    def _column(self, node: Node) -> Column:
        if isinstance(node, Number):
            return np.array([node.value], dtype=np.float64)
        if node == Name("returns"):
            node = RETURNS
        column = self.cache.get(node)
        if column is None:
            column = self._call(node) if isinstance(node, Call) else self._read(node)
            column.flags.writeable = False
        return column

    def _read(self, node: Name | Text) -> Column:
        assert isinstance(node, Name)
        series = self.panel.frame[node.name]
        if series.dtype == pl.String:
            labels = pl.Enum(series.drop_nulls().unique().sort())
            series = series.cast(labels).to_physical().cast(pl.Int64).fill_null(-1)
        elif series.n_chunks() == 1 and not series.has_nulls():
            return series.to_numpy()  # a view, which costs nothing to make again
        return self._kept(node, series.to_numpy())

    def _call(self, node: Call) -> Column:
        operator = OPERATORS[node.operator]
        if node.operator in ("==", "!=") and (texts := self._texts(node)):
            matches = texts[0] == texts[1] if node.operator == "==" else texts[0] != texts[1]
            return self._kept(node, matches.cast(pl.Float64).to_numpy())
        arguments, window, settings = list(node.arguments), None, []
        for parameter, argument in zip(operator.parameters, node.arguments, strict=False):
            if parameter.kind in (Kind.WINDOW, Kind.FRACTION, Kind.POSITIVE):
                assert isinstance(argument, Number)
                arguments.pop()
                if parameter.kind is Kind.WINDOW:
                    window = int(argument.value)
                else:
                    settings.append(argument.value)
        columns = [self._column(argument) for argument in arguments]
        return self._kept(node, self._executor.apply(operator, columns, window, *settings))

    def _texts(self, comparison: Call) -> list[pl.Series]:
        """The sides of a comparison that are text: both or neither."""
        frame = self.panel.frame
        return [
            pl.Series([side.value]) if isinstance(side, Text) else frame[side.name]
            for side in comparison.arguments
            if isinstance(side, Text) or (isinstance(side, Name) and frame.schema.get(side.name) == pl.String)
        ]

    def _kept(self, node: Node, column: Column) -> Column:
        self.cache.put(node, column)
        return column


def _within(dates: pl.Series, start: date | None, end: date | None) -> pl.Series:
    within = dates.is_between(start or date.min, end or date.max)
    if (start or end) and not within.any():
        span = " ".join(f"{word} {day}" for word, day in (("from", start), ("up to", end)) if day)
        raise InputError(f"There are no bars {span}: the data runs from {dates.min()!s} to {dates.max()!s}.")
    return within
