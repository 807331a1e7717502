"""A slow, plain reference for every operator, written from the language's definition and not from the engine.

Values are lists of floats or None. Every window and every date is computed afresh.
"""

import math
import operator
from collections import defaultdict
from statistics import median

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


ELEMENT = {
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


# Each takes one full window of each series, oldest bar first.
WINDOW = {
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


# Each takes a stock's whole history, today last.
HISTORY = {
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


def clipped(xs, centre, reach):
    return [clip(x, centre - reach, centre + reach) for x in xs]


def within_groups(function, xs, groups):
    members = {group: [x for x, g in zip(xs, groups, strict=True) if g == group] for group in groups}
    results = {group: iter(function(values)) for group, values in members.items()}
    return [next(results[group]) for group in groups]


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

REFERENCED = {*ELEMENT, *WINDOW, *HISTORY, *CROSS}


def split_arguments(call):
    """The arguments that are series, and the plain numbers that follow them."""
    name, arguments = call.operator, call.arguments
    count = len(arguments)
    if name in WINDOW:
        count -= 2 if name == "ts_quantile" else 1
    elif name in ("delay", "delta", "pct_change", "ema", "rma", "winsorize", "winsorize_mad"):
        count -= 1
    return arguments[:count], [number.value for number in arguments[count:]]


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
        if name in WINDOW:
            return [self._window(WINDOW[name], row, series, *numbers) for row in range(self.size)]
        xs = series[0] if series else self.columns["close"]
        pasts = ([xs[bar] for bar in self.history[row]] for row in range(self.size))
        return [finite(HISTORY[name], past, *map(int, numbers)) for past in pasts]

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
                values[row] = finite(float, result)
        return values
