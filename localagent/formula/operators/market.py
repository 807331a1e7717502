"""Operators on the market as a whole, and on its rules."""

import numpy as np

from localagent.formula.operators.define import Array, Shorthand, operator, said
from localagent.formula.registry import Axis, Measure, Reach, Rule, Trait
from localagent.panel.panel import Panel
from localagent.panel.price_limits import price_limits


@operator(Axis.TIME, Rule.RATIO, Measure.CONDITION, Reach.LAG, Trait.NEVER_NEGATIVE)
@said("the stock closes limit-up", "收盘涨停", aliases="is_limit_up")
def limit_up(*, panel: Panel) -> Array:
    """1 where the bar closes at its upper price limit, by the rule that the scores use, else 0."""
    return price_limits(panel)[0].astype(np.float64)


@operator(Axis.TIME, Rule.RATIO, Measure.CONDITION, Reach.LAG, Trait.NEVER_NEGATIVE)
@said("the stock closes limit-down", "收盘跌停", aliases="is_limit_down")
def limit_down(*, panel: Panel) -> Array:
    """1 where the bar closes at its lower price limit, else 0."""
    return price_limits(panel)[1].astype(np.float64)


@operator(Axis.CROSS, Rule.RATIO, Measure.AVERAGE)
@said("the market's daily return", "市场日收益率")
def market_return() -> Shorthand:
    """The equal-weighted mean return of the date's stocks."""
    return "cs_mean(returns)"


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE)
@said("the benchmark's daily return", "基准日收益率", aliases="index_return")
def benchmark_return() -> Shorthand:
    """The return of `--benchmark` since the stock's bar before."""
    return "pct_change(benchmark_close, 1)"
