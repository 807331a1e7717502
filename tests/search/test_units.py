from dataclasses import replace
from random import Random

import numpy as np
import polars as pl
import pytest

from localagent.catalogue.entries import CATALOGUE
from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.engine import Engine
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.registry import Kind
from localagent.formula.tree import Call, Name, Number
from localagent.panel.panel import AS_TRADED, Panel
from localagent.panel.simulate import simulated_market
from localagent.search.units import UnitError, Units

PANEL = simulated_market(stocks=12, days=130)
SCOPE, UNITS = Scope.of(PANEL), Units.of(PANEL)
PRICES = ("open", "high", "low", "close", "vwap")


def repaired(formula, panel=PANEL):
    return to_text(Units.of(panel).repaired(parse(formula, Scope.of(panel))))


def rescaled(panel):
    """As if each stock had split later on. Powers of two keep ties and rounding as they were."""
    stock = pl.col("symbol").rank("dense").cast(pl.Float64)
    return Panel(panel.frame.with_columns(pl.col(PRICES) * 4.0 ** (stock % 5), pl.col("volume") / 4.0 ** (stock % 3)))


@pytest.mark.parametrize(
    "formula",
    [
        "ts_corr(close, volume, 10)",
        "(high - low) / vwap",
        "ts_std(log(close), 20)",
        "log(high) - log(low)",
        "abs(returns) / amount",
        "rank(log(1 + amount))",
        "ts_sum(where(close > open, volume, 0), 5) / ts_sum(volume, 5)",
        "sqrt(ts_var(close, 5)) / close",
        "neutralize(returns, sector) * (amount > 1000000)",
    ],
)
def test_a_sound_formula_is_left_alone(formula):
    assert repaired(formula) == formula


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("delta(close, 5)", "delta(close, 5) / close"),
        ("close", "close / ts_mean(close, 20)"),
        ("ts_mean(volume, 5)", "ts_mean(volume, 5) / ts_mean(volume, 60)"),
        ("ts_var(close, 5)", "ts_var(close, 5) / close ** 2"),
        ("log(close)", "log(close) - ts_mean(log(close), 20)"),
        ("ts_corr(rank(open), returns, 5)", "ts_corr(rank(open / ts_mean(close, 20)), returns, 5)"),
        ("returns / (close * volume)", "returns / amount"),
        ("(close - open) / (high - low + 0.001)", "(close - open) / (high - low)"),
    ],
)
def test_an_obvious_normalisation_is_made(formula, expected):
    assert repaired(formula) == expected


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("close + volume", "different units"),
        ("max(amount, returns)", "different units"),
        ("close - returns", "different units"),
        ("close > 10", "level of close"),
        ("log(close) > 0", "level of log"),
        ("amount / volume / close", "amount with adjusted prices"),
        ("ts_zscore(amount / close, 20)", "amount with adjusted prices"),
        ("ts_cov(amount, close, 20)", "amount with adjusted prices"),
    ],
)
def test_the_rest_is_refused_with_its_cause(formula, cause):
    with pytest.raises(UnitError, match=cause):
        repaired(formula)


def test_a_vwap_that_was_not_adjusted_is_no_price():
    unadjusted = Panel(rescaled(PANEL).frame.with_columns(vwap=PANEL.frame["vwap"]))
    with pytest.raises(UnitError, match="different units"):
        repaired("close - vwap", unadjusted)
    assert repaired("vwap / close", unadjusted) == "vwap / close * close / ts_mean(vwap, 60)"


def test_other_columns_keep_their_level_unless_they_are_prices():
    panel = Panel(PANEL.frame.with_columns(pe=pl.col("volume") / 1e5, previous=pl.col("open"), adj_factor=2.0))
    assert repaired("rank(pe)", panel) == "rank(pe)"
    assert repaired("previous", panel) == "previous / ts_mean(close, 20)"
    assert repaired("adj_factor", panel) == "adj_factor / ts_mean(adj_factor, 20)"


def any_formula(random, depth):
    if depth == 0:
        return random.choice([*map(Name, (*PRICES, "volume", "amount", "returns")), Number(0.0), Number(2.0)])
    operator = random.choice([*OPERATORS.values(), *(OPERATORS[name] for name in ("log", "-", "/", "neg") * 3)])
    settings = {
        Kind.WINDOW: Number(5.0),
        Kind.COUNT: Number(2.0),
        Kind.FRACTION: Number(0.5),
        Kind.POSITIVE: Number(2.0),
        Kind.GROUP: Name("sector"),
    }
    arguments = (settings.get(p.kind) or any_formula(random, random.randrange(depth)) for p in operator.parameters)
    return Call(operator.name, tuple(arguments))


def test_whatever_passes_is_blind_to_each_stocks_price_and_volume_level():
    random, engines = Random(0), (Engine(PANEL), Engine(rescaled(PANEL)))
    entries = [parse(formula, SCOPE) for entry in CATALOGUE if (formula := entry.formula_for(SCOPE))]
    compared = 0
    for node in [*entries, *(any_formula(random, 3) for _ in range(800))]:
        try:
            check(node, SCOPE)
            sound = UNITS.repaired(node)
        except (FormulaError, UnitError):
            continue
        assert UNITS.repaired(sound) == sound, to_text(node)
        before, after = (engine.array(sound) for engine in engines)
        assert np.isclose(before, after, rtol=1e-6, atol=1e-9, equal_nan=True).mean() > 0.97, to_text(sound)
        compared += 1
    assert compared > 600


def test_traded_levels_may_stay_in_the_price_and_in_a_ratio_to_it():
    adjusted = Panel(PANEL.frame.with_columns(eps=pl.col("volume") / 1e5))
    traded = replace(adjusted, price_basis=AS_TRADED)
    assert [repaired(formula, traded) for formula in ("close", "eps / close")] == ["close", "eps / close"]
    assert repaired("delta(close, 5)", traded) == "delta(close, 5) / close"
    assert repaired("eps / close", adjusted) != "eps / close"
