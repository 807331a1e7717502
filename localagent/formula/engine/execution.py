"""Applies operators along their axis, so that they need know nothing of stocks, dates or blocks.

A column is an array aligned with the panel's rows: floats that are finite or NaN, or a text column's labels as
integers with -1 for missing. Polars and numpy share these without a copy.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.engine.fusion import Chain
from localagent.formula.engine.layout import Layout
from localagent.formula.kernels.blocks import for_each
from localagent.formula.kernels.floats import Floats, Indices, Mask, finite
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis, Operator
from localagent.formula.tree import Call, Node, Number

Column = NDArray[Any]


def is_fusable(node: Call) -> bool:
    """Whether it can be computed on one block of whole stocks at a time."""
    operator = OPERATORS[node.operator]
    return operator.axis is Axis.ELEMENT or (operator.axis is Axis.TIME and operator.kernel)


class Executor:
    """Runs operators on one panel. Only `members` (all rows, if None) take part in those across stocks."""

    def __init__(self, layout: Layout, members: Mask | None = None) -> None:
        self.layout = layout
        self.members = members

    def run(self, calls: Sequence[Call], columns: Mapping[Node, Column]) -> Floats:
        """The last call's values. Any others are fusable, as it then is, and each follows its arguments."""
        if is_fusable(calls[-1]):
            return self._fused(Chain(calls, columns))
        (node,) = calls
        operator = OPERATORS[node.operator]
        given: list[Column | float] = []
        for parameter, argument in zip(operator.parameters_for(len(node.arguments)), node.arguments, strict=True):
            if not isinstance(argument, Number):
                given.append(columns[argument])
            else:
                given.append(argument.value if parameter.kind.is_number else np.full(self.layout.size, argument.value))
        return (self._across_stocks if operator.axis is Axis.CROSS else self._with_polars)(operator, given)

    def _fused(self, chain: Chain) -> Floats:
        result = np.empty(self.layout.size)
        for_each(lambda rows: chain.run(rows, self.layout.bars(rows), result[rows]), self.layout.stock_blocks)
        return result

    def _with_polars(self, operator: Operator, given: Sequence[Column | float]) -> Floats:
        inputs = {f"x{n}": pl.Series(x, nan_to_null=True) for n, x in enumerate(given) if isinstance(x, np.ndarray)}
        expression = operator.apply([pl.col(f"x{n}") if f"x{n}" in inputs else x for n, x in enumerate(given)])
        result = pl.DataFrame({"stock": self._stock, **inputs}).select(expression.over("stock").cast(pl.Float64))
        return finite(result.to_series().to_numpy())

    def _across_stocks(self, operator: Operator, given: Sequence[Column | float]) -> Floats:
        size = self.layout.size
        # The padding's results land in one extra slot.
        result = np.empty(size + 1) if self.members is None else np.full(size + 1, np.nan)

        def work(section: Indices) -> None:
            rows, padding = section.astype(np.intp), section == size

            def block(column: Column) -> Column:
                values = column.take(rows, mode="clip")
                np.copyto(values, np.nan if values.dtype == np.float64 else -1, where=padding)
                return values.T.copy()

            found = operator.apply([block(x) if isinstance(x, np.ndarray) else x for x in given])
            result[rows] = finite(found).T.copy()

        for_each(work, self._sections)
        return result[:size]

    @cached_property
    def _stock(self) -> pl.Series:
        return pl.Series("stock", self.layout.symbol_index).set_sorted()

    @cached_property
    def _sections(self) -> list[Indices]:
        return self.layout.sections(self.members)
