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
