"""Applies one operator along its axis, so that operators need know nothing of stocks, dates or blocks.

A column is an array aligned with the panel's rows: floats that are finite or NaN, or a text column's labels as
integers with -1 for missing. A constant is a column of one item. Polars and numpy share these without a copy.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.engine.layout import Layout
from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Indices, Mask, finite
from localagent.formula.registry import Axis, Operator

Column = NDArray[Any]
LONG_WINDOW = 256
POLARS_BLOCKS = 4
"""A call into polars costs more than one into numpy, so it takes this many blocks at once."""


class Executor:
    """Runs operators on one panel. Only `members` (all rows, if None) take part in those across stocks."""

    def __init__(self, layout: Layout, members: Mask | None = None) -> None:
        self.layout = layout
        self.members = members

    def apply(self, operator: Operator, columns: Sequence[Column], window: int | None, *settings: float) -> Floats:
        """An operator's parameters come in this order: columns, then a window if it has one, then other numbers."""
        if operator.axis is Axis.ELEMENT:
            return self._element(operator, columns)
        if window is not None:
            if window > self.layout.lengths.max(initial=0):
                return np.array([np.nan])
            settings = (window, *settings)
        columns = [self.spread(column) for column in columns]
        if operator.axis is Axis.CROSS:
            return self._cross_kernel(operator, columns, settings)
        if operator.kernel:
            return self._time_kernel(operator, columns, settings, window or 0)
        return self._time(operator, columns, settings)

    def spread(self, column: Column) -> Column:
        """A column with an item for every row, even if it was a constant."""
        return column if len(column) == self.layout.size else np.full(self.layout.size, column[0])

    def _element(self, operator: Operator, columns: Sequence[Column]) -> Floats:
        # Polars works in blocks too: a whole column of its own comes in small pages, which are slow to fault in.
        result = np.empty(np.broadcast(*columns).size)

        def with_polars(*blocks: Column) -> Floats:
            inputs = (pl.lit(block[0] if len(block) == 1 else pl.Series(block)) for block in blocks)
            return pl.select(operator.compute(*inputs)).to_series().to_numpy()

        compute = operator.compute if operator.kernel else with_polars

        def work(rows: slice) -> None:
            result[rows] = finite(compute(*(c if len(c) == 1 else c[rows] for c in columns)))

        for_each(work, blocks_of(len(result), scale=1 if operator.kernel else POLARS_BLOCKS))
        return result

    def _time(self, operator: Operator, columns: Sequence[Column], settings: Sequence[float]) -> Floats:
        inputs = [pl.Series(f"x{place}", column, nan_to_null=True) for place, column in enumerate(columns)]
        expression = operator.compute(*(pl.col(column.name) for column in inputs), *settings)
        result = pl.DataFrame([self._stock, *inputs]).select(expression.over("stock").cast(pl.Float64))
        return finite(result.to_series().to_numpy())

    def _time_kernel(
        self, operator: Operator, columns: Sequence[Column], settings: Sequence[float], window: int
    ) -> Floats:
        result, bars_before = np.empty(self.layout.size), self.layout.bars_before

        def work(rows: slice) -> None:
            block = result[rows]
            if len(block) < window:
                block[:] = np.nan
                return
            inputs = [column[rows] for column in columns]
            if window > LONG_WINDOW:
                # Many windows now span two stocks. A missing value between stocks lets a costly kernel skip those.
                first = bars_before[rows] == 0
                inputs = [np.insert(column, np.flatnonzero(first), np.nan) for column in inputs]
            values = finite(operator.compute(*inputs, *settings))
            warm_up = len(inputs[0]) - len(values)
            if window > LONG_WINDOW:
                values.take(np.arange(len(block)) + first.cumsum() - warm_up, mode="clip", out=block)
            else:
                block[warm_up:] = values
            np.copyto(block, np.nan, where=bars_before[rows] < warm_up)

        for_each(work, self.layout.stock_blocks)
        return result

    def _cross_kernel(self, operator: Operator, columns: Sequence[Column], settings: Sequence[float]) -> Floats:
        size, sections = self.layout.size, self._sections
        # The padding's results land in one extra slot.
        result = np.empty(size + 1) if self.members is None else np.full(size + 1, np.nan)

        def work(dates: slice) -> None:
            rows = sections[dates].astype(np.intp)
            blocks, padding = [column.take(rows, mode="clip") for column in columns], sections[dates] == size
            for block in blocks:
                np.copyto(block, np.nan if block.dtype == np.float64 else -1, where=padding)
            result[rows] = finite(operator.compute(*blocks, *settings))

        for_each(work, blocks_of(*sections.shape))
        return result[:size]

    @cached_property
    def _stock(self) -> pl.Series:
        return pl.Series("stock", self.layout.symbol_index).set_sorted()

    @cached_property
    def _sections(self) -> Indices:
        return self.layout.sections(self.members)
