"""Where each of a panel's rows lies among its stocks and dates, worked out once."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.blocks import BLOCK_SIZE, blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Indices, Integers, Mask
from localagent.formula.kernels.sections import LANE


class Layout:
    """Index arrays for a frame sorted by symbol and then date."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._days: Indices = frame["date"].to_physical().to_numpy()
        self.size = frame.height
        self.lengths: Integers = frame["symbol"].rle().struct.field("len").to_numpy().astype(np.int64)
        """Each stock's number of bars."""
        self.starts: Integers = self.lengths.cumsum() - self.lengths
        """Each stock's first row."""

    @cached_property
    def calendar(self) -> pl.Series:
        """Every date on which any stock has a bar, in order."""
        first = self._days.min() if self.size else 0
        seen = np.zeros(self._days.max(initial=first) - first + 1, dtype=np.bool_)
        seen[self._days - first] = True
        return pl.Series("date", np.flatnonzero(seen) + first, dtype=pl.Int32).cast(pl.Date)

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
        index: Indices = places[self._days - days[0]]
        return index

    @cached_property
    def symbol_index(self) -> Indices:
        """Each row's place among the sorted symbols."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @cached_property
    def stock_blocks(self) -> list[slice]:
        """Runs of rows, each of whole stocks. Smaller ones would leave threads waiting for the interpreter."""
        firsts = np.flatnonzero(np.diff(self.starts // (2 * BLOCK_SIZE), prepend=-1))
        return [slice(*bounds) for bounds in pairwise([*self.starts[firsts].tolist(), self.size])]

    def bars(self, rows: slice) -> Bars:
        stocks = slice(*self.starts.searchsorted((rows.start, rows.stop)))
        return Bars(self.lengths[stocks], self._days[rows])

    @cached_property
    def rows(self) -> Indices:
        """Dates x stocks: the row of each bar, or `size` where there is none."""
        rows = np.full(self.shape, self.size, dtype=np.int32)
        rows[self.date_index, self.symbol_index] = np.arange(self.size, dtype=np.int32)
        return rows

    def sections(self, members: Mask | None) -> list[Indices]:
        """Blocks with a column for each date: the rows of its members in symbol order, and then `size` as padding.

        A block is only as tall as its fullest date, so these stay small however sparse the panel is.
        """
        rows = np.arange(self.size, dtype=np.int32) if members is None else np.flatnonzero(members).astype(np.int32)
        dates = self.date_index[rows].astype(np.min_scalar_type(len(self.calendar)))  # Short keys sort by radix.
        rows, counts = rows[dates.argsort(kind="stable")], np.bincount(dates)
        counts, blocks = counts[counts > 0], []
        while len(counts):
            widths = -(-np.maximum.accumulate(counts[: BLOCK_SIZE // LANE]) // LANE) * LANE
            height = max(1, int(np.sum(widths * np.arange(1, len(widths) + 1) <= BLOCK_SIZE)))
            filled = np.arange(widths[height - 1]) < counts[:height, None]
            block = np.full(filled.shape, self.size, dtype=np.int32)
            block[filled], rows = np.split(rows, [counts[:height].sum()])
            blocks.append(block.T.copy())  # Reading and writing go faster along each stock's rows.
            counts = counts[height:]
        return blocks

    def to_matrix(self, values: pl.Series | Floats) -> Floats:
        """Values aligned with the rows, as dates x stocks, with NaN where there is no bar or no value."""
        column = np.asarray(values, dtype=np.float64)
        rows, matrix = self.rows, np.empty(self.shape)

        def work(dates: slice) -> None:
            column.take(rows[dates], mode="clip", out=matrix[dates])
            np.copyto(matrix[dates], np.nan, where=rows[dates] == self.size)

        for_each(work, blocks_of(*self.shape))
        return matrix
