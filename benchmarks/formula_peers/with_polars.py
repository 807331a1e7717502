"""Plain polars: one lazy query with a new column at each `.over`, on the in-memory engine, its faster one here."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import polars as pl

from benchmarks.formula_peers.contender import ARITHMETIC, COMPARISONS, Ours, Run, Table, translate
from localagent.formula.tree import Node


def _extreme_age(x: pl.Expr, extreme: pl.Expr, d: int) -> pl.Expr:
    return pl.when(extreme.is_not_null()).then(pl.coalesce(pl.when(x.shift(k) == extreme).then(k) for k in range(d)))


def _as_number(test: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
    return lambda *sides: test(*sides).cast(pl.Float64)


ELEMENT: Table = {
    **ARITHMETIC,
    **{symbol: _as_number(test) for symbol, test in COMPARISONS.items()},
    "or": _as_number(lambda x, y: x + y > 0),
    "neg": lambda x: -x,
    "**": lambda x, p: x**p,
    "log": pl.Expr.log,
    "sign": pl.Expr.sign,
    "signed_power": lambda x, p: x.sign() * x.abs() ** p,
    "max": lambda x, y: pl.when(x > y).then(x).when(x <= y).then(y),
    "where": lambda c, a, b: pl.when(c != 0).then(a).when(c == 0).then(b),
}
TIME: Table = {
    "delay": lambda x, d: x.shift(d),
    "delta": lambda x, d: x.diff(d),
    "pct_change": lambda x, d: x / x.shift(d) - 1,
    "ts_sum": lambda x, d: x.rolling_sum(d),
    "ts_mean": lambda x, d: x.rolling_mean(d),
    "ts_std": lambda x, d: x.rolling_std(d),
    "ts_min": lambda x, d: x.rolling_min(d),
    "ts_max": lambda x, d: x.rolling_max(d),
    "ts_rank": lambda x, d: x.rolling_rank(d) / d,
    "ts_argmax": lambda x, d: _extreme_age(x, x.rolling_max(d), d),
    "ts_product": lambda x, d: reduce(pl.Expr.mul, (x.shift(k) for k in range(d))),
    "ts_corr": lambda x, y, d: pl.rolling_corr(x, y, window_size=d).fill_nan(None),
    # Weights do not go with nulls.
    "wma": lambda x, d: x.fill_null(float("nan")).rolling_mean(d, weights=list(range(1, d + 1))).fill_nan(None),
}


class Stages:
    """A nested `.over` is silently wrong, so each one becomes a column of its own."""

    def __init__(self) -> None:
        self._columns: list[pl.Expr] = []

    def __call__(self, expression: pl.Expr) -> pl.Expr:
        name = f"stage{len(self._columns)}"
        self._columns.append(expression.alias(name))
        return pl.col(name)

    def per_stock(self, compute: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
        def apply(*arguments: Any) -> pl.Expr:
            # Arithmetic is cheaper on whole columns than inside the groups.
            inputs = [a if isinstance(a, int) or a.meta.is_column() else self(a) for a in arguments]
            return self(compute(*inputs).over("symbol"))

        return apply

    def on(self, frame: pl.DataFrame) -> pl.LazyFrame:
        return reduce(pl.LazyFrame.with_columns, self._columns, frame.lazy())


class WithPolars:
    def __init__(self, ours: Ours) -> None:
        self._layout = ours.engine.layout
        label = ours.scorer.forward_returns[self._layout.date_index, self._layout.symbol_index]
        # Integer keys group faster than strings.
        self._frame = ours.engine.panel.frame.with_columns(
            symbol=pl.Series(self._layout.symbol_index).set_sorted(),
            industry=pl.col("industry").cast(pl.Categorical),
            label=pl.Series(label, nan_to_null=True),
        ).with_columns(pl.col("label").rank().over("date"))

    def score(self, node: Node) -> Run:
        run = Run()
        with run.timing("values"):
            scored = self._query(node).collect(engine="in-memory")
        with run.timing("ic"):
            spearman = pl.corr(pl.col("factor").rank(), "label")
            daily = scored.lazy().drop_nulls().group_by("date").agg(ic=spearman)
            run.rank_ic = daily.select(pl.col("ic").fill_nan(None).mean()).collect(engine="in-memory").item()
        run.values = self._layout.to_matrix(scored["factor"])
        return run

    def _query(self, node: Node) -> pl.LazyFrame:
        staged = Stages()
        table = {
            **ELEMENT,
            **{name: staged.per_stock(compute) for name, compute in TIME.items()},
            "rank": lambda x: staged((x.rank() / x.count()).over("date")),
            "scale": lambda x: staged(x / x.abs().sum().over("date")),
            "neutralize": lambda x, group: staged(x - x.mean().over("date", group)),
        }
        factor = translate(node, pl.col, table).cast(pl.Float64)
        return staged.on(self._frame).select("date", "label", factor=factor)
