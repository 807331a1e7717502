import pytest

from localagent.formula.checker import Scope
from localagent.formula.parser import parse
from localagent.search.theme import Theme

SCOPE = Scope(("open", "high", "low", "close", "volume", "amount"), ("sector",))


def lacking(idea, formula, scope=SCOPE):
    return Theme.of(idea, scope).lacking_in(parse(formula, scope))


@pytest.mark.parametrize(
    ("idea", "fitting", "stray", "missing"),
    [
        ("low volatility", "ts_mean((high - low) / close, 20)", "pct_change(close, 120)", "a measure of volatility"),
        ("low volatility", "ts_std(returns, 60)", "ts_std(volume, 20)", "a price"),
        ("volatility of volume", "ts_std(volume, 20)", "ts_std(returns, 20)", "volume"),
        ("量价背离", "ts_corr(close, volume, 10)", "volume / ts_mean(volume, 10)", "a price"),
        ("隔夜跳空", "open / delay(close, 1)", "returns", "the open"),
        ("short-term reversal", "ts_zscore(close, 5)", "pct_change(close, 250)", "short windows"),
        ("momentum", "ts_mean(returns, 60) / ts_std(returns, 60)", "ts_std(returns, 60)", "the direction of a move"),
        ("industry momentum", "neutralize(pct_change(close, 20), sector)", "pct_change(close, 20)", "groups"),
    ],
)
def test_a_formula_needs_what_the_idea_names(idea, fitting, stray, missing):
    assert (lacking(idea, fitting), lacking(idea, stray)) == ([], [missing])


def test_what_is_set_aside_is_not_needed():
    assert lacking("momentum, ignoring volume", "pct_change(close, 60)") == []


def test_one_alternative_will_do():
    assert lacking("unusual volume or volatility", "ts_std(returns, 20)") == []
    assert lacking("unusual volume or volatility", "returns") != []


def test_a_panels_own_column_is_needed_only_if_it_is_plainly_named():
    scope = Scope((*SCOPE.numeric, "net_flow", "value"), ())
    assert lacking("persistent net_flow", "returns", scope) == ["net_flow"]
    assert lacking("momentum that adds value", "returns", scope) == []
