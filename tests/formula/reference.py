"""A slow, plain reference for every operator, written from the language's definition and not from the engine.

Values are lists of floats or None. Every window and every date is computed afresh.
"""

import math
import operator
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal
from statistics import NormalDist, median

import numpy as np
import talib

from localagent.formula.tree import Call, Name, Number, Text


def finite(function, *arguments):
    """The function's value, or None where it has no finite one."""
    try:
        value = function(*arguments)
    except (ArithmeticError, ValueError):
        return None
    return float(value) if value is not None and math.isfinite(value) else None


def strict(function):
    return lambda *arguments: None if None in arguments else function(*arguments)


def rounded(x):
    """A number to 36 significant bits; text as it is."""
    if isinstance(x, str):
        return x
    mantissa, exponent = math.frexp(x)
    return math.ldexp(round(mantissa * 2**36), exponent - 36)


def comparison(holds):
    return strict(lambda x, y: holds(rounded(x), rounded(y)))


def sign(x):
    return (x > 0) - (x < 0)


def clip(x, low, high):
    return min(max(x, low), high)


def floor(x):
    return round(x) if rounded(x) == rounded(round(x)) else math.floor(x)


def nearest_whole(x):
    x = round(2 * x) / 2 if rounded(2 * x) == rounded(round(2 * x)) else x
    return Decimal(x).to_integral_value(ROUND_HALF_UP)


ELEMENT = {
    "between": strict(lambda x, low, high: rounded(low) <= rounded(x) <= rounded(high)),
    "floor": strict(floor),
    "ceil": strict(lambda x: -floor(-x)),
    "round": strict(nearest_whole),
    "mod": strict(lambda x, y: 0 if rounded(x / y) == rounded(round(x / y)) else x % y),
    "atan": strict(math.atan),
    "normal_quantile": strict(lambda p: NormalDist().inv_cdf(p if min(p, 1 - p) >= 1e-16 else 0)),
    "sin": strict(math.sin),
    "cos": strict(math.cos),
    "+": strict(operator.add),
    "-": strict(operator.sub),
    "*": strict(operator.mul),
    "/": strict(operator.truediv),
    "**": strict(math.pow),
    "neg": strict(operator.neg),
    "<": comparison(operator.lt),
    "<=": comparison(operator.le),
    ">": comparison(operator.gt),
    ">=": comparison(operator.ge),
    "==": comparison(operator.eq),
    "!=": comparison(operator.ne),
    "and": strict(lambda x, y: x != 0 and y != 0),
    "or": strict(lambda x, y: x != 0 or y != 0),
    "not": strict(lambda x: x == 0),
    "abs": strict(abs),
    "sign": strict(sign),
    "log": strict(math.log),
    "exp": strict(math.exp),
    "sqrt": strict(math.sqrt),
    "tanh": strict(math.tanh),
    "max": strict(max),
    "min": strict(min),
    "clip": strict(clip),
    "signed_power": strict(lambda x, p: sign(x) * math.pow(abs(x), p)),
    "where": lambda c, a, b: None if c is None else a if c != 0 else b,
    "fill_null": lambda x, v: v if x is None else x,
}


def mean(xs):
    return math.fsum(xs) / len(xs)


def deviations(xs):
    """Distances from the mean, all 0 if the values are flat."""
    if rounded(max(xs)) == rounded(min(xs)):
        return [0.0] * len(xs)
    shifted = [x - xs[0] for x in xs]  # keeps the digits of 1e9 + 1
    centre = mean(shifted)
    return [x - centre for x in shifted]


def dot(xs, ys):
    return math.fsum(x * y for x, y in zip(xs, ys, strict=True))


def covariance(xs, ys):
    return dot(deviations(xs), deviations(ys)) / (len(xs) - 1)


def variance(xs):
    return covariance(xs, xs)


def std(xs):
    return math.sqrt(variance(xs))


def correlation(xs, ys):
    return clip(covariance(xs, ys) / std(xs) / std(ys), -1, 1)


def beta(ys, xs):
    return covariance(ys, xs) / variance(xs)


def zscores(xs):
    spread = std(xs)
    return [x / spread for x in deviations(xs)]


def skew(xs):
    n = len(xs)
    return n / ((n - 1) * (n - 2)) * math.fsum(z**3 for z in zscores(xs))


def kurtosis(xs):
    n = len(xs)
    fourth = math.fsum(z**4 for z in zscores(xs))
    return (n * (n + 1) / (n - 1) * fourth - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3))


def quantile(xs, q):
    ordered, place = sorted(xs), q * (len(xs) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)


def ranks(xs):
    ordered = sorted(map(rounded, xs))
    return [(ordered.index(x) + (ordered.count(x) + 1) / 2) / len(xs) for x in map(rounded, xs)]


def bars_since_extreme(extreme, xs):
    newest_first = [rounded(x) for x in reversed(xs)]
    return newest_first.index(extreme(newest_first))


def times(xs):
    return [float(t) for t in range(1, len(xs) + 1)]


def chosen(xs, conditions):
    return [x for x, c in zip(xs, conditions, strict=True) if c != 0]


def weighted_mean(xs, weights):
    return dot(xs, weights) / math.fsum(weights)


def halving(xs, halflife):
    return [0.5 ** (age / halflife) for age in reversed(range(len(xs)))]


def halflife_std(xs, halflife):
    weights, xs = halving(xs, halflife), deviations(xs)
    centre = weighted_mean(xs, weights)
    squares = dot(weights, [(x - centre) ** 2 for x in xs])
    return math.sqrt(squares / (sum(weights) - dot(weights, weights) / sum(weights)))


def mean_of_best(xs, by, k, direction):
    best = sorted(range(len(xs)), key=lambda bar: (direction * rounded(by[bar]), bar))[-int(k) :]
    return mean([xs[bar] for bar in best])


def fit_residuals(ys, *regressors):
    """All 0 if they are rounding error."""
    left = residualize(ys, *regressors)
    return left if dot(left, left) > 2**-36 * variance(ys) * (len(ys) - 1) else [0.0] * len(ys)


def coefficient(ys, first, *others):
    """By Frisch and Waugh: the slope on what the other regressors leave of the first."""
    own = fit_residuals(first, *others)
    return dot(deviations(ys), own) / dot(own, own)


def intercept(ys, *regressors):
    slopes = [coefficient(ys, xs, *regressors[:i], *regressors[i + 1 :]) for i, xs in enumerate(regressors)]
    return mean(ys) - dot(slopes, map(mean, regressors))


REGRESSIONS = {
    "ts_coef": coefficient,
    "ts_alpha": intercept,
    "ts_r2": lambda ys, *xs: 1 - variance(fit_residuals(ys, *xs)) / variance(ys),
    "ts_residual": lambda *series: fit_residuals(*series)[-1],
    "ts_resid_std": lambda *series: std(fit_residuals(*series)),
    "ts_resid_skew": lambda *series: skew(fit_residuals(*series)),
    "ts_resid_sum": lambda *given: math.fsum(fit_residuals(*given[:-1])[-int(given[-1]) :]),
}

# Each takes one full window of each series, oldest bar first.
WINDOW = {
    **REGRESSIONS,
    "count": lambda conditions: sum(map(bool, conditions)),
    "every": all,
    "any": any,
    "new_high": lambda xs: rounded(xs[-1]) == rounded(max(xs)),
    "new_low": lambda xs: rounded(xs[-1]) == rounded(min(xs)),
    "ts_sum_if": lambda xs, conditions: math.fsum(chosen(xs, conditions)),
    "ts_beta_if": lambda ys, xs, conditions: beta(chosen(ys, conditions), chosen(xs, conditions)),
    "ts_top_mean": lambda xs, k: mean(sorted(xs)[-int(k) :]),
    "ts_bottom_mean": lambda xs, k: mean(sorted(xs)[: int(k)]),
    "ts_top_mean_by": lambda xs, by, k: mean_of_best(xs, by, k, 1),
    "ts_bottom_mean_by": lambda xs, by, k: mean_of_best(xs, by, k, -1),
    "halflife_mean": lambda xs, halflife: weighted_mean(xs, halving(xs, halflife)),
    "halflife_std": halflife_std,
    "ts_weighted_mean": weighted_mean,
    "ts_sum": math.fsum,
    "ts_mean": mean,
    "ts_median": median,
    "ts_min": min,
    "ts_max": max,
    "ts_product": math.prod,
    "ts_std": std,
    "ts_var": variance,
    "ts_zscore": lambda xs: zscores(xs)[-1],
    "ts_mad": lambda xs: mean([abs(x) for x in deviations(xs)]),
    "ts_skew": skew,
    "ts_kurt": kurtosis,
    "ts_quantile": quantile,
    "ts_rank": lambda xs: ranks(xs)[-1],
    "ts_argmax": lambda xs: bars_since_extreme(max, xs),
    "ts_argmin": lambda xs: bars_since_extreme(min, xs),
    "ts_slope": lambda xs: beta(xs, times(xs)),
    "ts_rsquare": lambda xs: correlation(xs, times(xs)) ** 2,
    "ts_resid": lambda xs: deviations(xs)[-1] - beta(xs, times(xs)) * (len(xs) - 1) / 2,
    "ts_corr": correlation,
    "ts_cov": covariance,
    "ts_beta": beta,
    "wma": lambda xs: dot(xs, times(xs)) / sum(times(xs)),
    "ts_mean_if": lambda xs, conditions: mean(chosen(xs, conditions)),
    "ts_std_if": lambda xs, conditions: std(chosen(xs, conditions)),
}


def delay(xs, d):
    return xs[-1 - d] if len(xs) > d else None


def present(xs):
    return [x for x in xs if x is not None]


def smoothed(xs, d, alpha):
    values = present(xs)
    if xs[-1] is None or len(values) < d:
        return None
    level = values[0]
    for x in values[1:]:
        level = (1 - alpha) * level + alpha * x
    return level


def bars_back(conditions, truth):
    return next((back for back, c in enumerate(reversed(conditions)) if bool(c) is truth), None)


def crosses(xs, ys):
    above = [ELEMENT[">"](delay(xs, back), delay(ys, back)) for back in (0, 1)]
    return None if None in above else above == [True, False]


def at_extreme(extreme, xs, by, d):
    return None if len(by) < d or None in by[-d:] else delay(xs, bars_since_extreme(extreme, by[-d:]))


def hold(enters, xs, exits):
    held = None
    for enter, x, leave in zip(enters, xs, exits, strict=True):
        held = None if leave else x if enter else held
    return held


def suppress(conditions, d):
    last = -math.inf
    for bar, c in enumerate(conditions):
        if c and bar > last + d:
            last = bar
    return None if conditions[-1] is None else last == len(conditions) - 1


def bars_to_sum(xs, totals):
    for n in range(1, len(xs) + 1):
        if None in (xs[-n], totals[-1]):
            break
        if rounded(math.fsum(xs[-n:])) >= rounded(totals[-1]):
            return n
    return None


def bars_below(xs):
    lower = [None not in (x, xs[-1]) and rounded(x) < rounded(xs[-1]) for x in xs[:-1]]
    return None if xs[-1] is None else bars_back([False, *lower], False)


def sar(highs, lows, step, most):
    bars = [(rounded(high), rounded(low)) for high, low in zip(highs, lows, strict=True) if None not in (high, low)]
    if None in (highs[-1], lows[-1]) or len(bars) < 2:
        return None
    return float(talib.SAR(*np.array(bars, float).T.copy(), step, most)[-1])


def smooth(xs, weights):
    level = today = None
    for x, a in zip(xs, weights, strict=True):
        today = None
        if None not in (x, a) and 0 <= a <= 1:
            level = today = x if level is None else a * x + (1 - a) * level
    return today


# Each takes a stock's whole history, today last.
HISTORY = {
    "cross_above": crosses,
    "cross_below": lambda xs, ys: crosses(ys, xs),
    "value_when": lambda conditions, xs: next((x for c, x in zip(conditions[::-1], xs[::-1], strict=True) if c), None),
    "value_at_max": lambda *given: at_extreme(max, *given),
    "value_at_min": lambda *given: at_extreme(min, *given),
    "hold": hold,
    "suppress": suppress,
    "bars_since_first": lambda conditions: next((len(conditions) - 1 - n for n, c in enumerate(conditions) if c), None),
    "bars_to_sum": bars_to_sum,
    "smooth": smooth,
    "bars_below": bars_below,
    "sar": sar,
    "cummax": lambda xs: None if xs[-1] is None else max(present(xs)),
    "cummin": lambda xs: None if xs[-1] is None else min(present(xs)),
    "benchmark_return": lambda levels: HISTORY["pct_change"](levels, 1),
    "delay": delay,
    "delta": lambda xs, d: ELEMENT["-"](xs[-1], delay(xs, d)),
    "pct_change": lambda xs, d: strict(lambda now, then: now / then - 1)(xs[-1], delay(xs, d)),
    "ema": lambda xs, d: smoothed(xs, d, 2 / (d + 1)),
    "rma": lambda xs, d: smoothed(xs, d, 1 / d),
    "streak": lambda conditions: bars_back([0, *conditions], False),
    "bars_since": lambda conditions: bars_back(conditions, True),
    "cumsum": lambda xs: None if xs[-1] is None else math.fsum(present(xs)),
    "age": len,
}


def week(day):
    return day.isocalendar()[:2]


def month(day):
    return day.year, day.month


def ends(period, days, xs):
    """x on the last bar of each period, this one last."""
    return dict(zip(map(period, days), xs, strict=True))


def period_return(period, days, closes, back):
    return HISTORY["pct_change"](list(ends(period, days, closes).values())[: -back or None] or [None], 1)


def over_ends(statistic, period):
    def compute(days, xs, n):
        last = list(ends(period, days, xs).values())[:-1][-n:]
        return None if len(last) < n or None in last else statistic(last)

    return compute


def same_month_mean(days, xs, n):
    values = [ends(month, days, xs).get((days[-1].year - back, days[-1].month)) for back in range(1, n + 1)]
    return None if None in values else mean(values)


def same_month_return(days, closes, n):
    so_far = [period_return(month, days[:bars], closes[:bars], 0) for bars in range(1, len(days) + 1)]
    return same_month_mean(days, so_far, n)


# Each takes a stock's dates so far, and then as above.
CALENDAR = {
    "last_week": lambda days, xs, k: delay(list(ends(week, days, xs).values()), k),
    "last_month": lambda days, xs, k: delay(list(ends(month, days, xs).values()), k),
    "weekly_return": lambda days, closes: period_return(week, days, closes, 0),
    "monthly_return": lambda days, closes: period_return(month, days, closes, 0),
    "week_return": lambda *given: period_return(week, *given),
    "month_return": lambda *given: period_return(month, *given),
    "same_month_mean": same_month_mean,
    "same_month_return": same_month_return,
    "weekly_mean": over_ends(mean, week),
    "weekly_std": over_ends(std, week),
    "monthly_mean": over_ends(mean, month),
    "monthly_std": over_ends(std, month),
    "bar_of_week": lambda days, _: list(map(week, days)).count(week(days[-1])),
    "bar_of_month": lambda days, _: list(map(month, days)).count(month(days[-1])),
    "weekday": lambda days, _: days[-1].isoweekday(),
    "day": lambda days, _: days[-1].day,
    "month": lambda days, _: days[-1].month,
    "year": lambda days, _: days[-1].year,
}


def locked(direction, closes, highs, lows):
    """The rule for any market; the A-share boards' limits are tested with the scores."""
    return len(closes) > 1 and highs[-1] == lows[-1] and direction * (closes[-1] / closes[-2] - 1) >= 0.045


HISTORY |= {"limit_up": lambda *bars: locked(1, *bars), "limit_down": lambda *bars: locked(-1, *bars)}


def clipped(xs, centre, reach):
    return [clip(x, centre - reach, centre + reach) for x in xs]


def within_groups(function, xs, groups):
    members = {group: [x for x, g in zip(xs, groups, strict=True) if g == group] for group in groups}
    results = {group: iter(function(values)) for group, values in members.items()}
    return [next(results[group]) for group in groups]


def for_all(statistic):
    return lambda xs, *rest: [finite(statistic, xs, *rest)] * len(xs)


def group_weighted_mean(xs, weights, groups):
    pairs = list(zip(xs, weights, strict=True))
    return within_groups(for_all(lambda members: weighted_mean(*zip(*members, strict=True))), pairs, groups)


def zscores_or_missing(xs):
    return zscores(xs) if finite(std, xs) else [None] * len(xs)


def lowest(xs, n):
    best = sorted(range(len(xs)), key=lambda stock: rounded(xs[stock]))[: int(n)]
    return [stock in best for stock in range(len(xs))]


def without(xs, directions):
    """What is left of xs at right angles to orthogonal directions."""
    for direction in directions * 2:  # the second pass removes the first one's rounding error
        amount = dot(xs, direction) / dot(direction, direction)
        xs = [x - amount * step for x, step in zip(xs, direction, strict=True)]
    return xs


def residualize(ys, *regressors):
    columns = []
    for xs in regressors:
        is_text = isinstance(xs[0], str)
        columns += [[float(x == label) for x in xs] for label in sorted(set(xs))] if is_text else [xs]
    directions = [[1.0] * len(ys)]
    for column in map(deviations, columns):
        new = without(column, directions)
        if math.hypot(*new) > 2**-36 * math.hypot(*column):
            directions.append(new)
    return without(deviations(ys), directions)


# Each takes one date's stocks that are in the universe and have every input, and gives a value for each.
CROSS = {
    "top": lambda xs, n: lowest([-x for x in xs], n),
    "bottom": lowest,
    "cs_sum": for_all(math.fsum),
    "cs_std": for_all(std),
    "cs_max": for_all(max),
    "cs_min": for_all(min),
    "cs_weighted_mean": for_all(weighted_mean),
    "market_return": for_all(mean),
    "group_mean": lambda xs, groups: within_groups(for_all(mean), xs, groups),
    "group_median": lambda xs, groups: within_groups(for_all(median), xs, groups),
    "group_zscore": lambda xs, groups: within_groups(zscores_or_missing, xs, groups),
    "group_weighted_mean": group_weighted_mean,
    "rank": ranks,
    "cs_mean": lambda xs: [mean(xs)] * len(xs),
    "cs_median": lambda xs: [median(xs)] * len(xs),
    "demean": deviations,
    "zscore": zscores,
    "scale": lambda xs: [x / math.fsum(map(abs, xs)) for x in xs],
    "winsorize": lambda xs, k: clipped(xs, mean(xs), k * std(xs)),
    "winsorize_mad": lambda xs, k: clipped(xs, median(xs), k * 1.4826 * median(abs(x - median(xs)) for x in xs)),
    "neutralize": lambda xs, groups: within_groups(deviations, xs, groups),
    "group_rank": lambda xs, groups: within_groups(ranks, xs, groups),
    "residualize": residualize,
}

REFERENCED = {*ELEMENT, *WINDOW, *HISTORY, *CALENDAR, *CROSS}

NUMBERS = {
    **dict.fromkeys((*WINDOW, "delay", "delta", "pct_change", "ema", "rma", "winsorize", "winsorize_mad"), 1),
    **dict.fromkeys((*CALENDAR, "value_at_max", "value_at_min", "suppress", "top", "bottom"), 1),
    **dict.fromkeys(("ts_quantile", "ts_resid_sum", "halflife_mean", "halflife_std", "sar"), 2),
    **dict.fromkeys(("ts_top_mean", "ts_bottom_mean", "ts_top_mean_by", "ts_bottom_mean_by"), 2),
}
"""How many plain numbers end each call."""
IMPLIED = {
    "market_return": ["returns"],
    "benchmark_return": ["benchmark_close"],
    "limit_up": ["close", "high", "low"],
    "limit_down": ["close", "high", "low"],
}


def split_arguments(call):
    """The arguments that are series, and the plain numbers that follow them. A window that varies is a series."""
    name, arguments = call.operator, call.arguments
    count = len(arguments) - (NUMBERS.get(name, 0) if arguments and isinstance(arguments[-1], Number) else 0)
    series = arguments[:count] or [Name(column) for column in IMPLIED.get(name, ["close"])]
    return series, [number.value for number in arguments[count:]]


class Reference:
    def __init__(self, panel, universe=None):
        self.columns = panel.frame.to_dict(as_series=False)
        self.size = panel.frame.height
        self.included = [bool(c) for c in Reference(panel).values(universe)] if universe else [True] * self.size
        self.history, self.dates = {}, defaultdict(list)
        bars = defaultdict(list)
        for row in sorted(range(self.size), key=self.columns["date"].__getitem__):
            symbol = self.columns["symbol"][row]
            self.history[row] = bars[symbol] = [*bars[symbol], row]
            if self.included[row]:
                self.dates[self.columns["date"][row]].append(row)

    def values(self, node):
        return self.masked(self.on_every_bar(node))

    def masked(self, xs):
        return [x if included else None for x, included in zip(xs, self.included, strict=True)]

    def on_every_bar(self, node):
        match node:
            case Number(value) | Text(value):
                return [value] * self.size
            case Name("returns"):
                return self.on_every_bar(Call("pct_change", (Name("close"), Number(1.0))))
            case Name(name):
                return self.columns[name]
        series, numbers = split_arguments(node)
        return self.apply(node.operator, [self.on_every_bar(argument) for argument in series], numbers)

    def apply(self, name, series, numbers):
        if name in ELEMENT:
            return [finite(ELEMENT[name], *row) for row in zip(*series, strict=True)]
        if name in CROSS:
            return self._across_stocks(CROSS[name], series, numbers)
        if name in CALENDAR:
            series = [self.columns["date"], *series]
        elif name in NUMBERS and not numbers:
            *series, lengths = series
            rows = (row for row, d in enumerate(lengths) if d is not None and floor(d) >= (name != "delay"))
            values = {row: self._on_row(name, row, series, [floor(lengths[row])]) for row in rows}
            return [values.get(row) for row in range(self.size)]
        return [self._on_row(name, row, series, numbers) for row in range(self.size)]

    def _on_row(self, name, row, series, numbers):
        if name in WINDOW:
            return self._window(WINDOW[name], row, series, *numbers)
        pasts = ([xs[bar] for bar in self.history[row]] for xs in series)
        return finite(HISTORY.get(name) or CALENDAR[name], *pasts, *(n if n % 1 else int(n) for n in numbers))

    def _window(self, function, row, series, d, *numbers):
        bars = self.history[row][-int(d) :]
        windows = [[xs[bar] for bar in bars] for xs in series]
        if len(bars) < d or any(None in window for window in windows):
            return None
        return finite(function, *windows, *numbers)

    def _across_stocks(self, function, series, numbers):
        values = [None] * self.size
        for stocks in self.dates.values():
            rows = [row for row in stocks if all(xs[row] is not None for xs in series)]
            try:
                results = function(*([xs[row] for row in rows] for xs in series), *numbers) if rows else []
            except ArithmeticError:
                continue
            for row, result in zip(rows, results, strict=True):
                values[row] = finite(strict(float), result)
        return values
