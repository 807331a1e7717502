"""The backtest of holding the N highest values, against a benchmark."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.kernels.ranking import count_rows
from localagent.scoring.backtest import Backtest, Days, Leg
from localagent.scoring.performance import Performance, Portfolio, total_return
from localagent.scoring.selection import Selector, Stocks, is_screen

SMALLEST_TRADE = 1e-12


class Excess(Performance, frozen=True):
    """Of the daily net return less the benchmark's."""

    information_ratio: float | None


class Year(BaseModel, frozen=True):
    gross: float | None
    net: float | None
    benchmark: float | None
    excess: float | None
    """The year's net return less the benchmark's, over the dates that the benchmark has."""


class TopPortfolio(Portfolio, frozen=True, arbitrary_types_allowed=True):
    benchmark: Performance
    against: str
    """`benchmark` or `universe`."""
    excess: Excess
    by_year: dict[int, Year]
    rebalances: int
    start: date
    end: date
    daily: pl.DataFrame = Field(exclude=True, repr=False)
    """date, and the day's gross, net, benchmark and excess returns; `value` is what 1 has grown to after costs."""
    holdings: pl.DataFrame = Field(exclude=True, repr=False)
    """date, symbol and weight, after each rebalance."""
    orders: pl.DataFrame = Field(exclude=True, repr=False)
    """date, symbol and side: the stocks to take in and to drop, as known on each signal's date."""
    trades: pl.DataFrame = Field(exclude=True, repr=False)
    """date, symbol, side and weight: what was filled, including the trades that restore equal weights."""


def top_portfolio(backtest: Backtest, factor: Floats, top: int) -> TopPortfolio | None:
    """None if no rebalance has a value and a day to hold it for."""
    test = backtest.from_first(count_rows(~np.isnan(factor[backtest.signals])) > 0)
    if test is None:
        return None
    book = _Book(test, Selector(test.quotes, top, test.rules.keep, is_screen(factor)), factor)
    (leg,) = test.hold(book.choose, observe=book.record)
    given = _benchmark_returns(test)
    benchmark = test.hold_all(test.included[:, None])[0].returns if given is None else given
    net = test.after_costs(leg.returns, leg)
    portfolio, excess = test.portfolio(leg.returns, leg), test.performance(net - benchmark)
    returns = {"gross": leg.returns, "net": net, "benchmark": benchmark, "excess": net - benchmark}
    daily = {"date": test.dates[1:], **returns, "value": np.array(portfolio.net.curve[1:])}
    return TopPortfolio(
        **dict(portfolio),
        benchmark=test.performance(benchmark),
        against="universe" if given is None else "benchmark",
        excess=Excess(**dict(excess), information_ratio=excess.sharpe),
        by_year=_by_year(test, leg, net, benchmark),
        rebalances=len(test.signals),
        start=test.dates[0],
        end=test.dates[-1],
        daily=pl.DataFrame(daily, nan_to_null=True),
        holdings=book.table(test.entries, book.holdings),
        orders=_with_side(book.table(test.signals, book.orders)).drop("weight"),
        trades=_with_side(book.table(test.entries, book.trades)),
    )


class _Book:
    """Makes each rebalance's choice, and keeps the stocks and weights that the tables are made of."""

    def __init__(self, test: Backtest, selector: Selector, factor: Floats) -> None:
        self._test, self._selector, self._factor = test, selector, factor
        self._ranking: Stocks = np.empty(0, np.intp)
        self.holdings: list[tuple[Stocks, Floats]] = []
        self.orders: list[tuple[Stocks, Floats]] = []
        self.trades: list[tuple[Stocks, Floats]] = []

    def choose(self, number: int, held: Mask, can_buy: Mask, can_sell: Mask) -> Mask:
        day = self._test.signals[number]
        self._ranking = self._selector.ranking(self._factor[day])
        return self._selector.choose(self._ranking, held[0], can_buy[0], can_sell[0])[None]

    def record(self, number: int, before: Floats, after: Floats) -> None:
        (before,), (after,) = before, after
        held = before > 0
        intended = self._selector.intend(self._ranking, held, self._test.signals[number], self._test.delay)
        for rows, weights in (
            (self.holdings, after),
            (self.orders, 1.0 * intended - held),
            (self.trades, after - before),
        ):
            stocks = np.flatnonzero(np.abs(weights) > SMALLEST_TRADE)
            rows.append((stocks, weights[stocks]))

    def table(self, days: Days, rows: Sequence[tuple[Stocks, Floats]]) -> pl.DataFrame:
        quotes, (stocks, weights) = self._test.quotes, zip(*rows, strict=True)
        dates = quotes.calendar.gather(np.repeat(days, [len(each) for each in stocks]))
        symbols = quotes.symbols.gather(np.concatenate(stocks))
        return pl.DataFrame({"date": dates, "symbol": symbols, "weight": np.concatenate(weights)})


def _with_side(changes: pl.DataFrame) -> pl.DataFrame:
    side = pl.when(pl.col("weight") > 0).then(pl.lit("buy")).otherwise(pl.lit("sell"))
    return changes.select("date", "symbol", side=side, weight=pl.col("weight").abs())


def _benchmark_returns(test: Backtest) -> Floats | None:
    """NaN on the dates that it does not cover."""
    closes = test.quotes.benchmark_closes
    if closes is None:
        return None
    levels = closes[test.start : test.last + 1].copy()
    if test.rules.trade_at == "open" and (opens := test.quotes.benchmark("open")) is not None:
        levels[0] = opens[test.start + 1]
    returns: Floats = levels[1:] / levels[:-1] - 1
    if np.isnan(returns).all():
        raise InputError(f"--benchmark has no prices in the backtest's dates, {test.dates[0]} to {test.dates[-1]}")
    return returns


def _by_year(test: Backtest, leg: Leg, net: Floats, benchmark: Floats) -> dict[int, Year]:
    years, table = test.dates[1:].dt.year().to_numpy(), {}
    for year in np.unique(years).tolist():
        within = years == year
        market, ours = total_return(benchmark[within]), total_return(net[within & ~np.isnan(benchmark)])
        table[year] = Year(
            gross=total_return(leg.returns[within]),
            net=total_return(net[within]),
            benchmark=market,
            excess=None if market is None or ours is None else ours - market,
        )
    return table
