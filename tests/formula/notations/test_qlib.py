import numpy as np
import pandas as pd
import polars as pl
import pytest

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.notations.qlib import Qlib
from localagent.formula.parser import parse
from localagent.panel.panel import Panel

SCOPE = Scope(("open", "high", "low", "close", "volume", "PE"))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Ref($close, 5)/$close", "delay(close, 5) / close"),
        ("Rank($close, 5)", "ts_rank(close, 5)"),
        ("Max($high, 5)-Greater($open, 5)", "ts_max(high, 5) - max(open, 5)"),
        ("Quantile($close, 5, 0.8)", "ts_quantile(close, 5, 0.8)"),
        ("Corr($close, Log($volume+1), 5)", "ts_corr(close, log(volume + 1), 5)"),
        ("If(($close>$open)&~($low>1)|$PE, $CLOSE, 0)", "where(close > open and not low > 1 or PE, close, 0)"),
        ("$change * $amount", "returns * (close * volume)"),
    ],
)
def test_translates(theirs, ours):
    assert parse(theirs, SCOPE, "qlib") == parse(ours, SCOPE)


@pytest.mark.parametrize("signature", Qlib.translations)
def test_every_function_uses_its_argument(signature):
    def read(column):
        name, _, parameters = signature.partition("(")
        values = [{"d": "5", "q": "0.5"}.get(parameter, column) for parameter in parameters[:-1].split(", ")]
        return parse(f"{name}({', '.join(values)})", SCOPE, "qlib")

    assert read("$open") != read("$close")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("$vwap/$close", "no column 'vwap'"),
        ("Ref($close, -2)", r"Ref\(x, d\): .*no formula can read the future"),
        ("Mean($close, 0)", "whole number of bars from 1"),
        ("mean($close, 5)", r"did you mean Mean\(x, d\)"),
        ("Rank($close)", r"wrong number of arguments \(1\) for Rank\(x, d\)"),
        ("$close > 1 & $open > 1", "cannot be chained"),
    ],
)
def test_refuses(formula, message):
    with pytest.raises(FormulaError, match=message):
        parse(formula, SCOPE, "qlib")


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
@pytest.mark.parametrize(
    ("function", "expected"),
    [("IdxMax", lambda window: window.argmax() + 1), ("IdxMin", lambda window: window.argmin() + 1)],
)
def test_an_extreme_counts_from_the_oldest_bar_which_also_wins_ties(function, expected, scale):
    x = pd.Series(np.random.default_rng(0).integers(-1, 2, 300) * float(scale))
    dates = pd.date_range("2020-01-01", periods=len(x)).date.tolist()
    panel = Panel(pl.DataFrame({"date": dates, "symbol": "A", "close": 1.0, "x": x.to_numpy()}))
    values = Engine(panel).values(parse(f"{function}($x, 4)", Scope.of(panel), "qlib"))
    np.testing.assert_array_equal(values.to_numpy(), x.rolling(4).apply(expected, raw=True))
