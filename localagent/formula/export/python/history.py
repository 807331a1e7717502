"""Operators on a stock's whole history, and on the calendar."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from localagent.formula.export.python.frame import Series, column, constant, like, tied
from localagent.formula.export.python.windows import delay, pct_change, ts_mean, ts_std


def by_stock(x: Series) -> Any:
    return x.groupby(level="symbol", observed=True)


def holds(c: Series) -> Series:
    return c.fillna(0) != 0


def age(data: Any) -> Series:
    return by_stock(data).cumcount() + 1.0


def cumsum(x: Series) -> Series:
    return by_stock(x).cumsum()


def cummax(x: Series) -> Series:
    return by_stock(x).cummax()


def cummin(x: Series) -> Series:
    return by_stock(x).cummin()


def smooth(x: Series, a: Series) -> Series:
    result, level = [], math.nan
    for first, value, weight in zip((age(x) == 1).tolist(), x.tolist(), (a + 0 * x).tolist(), strict=True):
        level = math.nan if first else level
        if 0 <= weight <= 1:
            level = value if math.isnan(level) or weight == 1 else level + weight * (value - level)
        result.append(level if 0 <= weight <= 1 else math.nan)
    return pd.Series(result, index=x.index)


def ema(x: Series, d: int) -> Series:
    return smooth(x, 2 / (d + 1)).where(cumsum(x.notna()) >= d)


def rma(x: Series, d: int) -> Series:
    return smooth(x, 1 / d).where(cumsum(x.notna()) >= d)


def bars_since(c: Series) -> Series:
    return age(c) - by_stock(age(c).where(holds(c))).ffill()


def bars_since_first(c: Series) -> Series:
    return age(c) - by_stock(cummin(age(c).where(holds(c)))).ffill()


def streak(c: Series) -> Series:
    return bars_since(~holds(c)).fillna(age(c))


def hold(enter: Series, x: Series, leave: Series) -> Series:
    return delay(x.mask(holds(leave)), bars_since(holds(enter) | holds(leave)))


def suppress(c: Series, d: int) -> Series:
    passed, bars, last = np.zeros(len(c)), age(c).to_numpy(), -math.inf
    for row in np.flatnonzero(holds(c)):
        if row - last > min(d, bars[row] - 1):
            passed[row], last = 1, int(row)
    return like(passed, c)


def bars_to_sum(x: Series, total: Series) -> Series:
    values, wanted, bars = x.to_numpy(), tied(total.to_numpy()), age(x).to_numpy()
    result, rows, sums, count = np.full(len(x), np.nan), np.arange(len(x)), np.zeros(len(x)), 0
    while len(rows):
        sums, count = sums + values[rows - count], count + 1
        result[rows[tied(sums) >= wanted[rows]]] = count
        short = (tied(sums) < wanted[rows]) & (count < bars[rows])
        rows, sums = rows[short], sums[short]
    return pd.Series(result, index=x.index)


def bars_below(x: Series) -> Series:
    values, bars, counts = tied(x.to_numpy()), age(x).to_numpy(), np.zeros(len(x), int)
    for row in range(len(x)):
        while counts[row] + 1 < bars[row] and values[earlier := row - counts[row] - 1] < values[row]:
            counts[row] += counts[earlier] + 1
    return like(counts.astype(float), x)


def sar(high: Series, low: Series, step: float, most: float) -> Series:
    """A fall is followed as a rise of the negated prices."""
    stops, step = (high * math.nan).copy(), min(step, most)
    for _, bars in by_stock(pd.DataFrame({"high": high, "low": low}).dropna()):
        if len(bars) < 2:
            continue
        up, down = (tied(bars[name].to_numpy()).tolist() for name in ("high", "low"))
        sides = {1: (up, down), -1: ([-each for each in down], [-each for each in up])}
        side = -1 if down[0] - down[1] > max(up[1] - up[0], 0) else 1
        ahead, behind = sides[side]
        stop, extreme, pace, found = behind[0], ahead[1], step, []
        for bar in range(1, len(bars)):
            recent = slice(max(bar - 1, 1), bar + 1)
            if behind[bar] <= stop:
                side = -side
                ahead, behind = sides[side]
                stop, extreme, pace = min(-extreme, *behind[recent]), ahead[bar], step
            elif ahead[bar] > extreme:
                extreme, pace = ahead[bar], min(pace + step, most)
            found.append(side * stop)
            stop = min(stop + pace * (extreme - stop), *behind[recent])
        stops.loc[bars.index[1:]] = found
    return stops


def dates(x: Any) -> Any:
    return x.index.get_level_values("date")


def weeks(x: Any) -> Series:
    return pd.Series((dates(x).to_numpy().astype("datetime64[D]").astype(int) + 3) // 7, index=x.index)


def months(x: Any) -> Series:
    return pd.Series(12 * dates(x).year + dates(x).month, index=x.index)


def bar_of(periods: Series) -> Series:
    return bars_since(periods != by_stock(periods).shift(1)) + 1


def finished(statistic: Callable[[Series, int], Series], x: Series, n: int, periods: Series) -> Series:
    """`statistic` over x on the last bars of the periods before each bar's own."""
    ends = periods != by_stock(periods).shift(-1)
    return delay(statistic(x[ends], n).reindex(x.index), bar_of(periods))


def last_week(x: Series, k: int) -> Series:
    return finished(delay, x, k - 1, weeks(x))


def last_month(x: Series, k: int) -> Series:
    return finished(delay, x, k - 1, months(x))


def weekly_mean(x: Series, n: int) -> Series:
    return finished(ts_mean, x, n, weeks(x))


def weekly_std(x: Series, n: int) -> Series:
    return finished(ts_std, x, n, weeks(x))


def monthly_mean(x: Series, n: int) -> Series:
    return finished(ts_mean, x, n, months(x))


def monthly_std(x: Series, n: int) -> Series:
    return finished(ts_std, x, n, months(x))


def same_month_mean(x: Series, n: int) -> Series:
    symbols, number = x.index.get_level_values("symbol"), months(x).to_numpy()
    ends = pd.Series(x.to_numpy(), index=pd.MultiIndex.from_arrays([symbols, number]))
    ends = ends[~ends.index.duplicated(keep="last")]
    years = [ends.reindex(pd.MultiIndex.from_arrays([symbols, number - 12 * back])) for back in range(1, n + 1)]
    return pd.Series(np.mean(years, axis=0), index=x.index)


def bar_of_week(data: pd.DataFrame) -> Series:
    return bar_of(weeks(data))


def bar_of_month(data: pd.DataFrame) -> Series:
    return bar_of(months(data))


def weekday(data: pd.DataFrame) -> Series:
    return constant(data, 1) + dates(data).day_of_week


def day(data: pd.DataFrame) -> Series:
    return constant(data, 0) + dates(data).day


def month(data: pd.DataFrame) -> Series:
    return constant(data, 0) + dates(data).month


def year(data: pd.DataFrame) -> Series:
    return constant(data, 0) + dates(data).year


def price_limit(data: pd.DataFrame) -> Any:
    """Each bar's daily limit if the symbol is an A-share's, and infinity if not."""
    symbols = data.index.get_level_values("symbol").astype(str).str.lower()
    pattern = r"^(?:(sh|sz|bj)\.?)?(\d{6})(?:\.(?:sh|ss|sz|bj|xshg|xshe))?$"
    code = symbols.str.extract(pattern)[1].fillna("").str
    growth = code.match("68[89]").to_numpy() | (code.match("30").to_numpy() & (dates(data) >= "2020-08-24"))
    special = data["is_st"].isin([1, "1", "ST", "*ST"]).to_numpy() if "is_st" in data else False
    boards = [growth, code.match("4[03]|8[2378]|92"), code.match("60|900|00[0-4]|20[01]|30")]
    return np.select(boards, [0.2, 0.3, np.where(special, 0.05, 0.1)], np.inf)


def at_limit(data: pd.DataFrame, direction: int, extreme: str, limit: str) -> Series:
    close, high, low = (column(data, name) for name in ("close", "high", "low"))
    move = direction * pct_change(close, 1) + 1e-10
    locked = (move >= 0.045) & (tied(high) == tied(low))
    locked |= (move >= price_limit(data) - 0.005) & (tied(close) == tied(column(data, extreme)))
    if limit in data:
        locked = locked.mask(column(data, limit) > 0, abs(close / column(data, limit) - 1) <= 1e-6)
    return locked.astype(float)


def limit_up(data: pd.DataFrame) -> Series:
    return at_limit(data, 1, "high", "up_limit")


def limit_down(data: pd.DataFrame) -> Series:
    return at_limit(data, -1, "low", "down_limit")
