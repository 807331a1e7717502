"""Holding baskets of stocks through time: equal weights at each rebalance, which drift until the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats, Mask
from localagent.scoring.performance import Performance, Portfolio, performance
from localagent.scoring.quotes import Auction, Quotes
from localagent.scoring.rules import Rebalance, TradingRules

Days = NDArray[np.intp]
Choice = Callable[[int, Mask, Mask, Mask], Mask]
"""What to hold, from the rebalance's number and what is held, can be opened and can be closed: baskets x stocks."""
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
        ends = period_ends(quotes.calendar, rules.rebalance)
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
    def included(self) -> Mask:
        """Rebalances x stocks."""
        return self.quotes.rows[self.signals] >= 0

    @property
    def dates(self) -> pl.Series:
        return self.quotes.calendar[self.start : self.last + 1]

    def hold(self, choose: Choice, shorts: Sequence[bool] = (False,), observe: Observer | None = None) -> list[Leg]:
        """Holds one basket for each of `shorts`, side by side. A short leg's returns are its stocks', so its losses."""
        auction, closes, entries = self.auction, self.quotes.close.prices, self.entries.tolist()
        # A short position is opened by a sale and closed by a purchase.
        sides, opening = np.stack([auction.can_buy[entries], auction.can_sell[entries]], axis=1), np.array(shorts, int)
        # A stock that will never trade again has been paid out, and frees its place.
        listed = self.entries[:, None] <= self.quotes.last_bars
        before, at_close = np.zeros((len(shorts), closes.shape[1])), np.ones((len(closes), len(shorts)))
        at_next_trade, traded, added = np.zeros((3, len(entries), len(shorts)))
        with np.errstate(all="ignore"):
            for number, (entry, end) in enumerate(zip(entries, [*entries[1:], self.last], strict=True)):
                held, can_open, can_close = (
                    (before > 0) & listed[number],
                    sides[number][opening],
                    sides[number][1 - opening],
                )
                wanted = choose(number, held, can_open, can_close) | (held & ~can_close)
                after = _equal_weights(wanted, held & wanted & ~(can_open & can_close), before)
                change = after - before
                traded[number], added[number] = np.abs(change).sum(axis=1), change.sum(axis=1)
                if observe:
                    observe(number, before, after)

                shares, cash = np.fmax(after / auction.prices[entry], 0), np.maximum(1 - after.sum(axis=1), 0)
                at_close[entry:end] = np.einsum("ds,ls->dl", closes[entry:end], shares) + cash
                worth = shares * (closes if end == self.last else auction.prices)[end]
                value = at_next_trade[number] = worth.sum(axis=1) + cash
                before = np.fmax(worth / value[:, None], 0)
        returns, sold = self._returns(at_close, at_next_trade), (traded + np.where(shorts, added, -added)) / 2
        return [Leg(*figures) for figures in zip(returns.T, (traded - sold).T, sold.T, strict=True)]

    def _returns(self, at_close: Floats, at_next_trade: Floats) -> Floats:
        """From values that start again at 1 with each rebalance."""
        reached = at_close.copy()
        reached[[*self.entries[1:], self.last]] *= at_next_trade
        today, yesterday = reached[self.start + 1 : self.last + 1], at_close[self.start : self.last]
        returns: Floats = np.divide(today, yesterday, out=np.ones_like(today), where=yesterday > 0) - 1
        return returns

    def hold_all(self, members: Mask, shorts: Sequence[bool] = (False,)) -> list[Leg]:
        """`members` is rebalances x baskets x stocks. A basket holds all of its members that it can."""
        return self.hold(lambda number, held, can_open, _: members[number] & (can_open | held), shorts)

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


def period_ends(calendar: pl.Series, rebalance: Rebalance) -> Days:
    return np.flatnonzero(calendar.dt.truncate(PERIODS[rebalance]).is_last_distinct().to_numpy())


def _equal_weights(wanted: Mask, frozen: Mask, before: Floats) -> Floats:
    """A holding that is halted or at a limit keeps its weight, and the others share the rest."""
    kept, free = before * frozen, wanted & ~frozen
    each = np.maximum(1 - kept.sum(axis=1), 0) / np.maximum(free.sum(axis=1), 1)
    weights: Floats = kept + free * each[:, None]
    return weights
