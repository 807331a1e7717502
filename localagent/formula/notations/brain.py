"""WorldQuant BRAIN's expressions: `x = ts_delta(close, 5); group_neutralize(winsorize(-x, std=4), sector)`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar

from localagent.formula.checker import FormulaError, Invocation
from localagent.formula.notations.constants import MISSING
from localagent.formula.notations.foreign import C_SIGNS, Foreign, blanked
from localagent.formula.printer import Binding
from localagent.formula.reader import Reader
from localagent.formula.tokens import tokens_of
from localagent.formula.tree import Node, Number, Text

MARKET = Text("market")
MOST_BUCKETS = 20
DRIVERS: dict[Node, Node] = {Text(name): Number(float(at)) for at, name in enumerate(("gaussian", "uniform", "cauchy"))}
CONSTANTS: dict[str, Node] = {
    "true": Number(1.0),
    "false": Number(0.0),
    "nan": MISSING,
    "market": MARKET,
    "country": MARKET,
    **{driver: Text(driver) for driver in ("gaussian", "uniform", "cauchy")},
}
# For groups that are no text column: each function over the stocks that have an x.
UNGROUPED = {
    "group_neutralize": "demean(x)",
    "group_rank": "rank(x)",
    "group_zscore": "zscore(x)",
    "group_median": "cs_median(x)",
    "group_mean": "cs_weighted_mean(x, weight)",
}
LATEST = "bars_since(x == x)"
SHIFTED_RANK = "n = cs_sum(x == x); p = (1 + (rank(x) * n - 1) * (n - 2) / (n - 1)) / n"
"""From 1 / n to 1 - 1 / n."""
FIT = "y, delay(x, lag), d"


class Brain(Foreign):
    title = "WorldQuant BRAIN"
    infix: ClassVar[Mapping[str, tuple[str, Binding]]] = C_SIGNS
    prefix: ClassVar[Mapping[str, tuple[str, Binding]]] = {"-": ("neg", Binding.SIGN), "!": ("not", Binding.SIGN)}
    has_ternary = True
    simplifies = True
    repeating = frozenset(("add", "multiply", "max", "min", "and", "or"))
    translations: ClassVar[Mapping[str, str]] = {
        "abs(x)": "abs(x)",
        "sign(x)": "sign(x)",
        "log(x)": "log(x)",
        "exp(x)": "exp(x)",
        "sqrt(x)": "sqrt(x)",
        "tanh(x)": "tanh(x)",
        "arc_tan(x)": "atan(x)",
        "floor(x)": "floor(x)",
        "ceiling(x)": "ceil(x)",
        "round(x)": "round(x)",
        "sigmoid(x)": "1 / (1 + exp(-x))",
        "s_log_1p(x)": "sign(x) * log(1 + abs(x))",
        "inverse(x)": "1 / x",
        "reverse(x)": "-x",
        "add(x, y, filter=false)": "where(filter, fill_null(x, 0) + fill_null(y, 0), x + y)",
        "subtract(x, y, filter=false)": "where(filter, fill_null(x, 0) - fill_null(y, 0), x - y)",
        "multiply(x, y, filter=false)": "where(filter, fill_null(x, 1) * fill_null(y, 1), x * y)",
        "divide(x, y)": "x / y",
        "power(x, y)": "x ** y",
        "signed_power(x, y)": "signed_power(x, y)",
        "max(x, y)": "max(x, y)",
        "min(x, y)": "min(x, y)",
        "less(x, y)": "x < y",
        "less_equal(x, y)": "x <= y",
        "greater(x, y)": "x > y",
        "greater_equal(x, y)": "x >= y",
        "equal(x, y)": "x == y",
        "not_equal(x, y)": "x != y",
        "and(x, y)": "x and y",
        "or(x, y)": "x or y",
        "not(x)": "not x",
        "if_else(c, a, b)": "where(c, a, b)",
        "is_nan(x)": "fill_null(x != x, 1)",
        "is_not_nan(x)": "fill_null(x == x, 0)",
        "to_nan(x, value=0, reverse=false)": "where(reverse, fill_null(x, value), where(x == value, 0 / 0, x))",
        "left_tail(x, maximum=0)": "where(x > maximum, 0 / 0, x)",
        "right_tail(x, minimum=0)": "where(x < minimum, 0 / 0, x)",
        "tail(x, lower=0, upper=0, newval=0)": "where(x > lower and x < upper, newval, x)",
        "purify(x)": "x",
        "pasteurize(x)": "x",
        "densify(x)": "x",
        "trade_when(enter, x, exit)": "hold(enter, x, exit > 0)",
        "ts_delay(x, d)": "delay(x, d)",
        "ts_delta(x, d)": "delta(x, d)",
        "ts_returns(x, d, mode=1)": "pct_change(x, d)",
        "log_diff(x)": "delta(log(x), 1)",
        "ts_sum(x, d)": "ts_sum(x, d)",
        "ts_product(x, d)": "ts_product(x, d)",
        "ts_mean(x, d)": "ts_mean(x, d)",
        "ts_median(x, d)": "ts_median(x, d)",
        "ts_percentage(x, d, percentage=0.5)": "ts_quantile(x, d, percentage)",
        "ts_min(x, d)": "ts_min(x, d)",
        "ts_max(x, d)": "ts_max(x, d)",
        "ts_arg_min(x, d)": "ts_argmin(x, d)",
        "ts_arg_max(x, d)": "ts_argmax(x, d)",
        "ts_av_diff(x, d)": "x - ts_mean(x, d)",
        "ts_min_diff(x, d)": "x - ts_min(x, d)",
        "ts_max_diff(x, d)": "x - ts_max(x, d)",
        "ts_scale(x, d, constant=0)": "(x - ts_min(x, d)) / (ts_max(x, d) - ts_min(x, d)) + constant",
        "ts_rank(x, d, constant=0)": "ts_rank(x, d) + constant",
        "ts_std_dev(x, d)": "ts_std(x, d)",
        "ts_zscore(x, d)": "ts_zscore(x, d)",
        "ts_ir(x, d)": "ts_mean(x, d) / ts_std(x, d)",
        "ts_skewness(x, d)": "ts_skew(x, d)",
        "ts_kurtosis(x, d)": "ts_kurt(x, d)",
        "ts_corr(x, y, d)": "ts_corr(x, y, d)",
        "ts_covariance(x, y, d)": "ts_cov(x, y, d)",
        "ts_decay_linear(x, d, dense=false)": "wma(x, d)",
        "ts_decay_exp_window(x, d, factor=1)": "ts_mean(x, d)",
        "ts_decay_exp_window(x, d, factor)": "halflife_mean(x, d, log(0.5) / log(factor))",
        "ts_backfill(x, lookback, k=1)": f"where({LATEST} < lookback, delay(x, {LATEST}), 0 / 0)",
        "ts_backfill(x, d)": f"where({LATEST} < d, delay(x, {LATEST}), 0 / 0)",
        "kth_element(x, d, k=1)": f"where({LATEST} < d, delay(x, {LATEST}), 0 / 0)",
        "ts_count_nans(x, d)": "ts_sum(fill_null(x != x, 1), d)",
        "days_from_last_change(x)": "bars_since(x != delay(x, 1))",
        "last_diff_value(x, d)": "k = bars_since(x != delay(x, 1)) + 1; where(k < d, delay(x, k), 0 / 0)",
        "ts_step(1)": "age()",
        "ts_regression(y, x, d, lag=0, rettype=0)": f"ts_residual({FIT})",
        "ts_regression(y, x, d, lag=0, rettype=1)": f"ts_alpha({FIT})",
        "ts_regression(y, x, d, lag=0, rettype=2)": f"ts_beta({FIT})",
        "ts_regression(y, x, d, lag=0, rettype=3)": f"y - ts_residual({FIT})",
        "ts_regression(y, x, d, lag=0, rettype=6)": f"ts_r2({FIT})",
        "rank(x, rate=2)": "rank(x)",
        "rank(x, rate=0)": "rank(x)",
        "quantile(x, driver=0, sigma=1)": f"{SHIFTED_RANK}; sigma * normal_quantile(p)",
        "quantile(x, driver=1, sigma=1)": f"{SHIFTED_RANK}; sigma * (p - 0.5)",
        "quantile(x, driver=2, sigma=1)": f"{SHIFTED_RANK}; a = {math.pi} * (p - 0.5); sigma * sin(a) / cos(a)",
        "zscore(x)": "zscore(x)",
        "normalize(x, useStd=false, limit=0)": (
            "y = where(useStd, zscore(x), demean(x)); where(limit, clip(y, -limit, limit), y)"
        ),
        "scale(x, scale=1, longscale=1, shortscale=1)": "scale(x) * scale",
        "scale_down(x, constant=0)": "(x - cs_min(x)) / (cs_max(x) - cs_min(x)) - constant",
        "winsorize(x, std=4)": "winsorize(x, std)",
        "regression_neut(y, x)": "residualize(y, x)",
        "vector_neut(x, y)": "x - y * cs_sum(x * y) / cs_sum(y * y + 0 * x)",
        "group_neutralize(x, group)": "neutralize(x, group)",
        "group_rank(x, group)": "group_rank(x, group)",
        "group_zscore(x, group)": "group_zscore(x, group)",
        "group_median(x, group)": "group_median(x, group)",
        "group_mean(x, 1, group)": "group_mean(x, group)",
        "group_mean(x, weight, group)": "group_weighted_mean(x, weight, group)",
    }
    lacking: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("hump", "hump_decay", "jump_decay"), "has no translation; ts_decay_linear also cuts turnover"),
        "ts_quantile": "has no translation (ours of that name is another thing); ts_rank(x, d) has the same order",
        "group_scale": "has no translation; group_rank(x, group) also runs to 1 within each group",
        **{
            f"vec_{each}": "needs a vector field; --join its result as a column"
            for each in ("avg", "sum", "max", "min")
        },
    }

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._buckets: dict[Node, int] = {}

    def reader(self, text: str) -> Reader:
        text = blanked(text, r"/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/|$)|(?<!\w)#.*")  # CLOSE#WEEK is TongDaXin's.
        tokens = [each._replace(kind="name") if each.text in ("and", "or", "not") else each for each in tokens_of(text)]
        return Reader(text, self, tokens)

    def spelling(self, name: str) -> str:
        self.stretched |= not name.islower()
        return name.lower()

    def name(self, name: str) -> Node:
        if name in self.scope.defined or name in self.scope:
            return self.scope.resolve(name)
        if average := re.fullmatch(r"adv(\d{1,9})", name.lower()):
            return self.written(f"ts_mean(volume, {average[1]})")
        return CONSTANTS.get(name.lower()) or self.column(name)

    def invoke(self, typed: Invocation) -> Node:
        name = typed.name.lower()
        if name == "bucket":
            return self._bucket(typed)
        if name == "quantile":
            arguments = tuple(DRIVERS.get(each, each) for each in typed.arguments)
            keywords = {key: DRIVERS.get(each, each) for key, each in typed.keywords.items()}
            typed = replace(typed, arguments=arguments, keywords=keywords)
        if name == "ts_backfill" and typed.keywords.get("ignore") == Text("NAN"):
            typed = replace(typed, keywords={key: each for key, each in typed.keywords.items() if key != "ignore"})
        if name in self.repeating and typed.keywords and len(typed.arguments) > 2:
            return reduce(lambda x, y: self.invoke(replace(typed, arguments=(x, y))), typed.arguments)
        return super().invoke(typed)

    def translate(self, signature: str, arguments: dict[str, Node]) -> Node:
        group = arguments.get("group")
        if group != MARKET and group not in self._buckets:
            return super().translate(signature, arguments)
        formula, arguments = UNGROUPED[signature.partition("(")[0]], {"weight": Number(1.0), **arguments}
        if group == MARKET:
            return self.written(formula, arguments)
        result: Node = MISSING
        for number in range(self._buckets[group]):
            inside = self.apply("==", group, Number(float(number)))
            members = self.apply("where", inside, arguments["x"], MISSING)
            result = self.apply("where", inside, self.written(formula, arguments | {"x": members}), result)
        return result

    def _bucket(self, typed: Invocation) -> Node:
        """How many of the edges x is above."""
        edges: list[float] = []
        match typed.arguments, list(typed.keywords.items()):
            case (_,), [("range" | "buckets" as kind, Text(listed))]:
                edges = _edges(kind, listed)
        if not 0 < len(edges) <= MOST_BUCKETS:
            raise FormulaError(f'write bucket(x, range="0.1, 1, 0.1") or buckets="2, 5, 7", with up to {MOST_BUCKETS}')
        node = self.written(" + ".join(f"(x > {edge})" for edge in edges), {"x": typed.arguments[0]})
        self._buckets[node] = len(edges) + 1
        return node


def _edges(kind: str, listed: str) -> list[float]:
    try:
        numbers = [float(each) for each in listed.split(",")]
        if kind == "buckets":
            return numbers
        start, end, step = numbers
        count = min(int((end - start) / step + 1e-9), MOST_BUCKETS) + 1
    except (ValueError, ArithmeticError):
        return []
    return [round(start + step * number, 12) for number in range(count)]
