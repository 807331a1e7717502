"""The engine agrees with the reference."""

import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from localagent.formula.operators import OPERATORS
from localagent.panel.panel import Panel
from tests.formula.reference import CALENDAR, CROSS, REFERENCED, WINDOW, Reference, present
from tests.formula.reference_cases import (
    NAMES,
    STYLES,
    assert_agree,
    awkward_panel,
    call_of,
    check_outermost,
    check_whole,
    computed,
    panels,
    tree,
)

every_operator = pytest.mark.parametrize("name", NAMES)

# Shrinking a fault that many operators share takes minutes, and these panels are small already.
unshrunk = settings(phases=[Phase.generate])

NESTED = [
    "rank(ts_mean(rank(close), 5))",
    "rank(ts_std(returns > 0, 10))",
    "rank(ts_mean(returns > 0, 7))",
    "-ts_corr(rank(open), rank(volume), 10)",
    "-ts_rank(rank(close), 9)",
    "ts_argmax(ts_sum(rank(volume), 3), 6)",
    "ts_zscore(ts_mean(rank(close), 3), 4)",
    "rank(ts_corr(close, volume, 2))",
    "close > ts_mean(close, 3)",
    "zscore(neutralize(ts_skew(demean(returns), 6), {group}))",
    "ema(group_rank(delta(close, 2), {group}), 4) - delay(rank(volume), 3)",
    "ts_beta(returns, cs_mean(returns), 8)",
    "where(rank(volume) > 0.5, streak(rank(returns) > 0.5), bars_since(zscore(returns) > 1))",
    "cumsum(scale(wma(winsorize_mad(returns, 2), 3)))",
    "ts_mean_if(rank(returns), volume > ts_median(volume, 5), 6)",
    "residualize(rank(returns), log(volume), ts_std(returns, 5), {group})",
    "residualize(returns, log(volume), 2 * log(volume) + 1)",
    "where(delay(close, 2) > close, ts_mean(returns, 4), delta(close, 1)) + where(close, 1, delay(close, 7))",
    "streak(delay(returns, 2) > 0) + ts_max(delay(returns, 3), bars_since(delta(close, 2) > 0) + 1)",
    "count(cross_above(close, ts_mean(close, 3)), 4) + ts_resid_std(returns, market_return(), 6)",
    "rank(age()) + fill_null(ts_max(rank(delay(close, 4)), 2), -1)",
]
UNIVERSES = [None, "rank(ts_mean(volume, 3)) > 0.25"]


def test_every_operator_has_a_reference():
    assert set(OPERATORS) == REFERENCED


def roughest_slice(panel, group, roughness):
    """The 14 stocks of three groups that are roughest over the 70 days from June 2015, when many A-shares halted."""
    frame = panel.frame.filter(pl.col("date") >= pl.date(2015, 6, 1))
    frame = frame.filter(pl.col("date").rank("dense") <= 70)
    groups = frame.group_by(group).len().drop_nulls().sort("len", group).tail(3)
    stocks = frame.join(groups, on=group).group_by("symbol").agg(roughness=roughness).sort("roughness", "symbol")
    frame = frame.with_columns(benchmark_close=pl.col("close").mean().over("date"))
    return Panel(frame.filter(pl.col("symbol").is_in(stocks["symbol"].tail(14).to_list())))


@pytest.fixture(scope="module", params=["us", "cn"])
def market(request):
    panel = request.getfixturevalue(f"{request.param}_panel")
    if request.param == "us":
        return roughest_slice(panel, "sector", pl.col("close").pct_change().abs().max().fill_null(0)), "sector"
    locked_bars = (pl.col("high") == pl.col("low")).sum()
    return roughest_slice(panel, "industry", locked_bars), "industry"


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("limit_")])
def test_on_real_data(name, market):
    panel, group = market
    check_outermost(call_of(name, x="close", y="open", c="close > open", d=3, group=group), panel)
    check_outermost(call_of(name, x="volume", y="returns", c="returns > 0", d=20, k=2, group=group), panel)


@pytest.mark.parametrize("universe", UNIVERSES)
@pytest.mark.parametrize("formula", NESTED)
def test_mixed_nesting_on_real_data(formula, universe, market):
    panel, group = market
    assert len(set(present(check_whole(formula.format(group=group), panel, universe)))) > 1


@pytest.fixture(scope="module")
def one_style_panels():
    return [awkward_panel(seed, [style], [style], stocks=6) for seed, style in enumerate(STYLES)]


@every_operator
def test_on_each_style_of_values(name, one_style_panels):
    for panel in one_style_panels:
        check_outermost(call_of(name, d=4), panel)


@every_operator
@settings(unshrunk, max_examples=12)
@given(
    panel=panels,
    d=st.sampled_from([3, 1, 2, 5, 8, 17, 40]),
    q=st.sampled_from([0.25, 0, 0.5, 0.9, 1]),
    k=st.sampled_from([1, 0.5, 3]),
    universe=st.sampled_from([None, "c", "x > y"]),
)
def test_on_generated_panels(name, panel, d, q, k, universe):
    assume(any(Reference(panel, tree(universe, panel)).included))  # an empty universe is refused
    check_outermost(call_of(name, d=d, q=q, k=k), panel, universe)


@pytest.fixture(scope="module")
def long_panel():
    return awkward_panel(0, ["prices", "spikes", "nearly flat volumes"], ["volumes"], stocks=3, days=400, gaps=0.001)


@pytest.mark.parametrize("name", [*WINDOW, "ema", "rma", "cumsum", "smooth", "suppress", "bars_to_sum"])
def test_long_windows(name, long_panel):
    check_outermost(call_of(name, d=260), long_panel)


@pytest.mark.parametrize("name", CALENDAR)
def test_over_several_years(name):
    formula = call_of(name)
    check_outermost(formula, panel := awkward_panel(1, ["noise"], stocks=2, days=90, gaps=0.1, stride=13))
    assert computed(formula, panel).drop_nulls().n_unique() > (name != "bar_of_week")


@pytest.mark.parametrize(
    "name", ["delay", "ts_sum", "ts_mean", "ts_max", "ts_min", "ts_argmax", "ts_argmin", "count", "every", "any"]
)
@pytest.mark.parametrize("length", ["bars_since(c)", "age()", "y * 2.5"])
def test_windows_that_vary(name, length):
    check_outermost(f"{name}(x, {length})", awkward_panel(2, y_styles=["noise", "ties", "spikes"], days=40, gaps=0.02))


@pytest.mark.parametrize(("d", "k"), [(1, 1), (7, 7), (9, 3), (13, 5), (20, 6), (20, 7), (70, 11), (70, 30)])
def test_any_number_of_a_windows_highest_bars(d, k):
    check_outermost(f"ts_top_mean_by(x, y, {d}, {k})", awkward_panel(0, ["noise"], ["noise", "ties"], 3, 90, gaps=0))


@pytest.mark.parametrize("weight", ["y", "c", "1 / age()"])
def test_a_weight_that_varies(weight):
    check_outermost(f"smooth(x, {weight})", awkward_panel(2, y_styles=["noise"], days=40))


@pytest.mark.parametrize("name", CROSS)
def test_many_stocks(name):
    check_outermost(call_of(name), awkward_panel(0, ["ties but for rounding", "ties", "noise"], stocks=400, days=2))


@every_operator
def test_constants_as_arguments(name):
    panel = awkward_panel(0, ["noise", "ties"], ["ties", "prices"], stocks=6, days=12)
    constants = [
        {"x": 0.1},
        {"x": 0},
        {"y": 2},
        {"y": 0},
        {"y": -0.5},
        {"c": 1},
        {"c": 0},
        {"x": "1 - 3", "y": 3, "c": 2},
    ]
    for formula in sorted({call_of(name, **arguments) for arguments in constants} - {"-(0.1)", "-(0)"}):
        check_outermost(formula, panel)


def calls(arguments):
    return st.builds(call_of, st.sampled_from(NAMES), x=arguments, y=arguments, c=arguments, d=st.integers(1, 4))


leaves = st.sampled_from(["x", "y", "c", "returns"])


@settings(unshrunk, max_examples=100)
@given(panel=panels, formula=calls(calls(leaves | calls(leaves))))
def test_generated_nesting(panel, formula):
    check_outermost(formula, panel)


@settings(unshrunk, max_examples=40)
@given(
    seed=st.integers(0, 999),
    formula=st.sampled_from([formula for formula in NESTED if "residualize" not in formula]),
    universe=st.sampled_from([*UNIVERSES, "c", "sector != 'oil'", "age() > 3"]),
)
def test_mixed_nesting_on_generated_panels(seed, formula, universe):
    frame = awkward_panel(seed, ["prices", "flat stretches"], ["volumes"]).frame
    check_whole(formula.format(group="sector"), Panel(frame.rename({"x": "open", "y": "volume"})), universe)


@pytest.mark.parametrize("formula", ["sector == '银行'", "sector != '银行'", "'oil' == sector", "sector == 'absent'"])
def test_text_comparisons(formula):
    check_whole(formula, awkward_panel(0))


@pytest.mark.parametrize(
    ("formula", "with_pandas"),
    [
        ("ts_skew(x, 6)", lambda f: f.x.rolling(6).skew()),
        ("ts_kurt(x, 6)", lambda f: f.x.rolling(6).kurt()),
        ("ts_std(x, 6)", lambda f: f.x.rolling(6).std()),
        ("ts_quantile(x, 6, 0.3)", lambda f: f.x.rolling(6).quantile(0.3)),
        ("ts_rank(c, 6)", lambda f: f.c.rolling(6).rank(pct=True)),
        ("ts_corr(x, y, 6)", lambda f: f.x.rolling(6).corr(f.y)),
        ("ema(x, 6)", lambda f: f.x.ewm(span=6, adjust=False, ignore_na=True, min_periods=6).mean().where(f.x.notna())),
    ],
)
def test_the_reference_itself_follows_pandas(formula, with_pandas):
    panel = awkward_panel(1, ["noise"], ["noise"], stocks=1, days=80)
    expected = [None if pd.isna(value) else value for value in with_pandas(panel.frame.to_pandas())]
    assert_agree(formula, panel, Reference(panel).values(tree(formula, panel)), expected)
