"""Awkward panels, a call of every operator, and the comparison of the engine with the reference."""

import math
from datetime import date, timedelta

import numpy as np
import polars as pl
from hypothesis import strategies as st

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.tree import Call
from localagent.panel.panel import Panel
from tests.formula.reference import (
    CALENDAR,
    CROSS,
    REFERENCED,
    REGRESSIONS,
    WINDOW,
    Reference,
    present,
    split_arguments,
)

TEMPLATES = {
    **{name: f"{name}({{x}})" for name in REFERENCED},
    **{name: f"{name}({{x}}, {{d}})" for name in (*WINDOW, "delay", "delta", "pct_change", "ema", "rma")},
    **{name: f"({{x}}) {name} ({{y}})" for name in ("+", "-", "*", "/", "**", "and", "or")},
    **{name: f"({{x}}) {name} ({{y}})" for name in ("<", "<=", ">", ">=", "==", "!=")},
    **{name: f"{name}({{x}}, {{y}})" for name in ("max", "min", "signed_power", "fill_null")},
    **{name: f"{name}({{x}}, {{y}}, {{d}})" for name in ("ts_corr", "ts_cov", "ts_beta")},
    **{name: f"{name}({{x}}, {{c}}, {{d}})" for name in ("ts_mean_if", "ts_std_if")},
    **{name: f"{name}({{c}})" for name in ("streak", "bars_since", "not")},
    **{name: f"{name}({{x}}, {{k}})" for name in ("winsorize", "winsorize_mad")},
    **{name: f"{name}({{x}}, {{group}})" for name in ("neutralize", "group_rank")},
    **{name: f"{name}({{x}}, {{y}})" for name in ("mod", "cross_above", "cross_below", "bars_to_sum")},
    **{name: f"{name}({{c}}, {{d}})" for name in ("count", "every", "any", "suppress")},
    **{name: f"{name}({{x}}, {{y}}, {{d}})" for name in ("value_at_max", "value_at_min")},
    **{name: f"{name}({{x}}, {{y}}, {{c}}, {{d}})" for name in (*REGRESSIONS, "ts_beta_if")},
    **{name: f"{name}({{x}}, {{d}}, {{n}})" for name in ("ts_top_mean", "ts_bottom_mean")},
    **{name: f"{name}({{x}}, {{y}}, {{d}}, {{n}})" for name in ("ts_top_mean_by", "ts_bottom_mean_by")},
    **{name: f"{name}({{x}}, {{d}}, {{k}})" for name in ("halflife_mean", "halflife_std")},
    **{name: f"{name}({{x}}, {{group}})" for name in ("group_mean", "group_median", "group_zscore")},
    **{name: f"{name}()" for name in (*CALENDAR, "limit_up", "limit_down", "market_return", "benchmark_return")},
    **{name: f"{name}({{x}}, {{n}})" for name in ("top", "bottom", "last_week", "last_month", "same_month_mean")},
    **{name: f"{name}({{x}}, {{n}})" for name in ("weekly_mean", "weekly_std", "monthly_mean", "monthly_std")},
    **{name: f"{name}({{n}})" for name in ("week_return", "month_return", "same_month_return")},
    "between": "between({x}, -1, abs({y}))",
    "ts_sum_if": "ts_sum_if({x}, {c}, {d})",
    "ts_resid_sum": "ts_resid_sum({x}, {y}, {c}, {d}, {n})",
    "value_when": "value_when({c}, {x})",
    "hold": "hold({c}, {x}, delta({y}, 1) > 0)",
    "bars_since_first": "bars_since_first({c})",
    "smooth": "smooth({x}, {q})",
    "ts_weighted_mean": "ts_weighted_mean({x}, abs({y}), {d})",
    "cs_weighted_mean": "cs_weighted_mean({x}, abs({y}))",
    "group_weighted_mean": "group_weighted_mean({x}, abs({y}), {group})",
    "sar": "sar(max({x}, {y}), min({x}, {y}), 0.0625, 0.25)",
    "normal_quantile": "normal_quantile(sin({x}))",
    "neg": "-({x})",
    "clip": "clip({x}, -1, abs({y}))",
    "where": "where({c}, {x}, {y})",
    "ts_quantile": "ts_quantile({x}, {d}, {q})",
    "age": "age()",
    "residualize": "residualize({x}, {y}, {group})",
}
NAMES = sorted(TEMPLATES)
SHORTEST_WINDOW = {
    **dict.fromkeys(("ts_std", "ts_var", "ts_zscore", "ts_std_if", "ts_corr", "ts_cov", "ts_beta"), 2),
    **dict.fromkeys(("ts_mad", "ts_slope", "ts_rsquare", "ts_resid"), 2),
    **dict.fromkeys(("ts_beta_if", "halflife_std"), 2),
    **dict.fromkeys(REGRESSIONS, 5),
    "ts_skew": 3,
    "ts_kurt": 4,
}


def call_of(name, x="x", y="y", c="c", d=5, q=0.3, k=1, group="sector"):
    d = max(d, SHORTEST_WINDOW.get(name, 1))
    return TEMPLATES[name].format(x=x, y=y, c=c, d=d, q=q, k=k, n=2 if name in CALENDAR else min(d, 2), group=group)


STYLES = {
    "noise": lambda rng, n: rng.normal(size=n),
    "prices": lambda rng, n: np.round(20 * np.exp(rng.normal(0, 0.03, n).cumsum()), 2),
    "ties": lambda rng, n: rng.integers(-2, 3, n),
    "ties but for rounding": lambda rng, n: rng.choice([0.3, 0.1 + 0.2, 0.1 + 0.7, 0.8], n, p=[0.4, 0.4, 0.1, 0.1]),
    "flat stretches": lambda rng, n: np.repeat(rng.integers(0, 4, n) * 1.1, rng.integers(1, 12, n))[:n],
    "volumes": lambda rng, n: rng.integers(10**9, 9 * 10**9, n),
    "nearly flat volumes": lambda rng, n: 10**9 + rng.integers(0, 5, n),
    "spikes": lambda rng, n: rng.normal(size=n) * np.where(rng.random(n) < 0.06, 1e12, 1),
    "tiny": lambda rng, n: rng.lognormal(size=n) * 1e-13,
}


def awkward_panel(seed, x_styles=tuple(STYLES), y_styles=tuple(STYLES), stocks=9, days=24, gaps=0.04, stride=1):
    """Stocks take the styles in turn. Some list late, some leave early, and all have halts and missing values."""
    rng = np.random.default_rng(seed)
    rows = []
    for stock in range(stocks):
        first = rng.integers(days) if stock % 3 == 1 else 0
        last = rng.integers(first, days) if stock % 4 == 3 else days - 1
        bars = [day for day in range(first, last + 1) if day == first or rng.random() >= gaps]
        columns = {
            "close": STYLES["prices"](rng, len(bars)),
            "x": STYLES[x_styles[stock % len(x_styles)]](rng, len(bars)),
            "y": STYLES[y_styles[stock % len(y_styles)]](rng, len(bars)),
            "c": rng.choice([0, 0, 1, -2.5], len(bars)),
            "sector": [("banks", "银行", "oil")[(stock + (bar > 15)) % 5 % 3] for bar in bars],
        }
        for place, bar in enumerate(bars):
            row = {name: xs[place] if name == "sector" else float(xs[place]) for name, xs in columns.items()}
            row |= {name: None for name in ("x", "y", "c", "sector") if rng.random() < gaps}
            rows.append({"date": date(2020, 1, 1) + timedelta(bar * stride), "symbol": f"S{stock:02}", **row})
    numeric = dict.fromkeys(("close", "x", "y", "c"), pl.Float64)
    frame = pl.DataFrame(rows, schema={"date": pl.Date, "symbol": pl.String, **numeric, "sector": pl.String})
    ranges = {"high": pl.col("close") + pl.col("c").fill_null(0).abs(), "low": "close"}
    return Panel(frame.with_columns(**ranges, benchmark_close=pl.col("date").dt.ordinal_day() + 50.0))


styles = st.lists(st.sampled_from(list(STYLES)), min_size=1, max_size=2)
panels = st.builds(
    awkward_panel,
    seed=st.integers(0, 999),
    x_styles=styles,
    y_styles=styles,
    stocks=st.sampled_from([7, 10, 4, 2, 1]),
    days=st.sampled_from([20, 30, 8, 1]),
    gaps=st.sampled_from([0.04, 0, 0.3]),
    stride=st.sampled_from([1, 4, 29]),
)


def tree(formula, panel):
    return formula and parse(formula, Scope.of(panel))


def computed(formula, panel, universe=None):
    return Engine(panel, tree(universe, panel)).values(tree(formula, panel))


UNITLESS = {"ts_zscore", "ts_skew", "ts_kurt", "ts_rsquare", "ts_corr", "zscore", "pct_change"}
UNITLESS |= {"ts_r2", "group_zscore", "ts_resid_skew"}
UNITLESS |= {name for name in REFERENCED if name.endswith("_return")}
SLOPES = {"ts_beta", "ts_beta_if", "ts_coef"}
MOMENTS = {
    *REGRESSIONS,
    *SLOPES,
    "halflife_std",
    "weekly_std",
    "monthly_std",
    "cs_std",
    "ts_std",
    "ts_var",
    "ts_std_if",
    "ts_mad",
    "ts_cov",
}
SUMS = {"ts_sum", "ts_mean", "ts_mean_if", "wma", "ts_slope", "ts_resid", "ts_median", "ts_quantile", "ts_mad"}
SUMS |= {"cs_mean", "cs_median", "demean", "neutralize", "winsorize", "winsorize_mad", "ema", "rma", "cumsum"}
SUMS |= {"ts_sum_if", "smooth", "cs_sum", "group_median", "mod", *(name for name in REFERENCED if "_mean" in name)}


def allowed_error(reference, name, series, numbers, row, expected):
    """Rounding error may come from the inputs that this row reads, never from a spike that has left its window."""
    if name in UNITLESS:
        return 1e-6 * max(abs(expected), 1)
    rows = reference.dates[reference.columns["date"][row]] if name in CROSS else reference.history[row]
    if name in WINDOW and numbers:
        rows = rows[-int(numbers[0]) :]
    inputs = [present([xs[other] for other in rows]) for xs in series]
    error = (1e-6 if name in MOMENTS else 1e-12) * abs(expected)
    if name in SUMS or name == "residualize":
        error += (1e-13 if name in SUMS else 1e-9) * sum(map(abs, inputs[0]))
    if name in ("ts_top_mean", "ts_bottom_mean"):  # Which of two tied values is taken is not defined.
        error += 2**-35 * max(map(abs, inputs[0]))
    if name in REGRESSIONS:
        error += 1e-9 * max(map(abs, inputs[0]))
    if name == "ts_cov" or name in SLOPES:
        first, second = (max(xs) - min(xs) for xs in inputs[:2])
        error += 1e-9 * (first * second if name == "ts_cov" else first / second)
    return error


def assert_agree(formula, panel, actual, expected, error=lambda row, value: 1e-9 * max(abs(value), 1)):
    wrong = [
        (row, got, wanted)
        for row, (got, wanted) in enumerate(zip(actual, expected, strict=True))
        if got != wanted
        and (None in (got, wanted) or not math.isclose(got, wanted, rel_tol=0, abs_tol=error(row, wanted)))
    ]
    if wrong:
        row, got, wanted = wrong[0]
        raise AssertionError(
            f"{formula} gives {got}, not {wanted}, on {panel.frame.row(row, named=True)} ({len(wrong)} rows differ)"
        )


def check_outermost(formula, panel, universe=None):
    """The outermost operator, given the engine's own values for its arguments, matches the reference.

    One step at a time, a last-bit difference in an argument cannot grow into a false alarm.
    """
    node = tree(formula, panel)
    reference = Reference(panel, tree(universe, panel))
    arguments, numbers = split_arguments(node)
    series = [
        Engine(panel).values(argument).to_list() if isinstance(argument, Call) else reference.on_every_bar(argument)
        for argument in arguments
    ]
    assert_agree(
        formula,
        panel,
        computed(formula, panel, universe).to_list(),
        reference.masked(reference.apply(node.operator, series, numbers)),
        lambda row, value: allowed_error(reference, node.operator, series, numbers, row, value),
    )


def check_whole(formula, panel, universe=None):
    """The whole formula, with values near 1, matches the reference from the columns up."""
    expected = Reference(panel, tree(universe, panel)).values(tree(formula, panel))
    assert_agree(formula, panel, computed(formula, panel, universe).to_list(), expected)
    return expected
