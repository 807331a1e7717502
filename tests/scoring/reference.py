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
    stocks = {}
    for bar in panel.frame.iter_rows(named=True):
        stocks.setdefault(bar["symbol"], []).append(bar)
    return list(stocks.values())


def forward_returns(panel, horizon, delay):
    """One for each row of the panel."""
    calendar = sorted(set(panel.frame["date"]))

    def forward(bars, signal):
        day = calendar.index(signal) + delay
        if day + horizon >= len(calendar):
            return None
        position = next((i for i, bar in enumerate(bars) if bar["date"] == calendar[day]), None)
        if position is None:
            return None
        entry = bars[position]
        flat = entry.get("high") is not None and entry["high"] == entry["low"]
        if flat and position and round(abs(entry["close"] / bars[position - 1]["close"] - 1), 12) >= 0.045:
            return None
        leaving = next((bar for bar in bars if bar["date"] >= calendar[day + horizon]), bars[-1])
        return leaving["close"] / entry["close"] - 1

    return [forward(bars, bar["date"]) for bars in histories(panel) for bar in bars]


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
            rows.append((statistics.fmean(traded), closes[-1] / closes[0] - 1, float(np.std(returns, ddof=1))))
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
