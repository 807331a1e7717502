"""Pandas on wide tables, dates x stocks. What `rolling` lacks is vectorised in numpy, never left to `apply`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.formula_peers.contender import ARITHMETIC, COMPARISONS, Ours, Run, Table, translate
from localagent.formula.tree import Node


def _windowed(x: pd.DataFrame, d: int, reduce: Callable[[Any], Any]) -> pd.DataFrame:
    result = np.full(x.shape, np.nan)
    result[d - 1 :] = reduce(sliding_window_view(x.to_numpy(), d, axis=0))
    return pd.DataFrame(result, copy=False)


def _as_number(test: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
    return lambda x, y: test(x, y).astype(float).where((x + y).notna())


def _where(c: pd.DataFrame, a: Any, b: Any) -> pd.DataFrame:
    return pd.DataFrame(np.where(c != 0, a, b), dtype=float, copy=False).where(c.notna())


OPERATORS: Table = {
    **ARITHMETIC,
    **{symbol: _as_number(test) for symbol, test in COMPARISONS.items()},
    "or": _as_number(lambda x, y: (x != 0) | (y != 0)),
    "neg": lambda x: -x,
    "**": lambda x, p: x**p,
    "log": np.log,
    "sign": np.sign,
    "signed_power": lambda x, p: np.sign(x) * x.abs() ** p,
    "max": np.maximum,
    "where": _where,
    "delay": lambda x, d: x.shift(d),
    "delta": lambda x, d: x.diff(d),
    "pct_change": lambda x, d: x / x.shift(d) - 1,
    "ts_sum": lambda x, d: x.rolling(d).sum(),
    "ts_mean": lambda x, d: x.rolling(d).mean(),
    "ts_std": lambda x, d: x.rolling(d).std(),
    "ts_min": lambda x, d: x.rolling(d).min(),
    "ts_max": lambda x, d: x.rolling(d).max(),
    "ts_rank": lambda x, d: x.rolling(d).rank() / d,
    "ts_corr": lambda x, y, d: x.rolling(d).corr(y),
    "ts_argmax": lambda x, d: _windowed(x, d, lambda w: w[..., ::-1].argmax(-1)).where(x.shift(d - 1).notna()),
    "ts_product": lambda x, d: _windowed(x, d, lambda w: w.prod(-1)),
    "wma": lambda x, d: _windowed(x, d, lambda w: np.einsum("tsk,k->ts", w, np.arange(1, d + 1) / (d * (d + 1) / 2))),
    "rank": lambda x: x.rank(axis=1, pct=True),
    "scale": lambda x: x.div(x.abs().sum(axis=1), axis=0),
    "neutralize": lambda x, group: x - x.T.groupby(group).transform("mean").T,
}


class WithPandas:
    def __init__(self, ours: Ours) -> None:
        panel, layout = ours.engine.panel, ours.engine.layout
        self._columns: dict[str, Any] = {"industry": panel.frame["industry"].gather(layout.starts).to_numpy()}
        self._columns |= {name: pd.DataFrame(layout.to_matrix(panel.frame[name])) for name in panel.numeric_columns}
        self._label = pd.DataFrame(ours.scorer.forward_returns).rank(axis=1).to_numpy()

    def score(self, node: Node) -> Run:
        run = Run()
        with run.timing("values"):
            factor = translate(node, self._columns.__getitem__, OPERATORS)
        with run.timing("ic"), np.errstate(all="ignore"):
            ranks = factor.rank(axis=1).to_numpy()
            both = ~np.isnan(ranks + self._label)
            x, y, count = np.where(both, ranks, 0), np.where(both, self._label, 0), both.sum(axis=1)
            xy, xx, yy = (np.vecdot(a, b) - a.sum(axis=1) * b.sum(axis=1) / count for a, b in ((x, y), (x, x), (y, y)))
            run.rank_ic = np.nanmean(xy / np.sqrt(xx * yy))
        run.values = factor.to_numpy()
        return run
