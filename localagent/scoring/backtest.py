"""Holding baskets of stocks through time: equal weights at each rebalance, which drift until the next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats, Mask
from localagent.scoring.performance import Performance, Portfolio, performance
from localagent.scoring.quotes import Auction, Quotes
from localagent.scoring.rules import TradingRules

Days = NDArray[np.intp]
Choice = Callable[[int, Mask, Mask, Mask], Mask]
"""The stocks to hold, from the rebalance's number and those that are held, can be bought and can be sold."""
Observer = Callable[[int, Floats, Floats], None]
"""Is told each rebalance's number, and the weights before and after it."""

PERIODS = {"daily": "1d", "weekly": "1w", "monthly": "1mo"}


@dataclass(frozen=True)
class Leg:
    """One basket: its daily returns, and the share of its value that was bought and sold at each rebalance."""

    returns: Floats
    bought: Floats
    sold: Floats


@dataclass(frozen=True)
class Backtest:
    """When portfolios trade, and at what prices. Days are places in the calendar."""

    quotes: Quotes
    rules: TradingRules
    signals: Days
    delay: int
    last: int

    @classmethod
    def plan(cls, quotes: Quotes, rules: TradingRules, delay: int) -> "Backtest":
        """Signals are read on the last date of each period. The last holdings are valued a day after the last entry."""
        if rules.trade_at == "open" and not delay:
            raise InputError("--trade-at open needs a --delay of at least 1: a day's open comes before its signal")
        ends = np.flatnonzero(quotes.calendar.dt.truncate(PERIODS[rules.rebalance]).is_last_distinct().to_numpy())
        final_signal = int(np.flatnonzero((quotes.rows >= 0).any(axis=1)).max(initial=0))
        last = min(final_signal + delay + 1, quotes.dates - 1)
        return cls(quotes, rules, ends[ends + delay < last], delay, last)

    def from_first(self, usable: Mask) -> "Backtest | None":
        """The same, starting with the first signal that is `usable`."""
        signals = self.signals[np.logical_or.accumulate(usable)]
        return Backtest(self.quotes, self.rules, signals, self.delay, self.last) if len(signals) else None

    @property
    def auction(self) -> Auction:
        return self.quotes.open if self.rules.trade_at == "open" else self.quotes.close

    @property
    def entries(self) -> Days:
        return self.signals + self.delay

    @property
    def start(self) -> int:
        """The last close at which nothing has been earned yet."""
        return int(self.entries[0]) - (self.rules.trade_at == "open")

    @property
    def dates(self) -> pl.Series:
        return self.quotes.calendar[self.start : self.last + 1]

    def hold(self, choose: Choice, observe: Observer | None = None, *, short: bool = False) -> Leg:
        """A short leg's returns are those of the stocks, so they are its losses."""
        auction = self.auction.for_short_sales() if short else self.auction
        closes, entries = self.quotes.close.prices, self.entries.tolist()
        growth, before = np.ones(len(closes)), np.zeros(closes.shape[1])
        opened, closed = np.zeros((2, len(entries)))
        with np.errstate(all="ignore"):
            for number, (entry, end) in enumerate(zip(entries, [*entries[1:], self.last], strict=True)):
                # A stock that will never trade again has been paid out, and frees its place.
                held = (before > 0) & (entry <= self.quotes.last_bars)
                can_open, can_close = auction.can_buy[entry], auction.can_sell[entry]
                wanted = choose(number, held, can_open, can_close) | (held & ~can_close)
                after = _equal_weights(wanted, held & wanted & ~(can_open & can_close), before)
                opened[number], closed[number] = (
                    np.maximum(after - before, 0).sum(),
                    np.maximum(before - after, 0).sum(),
                )
                if observe:
                    observe(number, before, after)

                shares, cash = np.fmax(after / auction.prices[entry], 0), max(1 - after.sum(), 0)
                worth = shares * (closes if end == self.last else auction.prices)[end]
                values = np.concatenate([np.einsum("ds,s->d", closes[entry:end], shares), [worth.sum()]]) + cash
                previous = np.concatenate([[1.0], values[:-1]])
                growth[entry : end + 1] *= np.where(previous > 0, values / previous, 1)
                before = worth / (values[-1] or 1)
        return Leg(growth[self.start + 1 : self.last + 1] - 1, *((closed, opened) if short else (opened, closed)))

    def hold_everyone(self, invested: Mask | None = None) -> Leg:
        """All the included stocks; at rebalances that are not `invested`, none."""

        def everyone(number: int, held: Mask, can_buy: Mask, _: Mask) -> Mask:
            included: Mask = self.quotes.rows[self.signals[number]] >= 0
            return included & (can_buy | held) & bool(invested is None or invested[number])

        return self.hold(everyone)

    def after_costs(self, returns: Floats, *legs: Leg) -> Floats:
        """A rebalance's costs come out of the first day's return that follows it."""
        net, rules = returns.copy(), self.rules
        for leg in legs:
            bps = (leg.bought + leg.sold) * rules.cost_bps + leg.sold * rules.sell_tax_bps
            net[self.entries - self.entries[0]] -= bps / 10_000
        return net

    def portfolio(self, returns: Floats, *legs: Leg) -> Portfolio:
        replaced = np.array([(leg.bought + leg.sold)[1:] / 2 for leg in legs])
        return Portfolio(
            gross=self.performance(returns),
            net=self.performance(self.after_costs(returns, *legs)),
            turnover=float(replaced.mean()) if replaced.size else None,
        )

    def performance(self, returns: Floats) -> Performance:
        return performance(returns, self._dates_a_year)

    @cached_property
    def _dates_a_year(self) -> float:
        calendar = self.quotes.calendar[: self.quotes.dates]
        return float((len(calendar) - 1) * 365.25 / (calendar[-1] - calendar[0]).days)


def _equal_weights(wanted: Mask, frozen: Mask, before: Floats) -> Floats:
    """A holding that is halted or at a limit keeps its weight, and the others share the rest."""
    kept, free = before * frozen, wanted & ~frozen
    return kept + free * (max(1 - float(kept.sum()), 0) / max(int(np.count_nonzero(free)), 1))
