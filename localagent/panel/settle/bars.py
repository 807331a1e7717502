"""The rows being settled, with arithmetic that stays within each stock."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.panel.aliases import bare_key, key_of
from localagent.panel.log import PLACE, Log, counted, listed, quoted

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

FACTOR = "#factor"
"""A working column: a price times this has no jump at a split or dividend."""
SAMPLE = 20_000
LARGE = 0.15
"""A logarithmic step that stands out from a day's ordinary move."""
SINGLE_PRECISION = 2e-7


class Stocks:
    """Where each stock's rows lie. Arrays have an item for each row, except where a method says for each stock."""

    def __init__(self, symbols: pl.Series) -> None:
        runs = symbols.rle().struct.unnest()
        self.symbols = runs["value"]
        self.lengths: Rows = runs["len"].to_numpy().astype(np.intp)
        self.ends: Rows = self.lengths.cumsum() - 1
        self.starts: Rows = self.ends - self.lengths + 1

    def __len__(self) -> int:
        return len(self.lengths)

    def of(self, rows: Rows) -> Rows:
        return self.ends.searchsorted(rows)

    def spread(self, each: NDArray[Any]) -> NDArray[Any]:
        """An item for each stock -> one for each row."""
        return np.repeat(each, self.lengths)

    def previous(self, values: Floats, bars: int = 1) -> Floats:
        earlier = np.roll(values, bars)
        for bar in range(bars):
            earlier[np.minimum(self.starts + bar, self.ends)] = np.nan
        return earlier

    def steps(self, values: Floats) -> Floats:
        """Each value over the one before; 1 where either is missing."""
        steps = values / self.previous(values)
        steps[~np.isfinite(steps)] = 1
        return steps

    def product(self, steps: Floats) -> Floats:
        """The running product."""
        rows = np.union1d(np.flatnonzero(steps != 1), self.starts)
        changes = pl.DataFrame({"stock": self.of(rows), "step": steps[rows]})
        levels = changes.select(pl.col("step").cum_prod().over("stock")).to_series().to_numpy()
        return np.repeat(levels, np.diff(rows, append=len(steps)))

    def filled(self, values: Floats) -> Floats:
        """Gaps take the value before, or at a stock's start the first one."""
        if not np.isnan(values).any():
            return values
        filled = self._table(values).select(pl.col("value").forward_fill().backward_fill().over("stock"))
        return filled.to_series().to_numpy()

    def count(self, mask: Mask) -> Rows:
        """For each stock."""
        return np.bincount(self.of(np.flatnonzero(mask)), minlength=len(self))

    def median(self, values: Floats) -> Floats:
        """For each stock."""
        medians = self._table(values).group_by("stock", maintain_order=True).agg(pl.col("value").median())
        return medians["value"].to_numpy()

    def around(self, values: Floats, rows: Rows, first: int, last: int) -> Floats:
        """For each of `rows`, the median from `first` to `last` bars later."""
        stock, near = self.of(rows)[:, None], rows[:, None] + np.arange(first, last + 1)
        inside = (near >= self.starts[stock]) & (near <= self.ends[stock])
        windows = np.sort(np.where(inside, values.take(near, mode="clip"), np.nan))
        middle = (~np.isnan(windows)).sum(axis=1) // 2
        return np.asarray(windows[np.arange(len(rows)), np.minimum(middle, last - first)])

    def _table(self, values: Floats) -> pl.DataFrame:
        stock = pl.Series("stock", self.spread(np.arange(len(self), dtype=np.int32))).set_sorted()
        return pl.DataFrame([stock, pl.Series("value", values, nan_to_null=True)])


class Bars:
    """A frame sorted by symbol and date, which the steps of the stage change in turn."""

    def __init__(self, frame: pl.DataFrame, log: Log) -> None:
        self.frame = frame.rechunk()
        self.log = log
        self.sources: list[str] = []
        """What the adjustment was taken from."""
        self.prices: set[str] = set()
        """The columns that turned out to be prices, whatever their names."""
        self.estimated: set[str] = set()

    def __len__(self) -> int:
        return self.frame.height

    def __contains__(self, name: str) -> bool:
        return self.frame.schema.get(name) == pl.Float64

    def __getitem__(self, name: str) -> Floats:
        return self.frame[name].to_numpy()

    def __setitem__(self, name: str, values: Floats) -> None:
        self.frame = self.frame.with_columns(
            pl.Series(name, np.where(np.isinf(values), np.nan, values), nan_to_null=True)
        )

    @cached_property
    def stocks(self) -> Stocks:
        return Stocks(self.frame["symbol"])

    @property
    def days(self) -> NDArray[np.int32]:
        return self.frame["date"].to_physical().to_numpy()

    @property
    def sample(self) -> slice:
        return slice(None, None, len(self) // SAMPLE + 1)

    @property
    def own_numbers(self) -> list[str]:
        """The numeric columns that are about the stock, not the market."""
        numeric = (name for name, dtype in self.frame.schema.items() if dtype == pl.Float64)
        return [name for name in numeric if name not in self.log.market_columns and not name.startswith("#")]

    def named(self, words: tuple[str, ...]) -> list[str]:
        """The columns whose names are among `words`, in the words' order."""
        names = self.own_numbers
        keys = {name: (key_of(name), bare_key(name), bare_key(self.header(name))) for name in names}
        return list(dict.fromkeys(name for word in words for name in names if word in keys[name]))

    def header(self, name: str) -> str:
        """What the file calls a column."""
        return next((header.rpartition(": ")[2] for header, own in self.log.mapping if own == name), name)

    def drop(self, rows: Mask) -> None:
        if rows.any():
            self.frame = self.frame.filter(pl.Series(~rows)).rechunk()
            self.__dict__.pop("stocks", None)

    def adjust(self, steps: Floats, source: str) -> None:
        """Take in corporate actions: a step is the close before one, over that close on the new basis."""
        if (steps != 1).any():
            self.scale_factor(self.stocks.product(steps), source)

    def scale_factor(self, scale: Floats, source: str) -> None:
        self[FACTOR] = self[FACTOR] * scale if FACTOR in self else scale
        if source not in self.sources:
            self.sources.append(source)

    def moves(self) -> Floats:
        """Logarithmic returns, with what is known so far of splits and dividends; 0 on a first bar."""
        return np.log(self.stocks.steps(self["close"] * self[FACTOR] if FACTOR in self else self["close"]))

    def missed_dates(self, rows: Rows) -> Rows:
        """How many of the market's dates the stock had no bar on, just before each of `rows`."""
        days, calendar = self.days, self.frame["date"].unique().sort().to_physical().to_numpy()
        return np.maximum(calendar.searchsorted(days[rows]) - calendar.searchsorted(days[rows - 1]) - 1, 0)

    def warn(self, rows: Mask | Rows, text: str) -> None:
        """`text` has a {} for the number of rows, if there are any."""
        self.log.warn_about(self.frame.select(PLACE)[np.flatnonzero(rows) if rows.dtype == bool else rows], text)

    def repaired(self, rows: Mask | Rows, text: str) -> None:
        """As `warn`, naming the first bar and not its place in the file."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows):
            first = f"{'first: ' if len(rows) > 1 else ''}{self.example(rows[0])}"
            self.log.warn(f"{text.replace('{}', counted(len(rows), 'bar'), 1)} ({first}).")

    def example(self, row: int) -> str:
        return f"{quoted(self.frame['symbol'][int(row)])[1:-1]} on {self.frame['date'][int(row)]}"

    def some(self, stocks: Mask) -> str:
        """How many stocks, and the first few."""
        return f"{counted(int(stocks.sum()), 'stock')} ({listed(self.stocks.symbols.filter(pl.Series(stocks)), 3)})"


def rounding_error(values: Floats) -> float:
    """Half of the last decimal place that the values are written to, taken as two or more."""
    sample = values[:: len(values) // SAMPLE + 1]
    sample = sample[np.isfinite(sample)]
    for decimals in range(2, 9):
        off = np.abs(sample - sample.round(decimals)) > SINGLE_PRECISION * np.abs(sample)
        if off.sum() <= 0.02 * len(sample):
            return 0.5 * 10.0**-decimals
    return 0.0


def median(values: Floats) -> float:
    """Of the finite values; NaN without any."""
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else np.nan


def share(mask: Mask) -> float:
    return float(mask.sum() / max(len(mask), 1))
