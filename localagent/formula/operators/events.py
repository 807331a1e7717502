"""Operators on events: when a condition holds, how often, and what stood then."""

import numpy as np

from localagent.formula.kernels import moments
from localagent.formula.kernels.bars import Bars, bars_lower, bars_to_reach, holds, let_through
from localagent.formula.kernels.floats import floats, missing_with
from localagent.formula.kernels.stops import parabolic_stops
from localagent.formula.operators.define import (
    Array,
    Condition,
    Fraction,
    Shorthand,
    VaryingWindow,
    Window,
    operator,
    said,
)
from localagent.formula.registry import Axis, Measure, Reach, Rule, Trait


@operator(Axis.TIME, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS)
@said("{x} crosses above {y}", "{x}上穿{y}", aliases="cross crossover crossup cross_up", runs_on=True)
def cross_above(x: Array, y: Array) -> Shorthand:
    """1 where x is above y and was not on the bar before, else 0."""
    return "x > y and delay(x, 1) <= delay(y, 1)"


@operator(Axis.TIME, Rule.COMPARISON, Measure.CONDITION, Trait.CONSTANT_ON_EQUALS)
@said("{x} crosses below {y}", "{x}下穿{y}", aliases="crossunder crossdown cross_down", runs_on=True)
def cross_below(x: Array, y: Array) -> Shorthand:
    """1 where x is below y and was not on the bar before, else 0."""
    return "x < y and delay(x, 1) >= delay(y, 1)"


@operator(Axis.TIME, Rule.SHAPE, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{x} is at its {d}-day high", "{x}创{d}日新高", runs_on=True)
def new_high(x: Array, d: VaryingWindow) -> Shorthand:
    """1 where x is the highest of its last d bars, or ties with it, else 0."""
    return "x >= ts_max(x, d)"


@operator(Axis.TIME, Rule.SHAPE, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{x} is at its {d}-day low", "{x}创{d}日新低", runs_on=True)
def new_low(x: Array, d: VaryingWindow) -> Shorthand:
    """1 where x is the lowest of its last d bars, or ties with it, else 0."""
    return "x <= ts_min(x, d)"


@operator(Axis.TIME, Rule.RATIO, Measure.TOTAL, Trait.NEVER_NEGATIVE)
@said("the number of the last {d} days on which {c}", "近{d}日内满足{c}的天数", aliases="countif count_if")
def count(c: Condition, d: VaryingWindow) -> Shorthand:
    """On how many of the last d bars c holds."""
    return "ts_sum(c != 0, d)"


@operator(Axis.TIME, Rule.RATIO, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{c} on each of the last {d} days", "近{d}日每天都满足{c}", aliases="all", runs_on=True)
def every(c: Condition, d: VaryingWindow) -> Shorthand:
    """1 where c holds on all of the last d bars, else 0."""
    return "ts_min(c != 0, d)"


@operator(Axis.TIME, Rule.RATIO, Measure.CONDITION, Trait.NEVER_NEGATIVE)
@said("{c} on any of the last {d} days", "近{d}日至少一天满足{c}", aliases="exist exists", runs_on=True)
def any_(c: Condition, d: VaryingWindow) -> Shorthand:
    """1 where c holds on at least one of the last d bars, else 0."""
    return "ts_max(c != 0, d)"


@operator(Axis.TIME, Rule.SIZE, Measure.TOTAL)
@said("the sum of {x} on those of the last {d} days when {c}", "近{d}日内满足{c}时{x}的总和", aliases="sumif")
def ts_sum_if(x: Array, c: Condition, d: Window) -> Shorthand:
    """Sum of x over those of the last d bars on which c holds; 0 if there are none."""
    return "ts_sum(x * (c != 0), d)"


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the mean of {x} on those of the last {d} days when {c}", "近{d}日内满足{c}时{x}的均值")
def ts_mean_if(x: Array, c: Condition, d: Window) -> Array:
    """Mean of x over those of the last d bars on which c holds."""
    chosen, (mean,), _ = moments.selected([x], c, d, [])
    return np.where(chosen >= 1, mean, np.nan)


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, Trait.NEVER_NEGATIVE, min_window=2)
@said("the standard deviation of {x} on those of the last {d} days when {c}", "近{d}日内满足{c}时{x}的标准差")
def ts_std_if(x: Array, c: Condition, d: Window) -> Array:
    """Sample standard deviation of x over those of the last d bars on which c holds."""
    chosen, _, (squares,) = moments.selected([x], c, d, [(0, 0)])
    return np.where(chosen >= 2, np.sqrt(squares / (chosen - 1)), np.nan)


@operator(Axis.TIME, Rule.SLOPE, Measure.COMOVEMENT, Trait.CONSTANT_ON_EQUALS, min_window=2)
@said(
    "the regression slope of {y} on {x} on those of the last {d} days when {c}", "近{d}日内满足{c}时{y}对{x}的回归系数"
)
def ts_beta_if(y: Array, x: Array, c: Condition, d: Window) -> Array:
    """Least-squares slope of y on x over those of the last d bars on which c holds."""
    chosen, _, (xx, xy) = moments.selected([x, y], c, d, [(0, 0), (0, 1)])
    return np.where(chosen >= 2, xy / xx, np.nan)


@operator(Axis.TIME, Rule.RATIO, Measure.RUN)
@said("the days in a row on which {c}", "连续满足{c}的天数", aliases="barslastcount")
def streak(c: Condition, *, bars: Bars) -> Array:
    """Bars in a row on which c has held; 0 if it does not today. A missing c counts as false."""
    return floats(np.minimum(bars.since(~holds(c)), bars.before + 1))


@operator(Axis.TIME, Rule.RATIO, Measure.RUN)
@said("the days since the last on which {c}", "上次满足{c}距今天数", aliases="barslast")
def bars_since(c: Condition, *, bars: Bars) -> Array:
    """Bars since c last held; 0 if it does today, and missing before the first time. A missing c counts as false."""
    since = bars.since(holds(c))
    return np.where(since > bars.before, np.nan, since)


@operator(Axis.TIME, Rule.RATIO, Measure.RUN)
@said("the days since the first on which {c}", "首次满足{c}距今天数")
def bars_since_first(c: Condition, *, bars: Bars) -> Array:
    """Bars since c first held, and missing before that."""
    begun = bars.since(holds(c)) <= bars.before
    return np.where(begun, streak(begun.astype(np.float64), bars=bars) - 1, np.nan)


@operator(Axis.TIME, Rule.COMPARISON, Measure.RUN)
@said("the days over which {x} adds up to {total}", "{x}向前累加到{total}所需的天数", aliases="sumbars")
def bars_to_sum(x: Array, total: Array, *, bars: Bars) -> Array:
    """The fewest bars, ending today, over which x sums to at least today's total."""
    return bars_to_reach(x, total, bars)


@operator(Axis.TIME, Rule.SHAPE, Measure.RUN)
@said("the days for which {x} is the highest", "{x}创多少日新高", aliases="toprange", runs_on=True)
def bars_below(x: Array, *, bars: Bars) -> Array:
    """Bars in a row before today on which x was lower than it is today. A missing value ends the run."""
    return bars_lower(x, bars)


@operator(Axis.TIME, Rule.LEVEL, Measure.LAG)
@said("the value, on the last day when {c}, of {x}", "最近一次满足{c}时{x}的值", aliases="valuewhen")
def value_when(c: Condition, x: Array) -> Shorthand:
    """x on the latest bar on which c held, today included."""
    return "delay(x, bars_since(c))"


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME)
@said("the value of {x} on the day of the {d}-day maximum of {by}", "近{d}日内{by}最大那天{x}的值")
def value_at_max(x: Array, by: Array, d: Window) -> Shorthand:
    """x on the bar of the last d on which `by` was highest; the newest tie wins."""
    return "delay(x, ts_argmax(by, d))"


@operator(Axis.TIME, Rule.LEVEL, Measure.EXTREME)
@said("the value of {x} on the day of the {d}-day minimum of {by}", "近{d}日内{by}最小那天{x}的值")
def value_at_min(x: Array, by: Array, d: Window) -> Shorthand:
    """x on the bar of the last d on which `by` was lowest; the newest tie wins."""
    return "delay(x, ts_argmin(by, d))"


@operator(Axis.TIME, Rule.LEVEL, Measure.LAG)
@said(
    "{x}, taken when {enter} and held until {exit}",
    "满足{enter}时取{x}，保持到满足{exit}为止",
    aliases="trade_when",
    runs_on=True,
)
def hold(enter: Condition, x: Array, exit: Condition, *, bars: Bars) -> Array:
    """Missing where exit holds; else x where enter holds; else its last value. A missing condition counts as false."""
    leaves = holds(exit)
    return bars.earlier(np.where(leaves, np.nan, x), bars.since(leaves | holds(enter)))


@operator(Axis.TIME, Rule.RATIO, Measure.CONDITION, Reach.HISTORY, Trait.NEVER_NEGATIVE)
@said("{c}, ignoring repeats for {d} days", "{c}（信号后{d}日内不再重复）", runs_on=True)
def suppress(c: Condition, d: Window, *, bars: Bars) -> Array:
    """1 where c holds, but 0 for the d bars after a signal that was let through."""
    return missing_with(let_through(holds(c), d, bars), c)


@operator(Axis.TIME, Rule.CHOICE, Measure.EXTREME)
@said(
    "the parabolic stop of {high} and {low}, in steps of {step} up to {most}",
    "{high}与{low}的抛物线转向值（步长{step}，上限{most}）",
    aliases="psar parabolic_sar",
    runs_on=True,
)
def sar(high: Array, low: Array, step: Fraction, most: Fraction, *, bars: Bars) -> Array:
    """Wilder's parabolic stop and reverse, usually with 0.02 and 0.2. It skips missing bars, and needs two."""
    return parabolic_stops(high, low, step, most, bars)
