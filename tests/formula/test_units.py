import pytest

from localagent.formula.checker import Scope
from localagent.formula.lookback import lookback
from localagent.formula.parser import parse
from localagent.formula.units import PRICE, PURE, SHARES, Unit, is_sensible, unit_of

SCOPE = Scope(("open", "close", "volume", "amount", "pe"))
LOG_PRICE = Unit(PRICE.powers, logged=True)


@pytest.mark.parametrize(
    ("formula", "unit"),
    [
        ("ts_mean(close, 5) + 1", PRICE),
        ("amount / volume", PRICE),
        ("sqrt(ts_var(volume, 5))", SHARES),
        ("where(volume, close, 0)", PRICE),
        ("log(amount) - log(volume)", LOG_PRICE),
        ("log(close * close) / 2", LOG_PRICE),
        ("delta(log(close), 1)", PURE),
        ("close > 5", PURE),
        ("ts_beta(amount, close, 5)", SHARES),
        ("exp(close)", None),
        ("close + volume", None),
        ("pe * close", None),
    ],
)
def test_units(formula, unit):
    assert unit_of(parse(formula, SCOPE)) == unit


@pytest.mark.parametrize(
    ("formula", "sensible"), [("close - open / close", False), ("(close - open) / close", True), ("pe > close", True)]
)
def test_unlike_things_are_not_added(formula, sensible):
    assert is_sensible(parse(formula, SCOPE)) is sensible


@pytest.mark.parametrize(
    ("formula", "bars"),
    [("rank(close)", 0), ("delay(ts_std(returns, 20), 5) + delta(open, 3)", 25), ("ts_max(ema(close, 3), 2)", None)],
)
def test_lookback(formula, bars):
    assert lookback(parse(formula, SCOPE)) == bars
