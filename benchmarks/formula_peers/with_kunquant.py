"""KunQuant in 64-bit floats, on as many threads as polars. Its rank IC comes from our scorer, so it costs the same."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from KunQuant import ops
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, ConstantOp, Input, Output, Rank, Scale
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function

from benchmarks.formula_peers.contender import ARITHMETIC, Ours, Run, Table, translate
from localagent.formula.tree import Node


def _op(x: Any) -> Any:
    return ConstantOp(x) if isinstance(x, int | float) else x


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    # Adding 0 times the sides keeps a missing one missing.
    return lambda x, y: ops.Select(test(_op(x), _op(y)), _op(1), _op(0)) + (x + y) * 0


OPERATORS: Table = {
    **ARITHMETIC,
    "<": _as_number(ops.LessThan),
    "<=": _as_number(ops.LessEqual),
    ">": _as_number(ops.GreaterThan),
    "==": _as_number(ops.Equals),
    "or": _as_number(lambda x, y: x + y > 0),
    "neg": lambda x: 0 - x,
    "**": lambda x, p: ops.Pow(x, _op(p)),
    "log": ops.Log,
    "sign": ops.Sign,
    "signed_power": lambda x, p: ops.Sign(x) * ops.Pow(ops.Abs(x), _op(p)),
    "max": ops.Max,
    "where": lambda c, a, b: ops.Select(c > 0, _op(a), _op(b)) + c * 0,
    "delay": ops.BackRef,
    "delta": lambda x, d: x - ops.BackRef(x, d),
    "pct_change": lambda x, d: x / ops.BackRef(x, d) - 1,
    "ts_sum": ops.WindowedSum,
    "ts_mean": ops.WindowedAvg,
    "ts_std": ops.WindowedStddev,
    "ts_min": ops.WindowedMin,
    "ts_max": ops.WindowedMax,
    "ts_rank": lambda x, d: ops.TsRank(x, d) / d,
    "ts_corr": lambda x, y, d: ops.WindowedCorrelation(x, d, y),
    "ts_argmax": lambda x, d: d - ops.TsArgMax(x, d),
    "ts_product": ops.WindowedProduct,
    "wma": ops.DecayLinear,
    "rank": Rank,
    "scale": Scale,
}


class WithKunQuant:
    def __init__(self, ours: Ours) -> None:
        panel, layout = ours.engine.panel, ours.engine.layout
        self._scorer = ours.scorer
        self._columns = {name: layout.to_matrix(panel.frame[name]) for name in panel.numeric_columns}
        threads = pl.thread_pool_size()
        self._executor = (
            KunRunner.createMultiThreadExecutor(threads) if threads > 1 else KunRunner.createSingleThreadExecutor()
        )

    def score(self, node: Node) -> Run:
        run, inputs = Run(), {}

        @cache
        def column(name: str) -> Any:
            inputs[name] = self._columns.get(name)
            return Input(name)

        with run.timing("compile"):
            with (builder := Builder()):
                Output(translate(node, column, OPERATORS), "factor")
            config = KunCompilerConfig(
                dtype="double", input_layout="TS", output_layout="TS", options={"no_fast_stat": "no_warn"}
            )
            library = cfake.compileit([("formula", Function(builder.ops), config)], "peer", cfake.CppCompilerConfig())
        with run.timing("values"):
            days = len(self._columns["close"])
            run.values = KunRunner.runGraph(self._executor, library.getModule("formula"), inputs, 0, days)["factor"]
        values = np.where(np.isinf(run.values), np.nan, run.values).T.ravel()
        with run.timing("ic"):
            run.rank_ic = self._scorer.rank_ic(values) or np.nan
        return run
