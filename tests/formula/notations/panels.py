"""A small market with every column that the notations and the catalogue read."""

import numpy as np
import polars as pl

from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market


def full_panel(stocks, days):
    frame, random = simulated_market(stocks=stocks, days=days).frame, np.random.default_rng(0)
    dates = frame["date"].unique().sort()
    level = 3000 * np.exp(random.normal(0, 0.01, len(dates)).cumsum())
    market = {name: random.normal(0, 0.01, len(dates)) for name in ("mkt", "smb", "hml")}
    index = {"benchmark_close": level, "benchmark_open": level * (1 + random.normal(0, 0.005, len(dates)))}
    own = {name: pl.Series(random.lognormal(size=frame.height)) for name in ("turnover", "cap", "pe", "pb", "ps")}
    joined = frame.with_columns(**own).join(pl.DataFrame({"date": dates, **market, **index}), on="date")
    return Panel(joined.sort("symbol", "date"))
