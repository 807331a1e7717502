import numpy as np
import pytest

from localagent.combine.trees import weighted_sum
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.panel.simulate import simulated_market
from localagent.search.canonical import key, simplified

ENGINE = Engine(simulated_market(stocks=12, days=40))


def node(formula):
    return parse(formula, Scope.of(ENGINE.panel))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-(-1 * returns)", "returns"),
        ("close / delay(close, 1) - 1", "returns"),
        ("(high - delay(high, 5)) / delay(high, 5)", "pct_change(high, 5)"),
        ("delay(delay(volume, 2), 3) ** 1 + 0", "delay(volume, 5)"),
        ("rank(rank(ts_mean(amount, 1)))", "rank(amount)"),
    ],
)
def test_simplifying_keeps_the_values(formula, expected):
    assert to_text(simplified(node(formula))) == expected
    np.testing.assert_allclose(ENGINE.array(node(formula)), ENGINE.array(node(expected)), atol=1e-12)


@pytest.mark.parametrize(
    ("one", "other", "same_ranked", "same_unranked"),
    [
        ("ts_corr(close, volume, 5)", "-ts_corr(volume, close, 5)", True, True),
        ("100 * (1 - ts_sum(returns, 5))", "zscore(ts_mean(returns, 5))", True, True),
        ("ts_mean(close > open, 5)", "ts_mean(open < close, 5)", True, True),
        ("returns - delay(returns, 9) * 2", "2 * delay(returns, 9) - returns", True, True),
        ("rank(ts_var(returns, 5))", "ts_std(returns, 5)", True, False),
        ("ts_beta(high, low, 5)", "ts_beta(low, high, 5)", False, False),
        ("1 / returns", "returns", False, False),
        ("ts_mean(rank(returns), 5)", "ts_mean(returns, 5)", False, False),
    ],
)
def test_keys_are_equal_where_scores_are(one, other, same_ranked, same_unranked):
    for ranked, same in ((True, same_ranked), (False, same_unranked)):
        assert (key(node(one), ranked=ranked) == key(node(other), ranked=ranked)) == same


def test_a_sum_is_written_with_its_positive_terms_first():
    a, b = node("rank(amount)"), node("rank(returns)")
    assert to_text(weighted_sum([(-0.5, a), (1, b)])) == "rank(returns) - 0.5 * rank(amount)"
    assert to_text(weighted_sum([(-1, a), (-1, b)])) == "-rank(amount) - rank(returns)"
