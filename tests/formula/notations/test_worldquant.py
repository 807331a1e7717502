import polars as pl
import pytest

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market

SCOPE = Scope(("open", "close", "volume", "amount", "total_mv"), ("sector", "industry"))


@pytest.fixture(scope="module")
def alphas(shared):
    lines = (shared / "data/alpha101.tsv").read_text().splitlines()
    return {int(number): formula for number, formula in (line.split("\t") for line in lines)}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("close < 1 || open < 1 ? 1 : open > 2 ? 2 : 3", "where(close < 1 or open < 1, 1, where(open > 2, 2, 3))"),
        ("close ? open ? 1 : 2 : 3", "where(close, where(open, 1, 2), 3)"),
        ("2 * close^2 && !open", "2 * close ** 2 and not open"),
        ("Ts_Rank(DECAY_LINEAR(Close, 7.9), 2.1)", "ts_rank(wma(close, 7), 2)"),
        ("Ts_ArgMax(close, 5.5)", "5 - ts_argmax(close, 5)"),
        ("min(close, 5) + max(close, 2.5)", "ts_min(close, 5) + ts_max(close, 2)"),
        ("min(close, open) + max(close, 0) + min(close, 1)", "min(close, open) + max(close, 0) + min(close, 1)"),
        ("SignedPower(close, 2.5)", "signed_power(close, 2.5)"),
        ("scale(close, 2) - scale(open)", "2 * scale(close) - scale(open)"),
        ("IndNeutralize(cap, IndClass.sector)", "neutralize(total_mv, sector)"),
        ("indneutralize(close, IndClass.subindustry)", "neutralize(close, industry)"),
        ("correlation(adv20, volume, 5)", "ts_corr(ts_mean(amount, 20), volume, 5)"),
        ("adv20 < volume", "ts_mean(volume, 20) < volume"),
        ("rank(close) * volume / adv5", "rank(close) * volume / ts_mean(volume, 5)"),
        ("close * volume / adv5", "close * volume / ts_mean(amount, 5)"),
    ],
)
def test_translates(theirs, ours):
    assert parse(theirs, SCOPE, "wq") == parse(ours, SCOPE)


def test_uses_what_a_plain_panel_has():
    tree = parse("IndNeutralize(adv20, IndClass.industry)", Scope(("close", "volume"), ("sector",)), "wq")
    assert to_text(tree) == "neutralize(ts_mean(close * volume, 20), sector)"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("ts_mean(close, 5)", "needs no --dialect"),
        ("close - vwap", "no column 'vwap'"),
        ("returns * cap", "no column 'cap'"),
        ("IndNeutralize(close, IndClass.sector)", "no column 'sector'"),
        ("delay(close, 0.9)", "not 0.9"),
        ("adv0", "not 0"),
        ("close ? 1", "expected ':'"),
        ("corelation(close, volume, 5)", r"did you mean correlation\(x, y, d\)"),
    ],
)
def test_refuses(formula, message):
    with pytest.raises(FormulaError, match=message):
        parse(formula, Scope(("close", "volume")), "wq")


def test_all_101_alphas_become_formulas_of_ours_that_have_values(alphas):
    frame = simulated_market(stocks=30, days=300).frame
    engine = Engine(Panel(frame.with_columns(cap=pl.col("close") * 1e8)))
    scope = Scope.of(engine.panel)
    trees = {number: parse(formula, scope, "wq") for number, formula in alphas.items()}
    assert len(trees) == 101
    assert all(parse(to_text(tree), scope) == tree for tree in trees.values())
    lifeless = {number for number, tree in trees.items() if engine.values(tree).drop_nulls().n_unique() < 2}
    assert lifeless <= {96}  # It needs 38 three-day correlations in a row of ranks that are often flat.
