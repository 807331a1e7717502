"""Where each of a panel's rows lies among its stocks and dates, worked out once."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from localagent.formula.kernels.blocks import BLOCK_SIZE, blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Indices, Integers, Mask
from localagent.formula.kernels.sections import LANE


class Layout:
    """Index arrays for a frame sorted by symbol and then date."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._dates = frame["date"]
        self.size = frame.height
        self.lengths: Integers = frame["symbol"].rle().struct.field("len").to_numpy().astype(np.int64)
        """Each stock's number of bars."""
        self.starts: Integers = self.lengths.cumsum() - self.lengths
        """Each stock's first row."""

    @cached_property
    def calendar(self) -> pl.Series:
        """Every date on which any stock has a bar, in order."""
        return self._dates.unique().sort()

    @property
    def shape(self) -> tuple[int, int]:
        """Dates, stocks."""
        return len(self.calendar), len(self.lengths)

    @cached_property
    def date_index(self) -> Indices:
        """Each row's place in the calendar."""
        days = self.calendar.to_physical().to_numpy()
        if not days.size:
            return np.empty(0, dtype=np.int32)
        places = np.zeros(days[-1] - days[0] + 1, dtype=np.int32)
        places[days - days[0]] = np.arange(len(days))
        index: Indices = places[self._dates.to_physical().to_numpy() - days[0]]
        return index

    @cached_property
    def symbol_index(self) -> Indices:
        """Each row's place among the sorted symbols."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @cached_property
    def stock_blocks(self) -> list[slice]:
        """Cache-sized runs of rows, each of whole stocks."""
        _, firsts = np.unique(self.starts // BLOCK_SIZE, return_index=True)
        return [slice(*bounds) for bounds in pairwise([*self.starts[firsts].tolist(), self.size])]

    @cached_property
    def bars_before(self) -> Indices:
        """For each row, how many earlier bars its stock has."""
        return np.arange(self.size, dtype=np.int32) - np.repeat(self.starts.astype(np.int32), self.lengths)

    @cached_property
    def rows(self) -> Indices:
        """Dates x stocks: the row of each bar, or `size` where there is none."""
        rows = np.full(self.shape, self.size, dtype=np.int32)
        rows[self.date_index, self.symbol_index] = np.arange(self.size, dtype=np.int32)
        return rows

    def sections(self, members: Mask | None) -> Indices:
        """For each date, the rows of its members in symbol order, padded on the right with `size`."""
        kept = self.rows < self.size if members is None else np.append(members, False)[self.rows]
        counts = kept.sum(axis=1, keepdims=True)
        width = -(-counts.max(initial=1) // LANE) * LANE
        sections = np.full((len(kept), width), self.size, dtype=np.int32)
        sections[np.arange(width) < counts] = self.rows[kept]
        return sections

    def to_matrix(self, values: pl.Series | Floats) -> Floats:
        """Values aligned with the rows, as dates x stocks, with NaN where there is no bar or no value."""
        column = np.asarray(values, dtype=np.float64)
        rows, matrix = self.rows, np.empty(self.shape)

        def work(dates: slice) -> None:
            column.take(rows[dates], mode="clip", out=matrix[dates])
            np.copyto(matrix[dates], np.nan, where=rows[dates] == self.size)

        for_each(work, blocks_of(*self.shape))
        return matrix
