"""Windows whose length differs from bar to bar."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import SPARE, Floats, Integers, floored, ordered_keys


class Spans:
    """A fraction of a bar is dropped. A result is missing where the length is, or is too short, or is too long."""

    def __init__(self, lengths: Floats, bars: Bars) -> None:
        self.bars, self._given = bars, floored(lengths)

    def delay(self, x: Floats) -> Floats:
        back = np.where(self._given >= 0, np.minimum(self._given, len(x)), len(x))
        return self.bars.earlier(x, back.astype(np.int64))

    def reduce(self, operation: np.ufunc, x: Floats) -> Floats:
        lengths = self._lengths()
        return np.where(lengths > 0, _reduce(operation, x, lengths), np.nan)

    def mean(self, x: Floats) -> Floats:
        means = self.reduce(np.add, x) / self._given
        return np.where((self.bars.unchanged_for(x) + 1 >= self._given) & ~np.isnan(means), x, means)

    def bars_since_maximum(self, x: Floats) -> Floats:
        lengths, before = self._lengths(), self.bars.before
        best = _reduce(np.maximum, ordered_keys(x) | before, lengths) & SPARE
        return np.where((lengths > 0) & (self.bars.since(np.isnan(x)) >= lengths), before - best, np.nan)

    def _lengths(self) -> Integers:
        """0 where there is no window."""
        return np.where((self._given >= 1) & (self._given <= self.bars.before + 1), self._given, 0).astype(np.int64)


def _reduce(operation: np.ufunc, x: NDArray[Any], lengths: Integers) -> NDArray[Any]:
    """Today's value, joined with one run of 1, 2, 4... earlier ones for each binary digit of their number."""
    result, earlier = x.copy(), np.maximum(lengths - 1, 0)
    for level in range(int(earlier.max(initial=0)).bit_length()):
        run = 1 << level
        if level:
            x = operation(x[: -run // 2], x[run // 2 :])
        rows = np.flatnonzero((earlier & run) != 0)
        result[rows] = operation(x[rows - (earlier[rows] & 2 * run - 1)], result[rows])
    return result
