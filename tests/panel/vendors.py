"""One made-up market with known splits and dividends, and the forms in which vendors would give it."""

import numpy as np
import polars as pl

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse

OHLC = ["open", "high", "low", "close"]
KEYS = ["date", "symbol"]
BARS = [*KEYS, *OHLC, "volume"]
# Stock -> bar -> (new shares for one, cash as a part of the price)
ACTIONS = {0: {20: (2, 0), 55: (1, 0.04)}, 1: {33: (1, 0.03), 60: (1.5, 0)}, 2: {41: (0.2, 0)}, 3: {12: (4, 0)}}


def true_market(seed=0, stocks=6, days=80, actions=ACTIONS, symbol="60000{}.SH"):
    """Bars as traded, with `step` and `shares` for each action, `f` and `s` for their products, and `pre_close`."""
    random, tables = np.random.default_rng(seed), []
    dates = np.busday_offset(np.datetime64("2023-01-02"), np.arange(days))
    for stock in range(stocks):
        shares, cash = np.ones(days), np.zeros(days)
        for bar, action in actions.get(stock, {}).items():
            shares[bar], cash[bar] = action
        step = shares / (1 - cash)
        overnight, daytime = random.normal(0, 0.006, days), random.normal(0, 0.018, days)
        close = random.uniform(30, 90) * np.exp((overnight + daytime).cumsum()) / step.cumprod()
        open_ = close / np.exp(daytime)
        high = np.maximum(open_, close) * (1 + random.uniform(0.002, 0.015, days))
        low = np.minimum(open_, close) * (1 - random.uniform(0.002, 0.015, days))
        open_, high, low, close = (price.round(2) for price in (open_, high, low, close))
        volume = 100 * (np.exp(random.normal(8, 0.25, days)) * shares.cumprod()).round()
        vwap = np.clip((high + low + close) / 3 * (1 + random.normal(0, 0.001, days)), low, high)
        columns = {"open": open_, "high": high, "low": low, "close": close, "volume": volume, "amount": vwap * volume}
        columns |= {"step": step, "shares": shares, "f": step.cumprod(), "s": shares.cumprod()}
        columns["pre_close"] = np.append(close[0], close[:-1] / step[1:]).round(2)
        tables.append(pl.DataFrame({"date": dates, "symbol": symbol.format(stock), **columns}))
    return pl.concat(tables)


def forward(name="f"):
    """What takes a price to the basis of its stock's last bar."""
    return pl.col(name) / pl.col(name).last().over("symbol")


def scaled(market, by, decimals=2, names=OHLC):
    return market.with_columns((pl.col(names) * by).round(decimals))


def at(stock, first, last=None):
    """The bars from `first` to `last` of the stock with this number."""
    bar = pl.int_range(pl.len()).over("symbol")
    return (pl.col("symbol").rank("dense") == stock + 1) & bar.is_between(first, first if last is None else last)


def values(formula, panel):
    return Engine(panel).array(parse(formula, Scope.of(panel)))


def true_returns(market, factor="f"):
    return market.select((pl.col("close") * pl.col(factor)).pct_change().over("symbol")).to_series().to_numpy()
