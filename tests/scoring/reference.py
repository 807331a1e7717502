"""The scores, written slowly from their definitions. Shares no code with the package."""

import math
import statistics
from itertools import pairwise

import numpy as np


def at_36_bits(x):
    mantissa, exponent = math.frexp(x)
    return math.ldexp(round(mantissa * 2**36), exponent - 36)


def ranks(values):
    values = [at_36_bits(x) for x in values]
    return [sum(y < x for y in values) + (values.count(x) + 1) / 2 for x in values]


def histories(panel):
    """Each stock's bars, with what the panel knows about them."""
    stocks = {}
    for bar in panel.frame.with_columns(**panel.row_fields).iter_rows(named=True):
        stocks.setdefault(bar["symbol"], []).append(bar)
    return list(stocks.values())


def price(bar, at="close"):
    return bar[at] * bar.get("price_factor", 1)


def limit(bars, position, at="close"):
    """1 at limit-up, -1 at limit-down, else 0."""
    bar = bars[position]
    move = round(price(bar, at) / price(bars[position - 1]) - 1, 12) if position else 0
    side = 1 if move > 0 else -1
    if bar.get("high") is not None and bar["high"] == bar["low"] and abs(move) >= 0.045:
        return side
    band = {"6": 0.1, "0": 0.1, "3": 0.2}[bar["symbol"][0]] if "." in bar["symbol"] else math.inf
    return side if abs(move) >= band - 0.005 and bar[at] == bar["high" if move > 0 else "low"] else 0


def quote(bars, day, at="close"):
    """The price and the limit on that day; None if there is nothing to trade on."""
    for position, bar in enumerate(bars):
        if bar["date"] == day and not bar.get("suspect") and bar[at] is not None:
            return price(bar, at), limit(bars, position, at)
    return None


def final_value(bars):
    last = [bar for bar in bars if not bar.get("suspect")][-1]
    return price(last) * (1 + (bars[-1].get("delisting_returns") or 0))


def forward_returns(panel, horizon, delay):
    """One for each row of the panel."""
    calendar = sorted(set(panel.frame["date"]))

    def forward(bars, quotes, signal):
        day = calendar.index(signal) + delay
        if day + horizon >= len(calendar) or quotes[day] is None or quotes[day][1] == 1:
            return None
        exits = (found[0] for found in quotes[day + horizon :] if found and found[1] != -1)
        return next(exits, final_value(bars)) / quotes[day][0] - 1

    stocks = [(bars, [quote(bars, day) for day in calendar]) for bars in histories(panel)]
    return [forward(bars, quotes, bar["date"]) for bars, quotes in stocks for bar in bars]


def styles(panel):
    """Liquidity, reversal and volatility, each with one value for each row."""
    rows = []
    for bars in histories(panel):
        for i in range(len(bars)):
            if i < 20:
                rows.append((None, None, None))
                continue
            closes = [bar["close"] for bar in bars[i - 20 : i + 1]]
            traded = [bar.get("amount", bar["close"] * bar["volume"]) for bar in bars[i - 19 : i + 1]]
            returns = [today / yesterday - 1 for yesterday, today in pairwise(closes)]
            rows.append((statistics.fmean(traded), 1 - closes[-1] / closes[0], float(np.std(returns, ddof=1))))
    return list(zip(*rows, strict=True))


def by_date(panel, included, *columns):
    """For each calendar date, the rows that have all the columns."""
    dates = {day: [] for day in sorted(set(panel.frame["date"]))}
    for day, counted, *row in zip(panel.frame["date"], included, *columns, strict=True):
        if counted and None not in row:
            dates[day].append(row)
    return list(dates.values())


def ic(rows):
    if len(rows) < 5 or any(len(set(map(at_36_bits, column))) == 1 for column in zip(*rows, strict=True)):
        return math.nan
    return statistics.correlation(*zip(*rows, strict=True))


def rank_ic(rows):
    return ic(list(zip(*map(ranks, zip(*rows, strict=True)), strict=True)))


def residual_rank_ic(rows):
    if len(rows) < 10:
        return math.nan
    regressors = [[1.0] * len(rows)]
    factor, forward, *others = zip(*rows, strict=True)
    for column in others:
        text = isinstance(column[0], str)
        regressors += [[x == level for x in column] for level in set(column)] if text else [ranks(column)]
    design, targets = np.array(regressors).T, np.array([ranks(factor), ranks(forward)]).T
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    return math.nan if residuals.std(axis=0).min() < 1e-8 else np.corrcoef(residuals.T)[0, 1]
