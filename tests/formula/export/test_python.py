"""The exported module gives the engine's values."""

import ast

import numpy as np
import pandas as pd
import polars as pl
import pytest

from localagent.catalogue.entries import ENTRIES, FULL_SCOPE
from localagent.formula.engine import Engine
from localagent.formula.export.python.module import python_module
from localagent.formula.operators import OPERATORS
from localagent.panel.panel import Panel
from tests.formula.notations.panels import full_panel
from tests.formula.reference import CALENDAR
from tests.formula.reference_cases import awkward_panel, call_of, tree


def factor_of(node, text_columns=("sector",)):
    namespace = {}
    exec(python_module(node, text_columns).text, namespace)
    return namespace["factor"]


def agreement(node, panel):
    """The share of rows with the same value, or with none on both sides. The rows are given shuffled."""
    bars = panel.frame.to_pandas().sample(frac=1, random_state=0)
    theirs, ours = factor_of(node)(bars), Engine(panel).values(node).to_numpy()
    assert theirs.index.equals(bars.index)
    size = np.abs(ours[~np.isnan(ours)]).mean() if (~np.isnan(ours)).any() else 0
    return np.isclose(theirs.sort_index(), ours, 1e-7, 1e-9 * size + 1e-15, equal_nan=True).mean()


@pytest.fixture(scope="module")
def awkward():
    styles = ["noise", "ties", "flat stretches", "ties but for rounding"]
    return [awkward_panel(3, styles, ["prices", "ties", "noise"], days=50, stride=stride) for stride in (1, 19)]


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator(name, awkward):
    panel = awkward[name in CALENDAR and "week" not in name]
    for formula in {call_of(name), call_of(name, x=2), call_of(name, x=2, y=0, c=0)}:
        assert agreement(tree(formula, panel), panel) == 1, formula


@pytest.mark.parametrize(
    "formula",
    [
        "ts_max(x, bars_since(c) + 1) - delay(x, bars_since(c)) + ts_argmin(x, y * 2.5) + ts_mean(x, age())",
        "smooth(x, y)",
        "(sector == '银行') - 2 * (sector != 'oil')",
        "-(x - (y - c)) * -2",
        "where(x > 0, 0 / 0, 1)",
        "3",
    ],
)
def test_other_forms(formula, awkward):
    assert agreement(tree(formula, awkward[0]), awkward[0]) == 1


def test_the_catalogue():
    """A sample; the benchmark takes all of it."""
    panel = full_panel(stocks=8, days=290)
    shares = {key: agreement(ENTRIES[key].tree(FULL_SCOPE, {}), panel) for key in list(ENTRIES)[::9]}
    assert {key: share for key, share in shares.items() if share < 0.99} == {}


def test_price_limits_on_a_shares(cn_panel):
    chosen = pl.col("symbol").rank("dense") % 30 == 0
    panel = Panel(cn_panel.frame.filter(chosen))
    assert agreement(tree("limit_up() - 2 * limit_down()", panel), panel) == 1


def test_stands_alone_and_takes_any_column_name():
    columns = {"lambda": [1.0, 2.0], "rank": [3.0, 5.0], "市值": [1.0, 1.0]}
    panel = Panel(
        awkward_panel(0, stocks=1, days=2, gaps=0).frame.with_columns(**{k: pl.Series(v) for k, v in columns.items()})
    )
    node = tree("lambda * rank(rank) + 市值", panel)
    text = python_module(node, ()).text
    imported = {
        getattr(each, "module", None) or each.names[0].name
        for each in ast.walk(ast.parse(text))
        if isinstance(each, ast.Import | ast.ImportFrom)
    }
    assert imported <= {"__future__", "typing", "math", "collections.abc", "numpy", "pandas"}
    assert agreement(node, panel) == 1


def test_halted_days_are_no_bars():
    days = {"date": [20200102, 20200103, 20200106, 20200107], "symbol": "A"}
    bars = pd.DataFrame({**days, "close": [10, 10, None, 12], "volume": [5, 0, 5, 5]}, index=list("wxyz"))
    values = factor_of(tree("delta(close, 1)", awkward_panel(0)))(bars)
    assert values.dropna().to_dict() == {"z": 2}
