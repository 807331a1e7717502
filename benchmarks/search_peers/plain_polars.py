"""`residual_rank_ic` of one formula at a time, in plain polars. The label and the styles are computed beforehand."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from benchmarks.formula_peers.contender import Table, translate
from benchmarks.formula_peers.with_polars import ELEMENT, TIME, Stages
from localagent.formula.tree import Node
from localagent.scoring.scorer import MIN_STOCKS_FOR_RESIDUAL, Scorer, mean_of
from localagent.scoring.sections import partial_correlation


def _conditional(statistic: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
    return lambda x, c, d: pl.when((x + c).rolling_max(d).is_not_null()).then(
        statistic(pl.when(c != 0).then(x), d, min_samples=1)
    )


MORE_TIME: Table = {
    "ts_median": lambda x, d: x.rolling_median(d),
    "ts_zscore": lambda x, d: (x - x.rolling_mean(d)) / x.rolling_std(d),
    "ts_cov": lambda x, y, d: pl.rolling_cov(x, y, window_size=d),
    "ts_beta": lambda y, x, d: pl.rolling_cov(x, y, window_size=d) / x.rolling_var(d),
    "ema": lambda x, d: x.ewm_mean(span=d, adjust=False, min_samples=d, ignore_nulls=True),
    "ts_mean_if": _conditional(pl.Expr.rolling_mean),
    "ts_std_if": _conditional(pl.Expr.rolling_std),
}


class PlainPolars:
    def __init__(self, scorer: Scorer) -> None:
        layout, panel = scorer.engine.layout, scorer.engine.panel
        matrices = {"label": scorer.forward_returns, **scorer.styles}
        self._variables = ["factor", *matrices]
        self._frame = panel.frame.with_columns(
            pl.col(panel.text_columns).cast(pl.Categorical),
            symbol=pl.Series(layout.symbol_index).set_sorted(),  # Integer keys group faster than strings.
            **{n: pl.Series(m[layout.date_index, layout.symbol_index], nan_to_null=True) for n, m in matrices.items()},
        )

    def score(self, node: Node) -> float | None:
        """Raises UnsupportedError for an operator that polars has no direct form of."""
        names = self._variables
        pairs = list(combinations_with_replacement(range(len(names)), 2))
        daily = (
            self._values(node)
            .drop_nulls()
            .with_columns(pl.col(names).rank().over("date"))
            .group_by("date")
            .agg(pl.len(), *(pl.cov(names[i], names[j]).alias(f"{i} {j}") for i, j in pairs))
            .filter(pl.col("len") >= MIN_STOCKS_FOR_RESIDUAL)
            .collect(engine="in-memory")
        )
        moments = np.empty((daily.height, len(names), len(names)))
        for i, j in pairs:
            moments[:, i, j] = moments[:, j, i] = daily[f"{i} {j}"].to_numpy()
        return mean_of(partial_correlation(moments))

    def _values(self, node: Node) -> pl.LazyFrame:
        staged = Stages()

        def per_stock(compute: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
            return lambda *arguments: staged(_finite(staged.per_stock(compute)(*arguments)))

        table: Table = {
            **ELEMENT,
            **{name: per_stock(compute) for name, compute in {**TIME, **MORE_TIME}.items()},
            "/": lambda x, y: _finite(staged(x / y)),
            "abs": pl.Expr.abs,
            "sqrt": lambda x: _finite(staged(x.sqrt())),
            "log": lambda x: _finite(staged(x.log())),
            "rank": lambda x: staged((x.rank() / x.count()).over("date")),
            "demean": lambda x: staged(x - x.mean().over("date")),
            "neutralize": lambda x, group: staged(x - x.mean().over("date", group)),
        }
        factor = _finite(staged(translate(node, pl.col, table)))
        frame = staged.on(self._frame)
        return frame.with_columns(factor=factor).select("date", *self._variables)


def _finite(x: pl.Expr) -> pl.Expr:
    return pl.when(x.is_finite()).then(x)
