import polars as pl

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse


def likeness(panel, first, second):
    """The mean daily rank correlation of two formulas."""
    engine, scope = Engine(panel), Scope.of(panel)
    pair = panel.frame.select("date", x=engine.values(parse(first, scope)), y=engine.values(parse(second, scope)))
    daily = pair.drop_nulls().group_by("date").agg(pl.corr("x", "y", method="spearman"))
    return daily["x"].drop_nans().mean()
