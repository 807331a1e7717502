"""A small, awkward market, and a short way to analyse a formula."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.panel import Panel
from localagent.scoring.analysis import AnalysisOptions, analyse
from localagent.scoring.scorer import Scorer


def analysed(formula, panel, horizon=5, delay=1, universe=None, **options):
    scope = Scope.of(panel)
    scorer = Scorer(Engine(panel, universe and parse(universe, scope)), horizon, delay)
    return analyse(scorer, parse(formula, scope), AnalysisOptions(**options))


def rough_market(seed=0, stocks=24, days=70):
    """Halts, late listings, delistings, limit locks, and prices coarse enough to tie."""
    random = np.random.default_rng(seed)
    bars = []
    for stock in range(stocks):
        first = random.integers(days // 2) if stock % 6 == 1 else 0
        last = random.integers(days // 2, days) if stock % 6 == 2 else days
        close = 10.0
        for day in range(first, last):
            if random.random() < 0.06:
                continue
            close = max(close + random.choice([-0.5, -0.25, 0, 0, 0.25, 0.5]), 1.0)
            spread = 0.0 if random.random() < 0.2 else 0.25
            bars.append(
                {
                    "date": date(2020, 12, 1) + timedelta(days=day),
                    "symbol": f"{stock:03}",
                    "high": close + spread,
                    "low": close - spread,
                    "close": close,
                    "volume": float(random.integers(1, 4)),
                    "noise": None if random.random() < 0.15 else random.normal(),
                    "sector": "abc"[stock % 3],
                    "board": "xy"[stock // 5 % 2],
                }
            )
    return Panel(pl.DataFrame(bars))


def a_share_market(seed=0, stocks=30, days=130):
    """Raw prices on three boards, often at their limits, with splits, halts, bad ticks, delistings and an index."""
    random = np.random.default_rng(seed)
    calendar = [day for n in range(2 * days) if (day := date(2020, 10, 5) + timedelta(n)).weekday() < 5][:days]
    index = 1000 * np.cumprod(1 + random.normal(0, 0.01, (days, 2))).reshape(days, 2)
    bars = []
    for stock in range(stocks):
        symbol, limit = [(f"6000{stock:02}.SH", 0.1), (f"0000{stock:02}.SZ", 0.1), (f"3000{stock:02}.SZ", 0.2)][
            stock % 3
        ]
        first = random.integers(days // 2) if stock % 7 == 1 else 0
        last = random.integers(days // 3, days - 5) if stock % 5 == 2 else days
        close, factor, signal, resumes = 20.0, 1.0, 0.0, 0
        for day in range(first, last):
            if first < day < last - 1 and (day < resumes or random.random() < 0.03):
                resumes = max(resumes, day + random.choice([1, 1, 8]) * (day >= resumes))
                continue
            if day > first and random.random() < 0.01:
                close, factor = close / 2, factor * 2
            moves = random.choice([-limit, limit, 0.0], 2, p=[0.08, 0.08, 0.84])
            opening, close = close * (1 + np.where(moves, moves, random.normal(0, 0.02, 2)))
            signal = round(0.8 * signal + random.normal(), 1)
            bars.append(
                {
                    "date": calendar[day],
                    "symbol": symbol,
                    "open": None if random.random() < 0.02 else opening,
                    "high": max(opening, close) * (1 if moves.max() > 0 else 1.002),
                    "low": min(opening, close) * (1 if moves.min() < 0 else 0.998),
                    "close": close,
                    "volume": float(random.integers(100, 900)),
                    "signal": None if random.random() < 0.05 else signal,
                    "name": f"股票{stock}",
                    "benchmark_open": index[day, 0],
                    "benchmark_close": index[day, 1],
                    "price_factor": factor,
                    "suspect": bool(random.random() < 0.01),
                    "delisting_returns": random.choice([-1, -0.3])
                    if day == last - 1 < days - 1 and stock % 2
                    else None,
                }
            )
    frame = pl.DataFrame(bars, infer_schema_length=None).sort("symbol", "date")
    fields = frame.select("price_factor", "suspect", pl.col("delisting_returns").cast(pl.Float64))
    return Panel(frame.drop(fields.columns), **fields.to_dict())
