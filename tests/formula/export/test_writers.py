"""What is written for another engine reads back with the same values, or is refused with the reason."""

import numpy as np
import pytest

from localagent.catalogue.entries import ENTRIES, FULL_SCOPE
from localagent.errors import InputError
from localagent.formula.engine import Engine
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.runs.export import WRITERS
from tests.formula.notations.panels import full_panel
from tests.formula.reference_cases import call_of


@pytest.fixture(scope="module")
def engine():
    return Engine(full_panel(stocks=12, days=290))


def written(formula, to):
    return WRITERS[to](parse(formula, FULL_SCOPE)).exported().text


def round_trips(nodes, to, engine):
    """For each that can be written, the share of our values that come back."""
    shares = {}
    for key, node in nodes.items():
        try:
            text = WRITERS[to](node).exported().text
        except InputError as error:
            assert "--to python" in str(error)
            continue
        ours, back = (engine.values(each).to_numpy() for each in (node, parse(text, FULL_SCOPE, to)))
        if (known := ~np.isnan(ours)).any():
            shares[key] = np.isclose(back[known], ours[known], 1e-6, 1e-7 * np.abs(ours[known]).mean()).mean()
    return shares


@pytest.mark.parametrize(("to", "least"), [("qlib", 230), ("tdx", 240), ("brain", 270)])
def test_the_catalogue_comes_back(to, least, engine):
    shares = round_trips({key: entry.tree(FULL_SCOPE, {}) for key, entry in ENTRIES.items()}, to, engine)
    assert {key: share for key, share in shares.items() if share < 0.99} == {}
    assert len(shares) >= least


@pytest.mark.parametrize("to", WRITERS)
def test_every_operator_comes_back(to, engine):
    formulas = [call_of(name, x="(returns * 50)", y="(open / close)", c="(close > open)") for name in OPERATORS]
    formulas += [
        "ts_max(high, bars_since(close > open))",
        "smooth(close, volume / ts_mean(volume, 5))",
        "residualize(returns, log(volume), delay(close, 3), high / low)",
        "close - -2 * -(open - (high - low))",
        "close > open or high > delay(high, 1) and not (low < open) == 1",
    ]
    shares = round_trips({formula: parse(formula, FULL_SCOPE) for formula in formulas}, to, engine)
    assert {key: share for key, share in shares.items() if share < 1} == {}
    assert len(shares) > 55


@pytest.mark.parametrize(
    ("formula", "to", "text"),
    [
        ("-ts_corr(close, volume, 10)", "qlib", "-1 * Corr($close, $volume, 10)"),
        ("(close > open) + (close > low)", "qlib", "If($close > $open, 1, 0) + If($close > $low, 1, 0)"),
        ("log(close) + ts_mean(volume, 5)", "tdx", "FACTOR:LN(CLOSE) + MA(VOL * 100, 5);"),
        ("rma(close, 6) > 1e-7", "tdx", "FACTOR:SMA(CLOSE, 6, 1) > 0.0000001;"),
        ("neutralize(ts_std(returns, 5), sector)", "brain", "group_neutralize(ts_std_dev(returns, 5), sector)"),
    ],
)
def test_writes(formula, to, text):
    assert written(formula, to) == text


@pytest.mark.parametrize(
    ("formula", "to", "reason"),
    [
        ("rank(close)", "qlib", "rank: its formulas see one stock at a time"),
        ("market_return()", "tdx", r"cs_mean \(for market_return\)"),
        ("ts_argmax(close, 5)", "qlib", "oldest of equal values"),
        ("ts_sum(close, age())", "brain", "age"),
        ("ema(close, 5)", "brain", "none is recursive"),
        ("1 / pe", "tdx", "no field for the column pe"),
        ("sector == 'a'", "brain", "text"),
    ],
)
def test_refuses(formula, to, reason):
    with pytest.raises(InputError, match=reason):
        written(formula, to)
