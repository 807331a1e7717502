"""The engine against the rule itself: rebase the whole history to a date, compute plainly, and read that date."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from localagent.formula.basis import replay
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis, Kind
from localagent.panel.panel import Panel
from tests.panel.vendors import BARS, OHLC, true_market, values

SPLITS = {0: {9: (2, 0), 11: (1.5, 0), 50: (3, 0)}, 1: {1: (4, 0), 30: (0.2, 0), 69: (2, 0)}}
MARKET = true_market(stocks=4, days=70, actions=SPLITS).with_columns(eps=3 / pl.col("s"), industry=pl.lit("one"))
PANEL = Panel(MARKET.select(*BARS, "amount", "eps", "industry"), price_factor=MARKET["f"], share_factor=MARKET["s"])


def rebased(stock, factor):
    """One stock's whole history on one basis, and the others as they traded."""
    scale = pl.when(pl.col("symbol") == stock).then(pl.col("f") / factor).otherwise(1)
    return Panel(MARKET.with_columns(pl.col(OHLC) * scale, pl.col("volume") / scale).select(PANEL.frame.columns))


BASES = [
    ((MARKET["symbol"] == stock) & (MARKET["f"] == factor), rebased(stock, factor))
    for stock, factor in MARKET.filter(pl.col("f") != 1).select("symbol", "f").unique().sort("symbol", "f").rows()
]


def check(formula):
    got, differs = values(formula, PANEL), False
    for rows, panel in BASES:
        want = values(formula, panel)[rows]
        assert_allclose(got[rows], want, 1e-7, 1e-7, err_msg=formula)
        differs |= bool(np.isfinite(want).any())
    assert differs, f"{formula} has no values"


def applied(operator, series):
    settings = {Kind.WINDOW: "6", Kind.COUNT: "2", Kind.FRACTION: "0.3", Kind.POSITIVE: "2"}
    conditions, series = iter(["close > open", "volume > delay(volume, 1)"]), iter(series)
    arguments = (next(conditions) if p.condition else settings.get(p.kind) or next(series) for p in operator.parameters)
    return f"{operator.name}({', '.join(arguments)})"


OVER_TIME = [
    operator
    for operator in OPERATORS.values()
    if operator.axis is Axis.TIME and operator.parameters and not operator.name.startswith("same_month")
]


@pytest.mark.parametrize("operator", OVER_TIME, ids=lambda operator: operator.name)
def test_every_operator_over_time(operator):
    for series in (("close", "high", "low"), ("close", "volume", "open"), ("log(volume)", "log(close)", "low + 1")):
        if operator.name != "bars_to_sum" or series[1] == "high":
            check(applied(operator, series))


@pytest.mark.parametrize(
    "formula",
    [
        "ts_mean(high - low + 0.01, 5) / close",
        "count(close > 30, 10) + streak(volume < 400000) + bars_since(log(close) > 3)",
        "delta(ts_mean(sqrt(close) + close, 3), 2)",
        "ema(log(1 + volume), 4) - delay(exp(close / 50), 2)",
        "ts_mean(ts_cov(close, volume, 4) / ts_std(close, 3), 5)",
        "ts_max(where(close > open, close, 0), 4) + ts_min(where(close > open, close, 25), 4)",
        "ts_sum(close * volume, 5) / ts_sum(volume, 5) - ts_mean(amount / volume, 3)",
        "delay(close, bars_since(close < open) + 1) - ts_mean(close ** 1.5, 3)",
        "ts_mean(log(close) - 2 * log(volume), 4) + ts_mean(log(close) * returns, 4)",
        "ts_corr(rank(open), rank(volume), 10)",
        "ts_rank(rank(low) + close, 9) + ts_mean(rank(log(close + 1)), 3)",
    ],
)
def test_nested_formulas(formula):
    check(formula)


def test_work_is_split_into_batches(monkeypatch):
    monkeypatch.setattr(replay, "MOST_ROWS", 16)
    check("ema(rank(close) + 1, 3)")


@pytest.mark.parametrize("inner", ["zscore(close)", "scale(volume)", "neutralize(close, industry)"])
def test_a_standing_does_not_jump_at_the_stocks_own_split(inner):
    flat = MARKET.with_columns(pl.col("close", "volume").first().over("symbol"))
    flat = flat.with_columns(pl.col("close") / pl.col("f"), pl.col("volume") * pl.col("f"))
    panel = Panel(flat.select(PANEL.frame.columns), price_factor=MARKET["f"], share_factor=MARKET["s"])
    # Yesterday's standing is what the halved price would have had, so it is nearer today's than the traded one was.
    yesterday, today = values(inner, panel)[8:10]
    assert abs(values(f"delay({inner}, 1)", panel)[9] - today) < 0.6 * abs(yesterday - today)


def test_levels_are_as_traded_and_a_per_share_figure_meets_its_own_days_price():
    assert_allclose(values("close * volume", PANEL), MARKET["close"] * MARKET["volume"], rtol=0)
    earnings_yield = MARKET.select((pl.col("eps") / pl.col("close")).rolling_mean(5).over("symbol")).to_series()
    assert_allclose(values("ts_mean(eps / close, 5)", PANEL), earnings_yield)
    assert_allclose(values("delay(eps, 1)", PANEL), MARKET.select(pl.col("eps").shift().over("symbol")).to_series())


def test_a_dividend_moves_prices_and_leaves_shares_and_money():
    market = true_market(stocks=1, days=9, actions={0: {5: (1, 0.05)}})
    panel = Panel(market.select(BARS), price_factor=market["f"])
    close, volume = market["close"][4], market["volume"][4]
    earlier = [values(f"delay({x}, 1)", panel)[5] for x in ("close", "volume", "close * volume", "round(close)")]
    assert_allclose(earlier, [0.95 * close, volume, close * volume, 0.95 * round(close)])


def test_a_deep_formula_is_no_trouble():
    steps = "; ".join(["x0 = close + 1", *(f"x{n + 1} = (x{n} + x{n}) / 2" for n in range(40))])
    assert_allclose(values(f"{steps}; delta(x40, 1)", PANEL), values("delta(close, 1)", PANEL), atol=1e-9)
