"""Operators on calendar weeks and months. A stock's periods are those in which it has a bar."""

import numpy as np

from localagent.formula.kernels import moments, windows
from localagent.formula.kernels.bars import Bars
from localagent.formula.kernels.floats import Floats, floats
from localagent.formula.kernels.periods import mean_of_same_month, months, opens, over_finished, weeks
from localagent.formula.operators.define import Array, Count, Shorthand, operator, said
from localagent.formula.registry import Axis, Measure, Rule


@operator(Axis.TIME, Rule.LEVEL, Measure.LAG)
@said("the week-end value {k} weeks ago of {x}|last week's final value of {x}", "{x}在{k}周前的周末值|{x}的上周末值")
def last_week(x: Array, k: Count, *, bars: Bars) -> Array:
    """x on the last bar of the k-th week before this one."""
    return over_finished(lambda ends: ends[: len(ends) - k + 1], x, k, weeks(bars.days), bars)


@operator(Axis.TIME, Rule.LEVEL, Measure.LAG)
@said(
    "the month-end value {k} months ago of {x}|last month's final value of {x}", "{x}在{k}个月前的月末值|{x}的上月末值"
)
def last_month(x: Array, k: Count, *, bars: Bars) -> Array:
    """x on the last bar of the k-th month before this one."""
    return over_finished(lambda ends: ends[: len(ends) - k + 1], x, k, months(bars.days), bars)


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE)
@said("the return so far this week", "本周以来的收益率")
def weekly_return() -> Shorthand:
    """The close's return since the end of last week."""
    return "close / last_week(close, 1) - 1"


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE)
@said("the return so far this month", "本月以来的收益率")
def monthly_return() -> Shorthand:
    """The close's return since the end of last month."""
    return "close / last_month(close, 1) - 1"


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE)
@said("the return in the calendar week {k} weeks ago|last calendar week's return", "{k}周前那一周的收益率|上周的收益率")
def week_return(k: Count) -> Shorthand:
    """The close's return over the k-th week before this one."""
    return "last_week(weekly_return(), k)"


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE)
@said(
    "the return in the calendar month {k} months ago|last calendar month's return", "{k}个月前当月的收益率|上月的收益率"
)
def month_return(k: Count) -> Shorthand:
    """The close's return over the k-th month before this one."""
    return "last_month(monthly_return(), k)"


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the mean, at the end of this calendar month in the last {n} years, of {x}", "{x}在过去{n}年同月月末的均值")
def same_month_mean(x: Array, n: Count, *, bars: Bars) -> Array:
    """Mean of x on the last bar of the current calendar month in each of the n years before this one."""
    return mean_of_same_month(x, n, bars)


@operator(Axis.TIME, Rule.RATIO, Measure.CHANGE)
@said("the mean return of this calendar month in the last {n} years", "过去{n}年同月的平均收益率")
def same_month_return(n: Count) -> Shorthand:
    """Mean return of the current calendar month in each of the n years before this one."""
    return "same_month_mean(monthly_return(), n)"


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the mean over the last {n} week-ends of {x}", "{x}在过去{n}个周末的均值")
def weekly_mean(x: Array, n: Count, *, bars: Bars) -> Array:
    """Mean of x on the last bars of the n weeks before this one."""
    return over_finished(lambda ends: windows.mean(ends, n), x, n, weeks(bars.days), bars)


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, min_window=2)
@said("the standard deviation over the last {n} week-ends of {x}", "{x}在过去{n}个周末的标准差")
def weekly_std(x: Array, n: Count, *, bars: Bars) -> Array:
    """Sample standard deviation of x on the last bars of the n weeks before this one."""
    return over_finished(lambda ends: _deviation(ends, n), x, n, weeks(bars.days), bars)


@operator(Axis.TIME, Rule.LEVEL, Measure.AVERAGE)
@said("the mean over the last {n} month-ends of {x}", "{x}在过去{n}个月末的均值")
def monthly_mean(x: Array, n: Count, *, bars: Bars) -> Array:
    """Mean of x on the last bars of the n months before this one."""
    return over_finished(lambda ends: windows.mean(ends, n), x, n, months(bars.days), bars)


@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, min_window=2)
@said("the standard deviation over the last {n} month-ends of {x}", "{x}在过去{n}个月末的标准差")
def monthly_std(x: Array, n: Count, *, bars: Bars) -> Array:
    """Sample standard deviation of x on the last bars of the n months before this one."""
    return over_finished(lambda ends: _deviation(ends, n), x, n, months(bars.days), bars)


@operator(Axis.TIME, Rule.NUMBER, Measure.CALENDAR)
@said("the trading days so far this week", "本周至今的交易日数")
def bar_of_week(*, bars: Bars) -> Array:
    """The stock's bars so far this week: 1 on its first."""
    return floats(bars.since(opens(weeks(bars.days), bars)) + 1)


@operator(Axis.TIME, Rule.NUMBER, Measure.CALENDAR)
@said("the trading days so far this month", "本月至今的交易日数")
def bar_of_month(*, bars: Bars) -> Array:
    """The stock's bars so far this month: 1 on its first."""
    return floats(bars.since(opens(months(bars.days), bars)) + 1)


@operator(Axis.ELEMENT, Rule.NUMBER, Measure.CALENDAR)
@said("the day of the week", "星期几", aliases="dayofweek day_of_week")
def weekday(*, bars: Bars) -> Array:
    """1 on Monday, to 7 on Sunday."""
    return bars.days - 7 * weeks(bars.days) + 4.0


@operator(Axis.ELEMENT, Rule.NUMBER, Measure.CALENDAR)
@said("the day of the month", "当月几号")
def day(*, bars: Bars) -> Array:
    """The day of the month, from 1."""
    number = months(bars.days)
    firsts = np.arange(number.min(), number.max() + 1).astype("datetime64[M]").astype("datetime64[D]").view(np.int64)
    return floats(bars.days - firsts[number - number.min()] + 1)


@operator(Axis.ELEMENT, Rule.NUMBER, Measure.CALENDAR)
@said("the month of the year", "月份")
def month(*, bars: Bars) -> Array:
    """1 in January, to 12 in December."""
    return floats(months(bars.days) % 12 + 1)


@operator(Axis.ELEMENT, Rule.NUMBER, Measure.CALENDAR)
@said("the year", "年份")
def year(*, bars: Bars) -> Array:
    """The year, such as 2024."""
    return floats(months(bars.days) // 12 + 1970)


def _deviation(x: Floats, n: int) -> Floats:
    return np.sqrt(moments.spread(x, n)[1] / (n - 1))
