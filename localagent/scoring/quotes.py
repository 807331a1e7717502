"""The prices at which a signal could have been traded, as matrices of dates by stocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.formula.engine import Engine
from localagent.formula.kernels.blocks import blocks_of, for_each
from localagent.formula.kernels.floats import Floats, Indices, Integers, Mask
from localagent.panel.price_limits import boards, price_limits
from localagent.scoring.rules import TradeAt


@dataclass(frozen=True)
class Auction:
    """The open or the close of each day. Where a stock cannot be traded, its price is what it is valued at."""

    prices: Floats
    can_buy: Mask
    can_sell: Mask


class Quotes:
    """Prices are on one continuous basis. A suspect bar counts as a halt, and a partial last day as still to come."""

    def __init__(self, engine: Engine) -> None:
        self._panel, self._layout, self._included = engine.panel, engine.layout, engine.included
        self.calendar = engine.layout.calendar
        self.dates = len(self.calendar) - engine.panel.partial_last_day
        """How many of the calendar's dates are complete."""

    @cached_property
    def symbols(self) -> pl.Series:
        return self._panel.frame["symbol"].gather(self._layout.starts)

    @cached_property
    def a_shares(self) -> bool:
        """Whether most of the stocks are A-shares."""
        return 2 * boards(self.symbols.to_list()).count(None) < len(self.symbols)

    @cached_property
    def rows(self) -> Indices:
        """The panel's row for each included bar that is not suspect, and -1 elsewhere."""
        scored = self._trusted if self._included.all() else self._trusted & self._cells(self._included.to_numpy())
        return np.where(scored, self._layout.rows, np.int32(-1))

    @cached_property
    def close(self) -> Auction:
        """A halted stock keeps its last close. After its last bar, it takes its delisting return if there is one."""
        prices = self._layout.to_matrix(self._panel.adjusted("close"))
        traded = self._trusted & (prices > 0)
        traded[self.dates :] = False
        previous = np.ones(prices.shape[1])
        for today, untraded in zip(prices, ~traded, strict=True):
            np.copyto(today, previous, where=untraded)
            previous = today
        for stock in np.flatnonzero(self._delisting_returns):
            prices[self.last_bars[stock] + 1 :, stock] *= 1 + self._delisting_returns[stock]
        return self._within_limits(prices, traded, "close")

    @cached_property
    def open(self) -> Auction:
        panel = self._panel
        if "open" not in panel.numeric_columns or "open" in panel.unusable:
            raise InputError(f"--trade-at open: {panel.unusable.get('open', 'the data has no open column')}")
        prices = self._layout.to_matrix(panel.adjusted("open"))
        traded = self.traded & (prices > 0)
        np.copyto(prices, self.close.prices, where=~traded)
        np.copyto(prices[1:], self.close.prices[:-1], where=(self.traded & ~traded)[1:])
        return self._within_limits(prices, traded, "open")

    @property
    def traded(self) -> Mask:
        return self.close.can_buy | self.close.can_sell

    @cached_property
    def last_bars(self) -> Indices:
        """The place in the calendar of each stock's last bar."""
        return self._layout.date_index[self._last_rows]

    def forward_returns(self, horizon: int, delay: int) -> Floats:
        """By signal date; NaN where nobody could buy, or the exit lies past the calendar's end."""
        returns = np.empty(self._layout.shape)

        def work(signals: slice) -> None:
            returns[signals] = self.forward_returns_on(signals, horizon, delay)

        self.prepare_returns()
        for_each(work, blocks_of(*returns.shape))
        return returns

    def prepare_returns(self) -> None:
        """Must come before `forward_returns_on` is used in threads."""
        _ = self._late_exits

    def forward_returns_on(self, signals: slice, horizon: int, delay: int) -> Floats:
        """`forward_returns` for a run of signal dates."""
        close, (cells, prices) = self.close, self._late_exits
        returns = np.empty((signals.stop - signals.start, len(self.symbols)))
        entry, leave = signals.start + delay, signals.start + delay + horizon
        known = returns[: max(self.dates - leave, 0)]
        returns[len(known) :] = np.nan
        known[:] = close.prices[leave : leave + len(known)]
        offset = leave * len(self.symbols)
        late = slice(*cells.searchsorted((offset, offset + known.size)))
        known.put(cells[late] - offset, prices[late])
        known /= close.prices[entry : entry + len(known)]
        known -= 1
        np.copyto(known, np.nan, where=~close.can_buy[entry : entry + len(known)] | np.isinf(known))
        return returns

    @cached_property
    def _late_exits(self) -> tuple[Integers, Floats]:
        """The flat places where a stock cannot be sold, and what it fetches at the next close at which it can."""
        close, cells, prices = self.close, [], []
        proceeds = close.prices[self.dates - 1].copy()
        first_bars = self._layout.date_index[self._layout.starts]
        for day in reversed(range(self.dates)):
            np.copyto(proceeds, close.prices[day], where=close.can_sell[day])
            stocks = np.flatnonzero((proceeds != close.prices[day]) & (first_bars < day))
            cells.append(day * len(proceeds) + stocks)
            prices.append(proceeds[stocks])
        return np.concatenate(cells[::-1]), np.concatenate(prices[::-1])

    @cached_property
    def benchmark_closes(self) -> Floats | None:
        return self.benchmark("close")

    def benchmark(self, price: TradeAt) -> Floats | None:
        """Its price on each date, NaN where it has none; None if the panel has no benchmark."""
        if f"benchmark_{price}" not in self._panel.numeric_columns:
            return None
        levels = np.empty(len(self.calendar))
        levels[self._layout.date_index] = self._panel.frame[f"benchmark_{price}"].to_numpy()
        return np.where(levels > 0, levels, np.nan)

    @cached_property
    def _trusted(self) -> Mask:
        suspect = self._panel.suspect
        return self._layout.rows < self._layout.size if suspect is None else self._cells(~suspect.to_numpy())

    @cached_property
    def _delisting_returns(self) -> Floats:
        given = self._panel.delisting_returns
        return np.zeros(0) if given is None else given.gather(self._last_rows).fill_null(0).to_numpy()

    @property
    def _last_rows(self) -> Integers:
        return self._layout.starts + self._layout.lengths - 1

    def _cells(self, on_rows: Mask) -> Mask:
        cells: Mask = np.append(on_rows, False)[self._layout.rows]
        return cells

    def _within_limits(self, prices: Floats, traded: Mask, at: TradeAt) -> Auction:
        can_buy, can_sell = traded, traded.copy()
        for possible, locked in zip((can_buy, can_sell), price_limits(self._panel, at), strict=True):
            rows = np.flatnonzero(locked)
            possible[self._layout.date_index[rows], self._layout.starts.searchsorted(rows, "right") - 1] = False
        return Auction(prices, can_buy, can_sell)


def on_entry_day(mask: Mask, delay: int) -> Mask:
    """For each signal date, the mask as it stands `delay` days later; False past the calendar's end."""
    shifted = np.zeros_like(mask)
    shifted[: max(len(mask) - delay, 0)] = mask[delay:]
    return shifted
