"""Qlib's expression engine and `calc_ic`, on its own 32-bit files. It has no operators across stocks."""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import qlib
from qlib.contrib.eva.alpha import calc_ic
from qlib.data import D
from qlib.data.cache import H

from benchmarks.formula_peers.contender import ARITHMETIC, COMPARISONS, Ours, Run, Table, translate
from localagent.formula.tree import Node

TEMPLATES = {
    **{symbol: f"({{}} {symbol} {{}})" for symbol in (*ARITHMETIC, *COMPARISONS)},
    "or": "({} | {})",
    "neg": "(0 - {})",
    "**": "Power({}, {})",
    "where": "If({}, {}, {})",
    "delay": "Ref({}, {})",
    "ts_sum": "Sum({}, {})",
    "ts_mean": "Mean({}, {})",
    "ts_std": "Std({}, {})",
    "ts_max": "Max({}, {})",
    "ts_corr": "Corr({}, {}, {})",
}
OPERATORS: Table = {name: template.format for name, template in TEMPLATES.items()}


class WithQlib:
    def __init__(self, ours: Ours) -> None:
        panel, layout = ours.engine.panel, ours.engine.layout
        self._folder = TemporaryDirectory()
        self._symbols = panel.frame["symbol"].gather(layout.starts).to_list()
        self._label = ours.scorer.forward_returns.T.ravel()
        root = Path(self._folder.name)
        (root / "calendars").mkdir()
        (root / "calendars/day.txt").write_text("\n".join(layout.calendar.cast(pl.String)))
        for symbol, bars in zip(self._symbols, panel.frame.iter_slices(layout.shape[0]), strict=True):
            (folder := root / "features" / symbol.lower()).mkdir(parents=True)
            for name in panel.numeric_columns:
                # A file starts with the place of its first date in the calendar.
                np.append(0, bars[name]).astype("<f4").tofile(folder / f"{name}.day.bin")
        qlib.init(provider_uri=str(root), kernels=pl.thread_pool_size(), logging_level=logging.ERROR)

    def score(self, node: Node) -> Run:
        run, expression = Run(), translate(node, "${}".format, OPERATORS)
        H.clear()
        with run.timing("values"):
            factor = D.features(self._symbols, [expression]).iloc[:, 0]
        with run.timing("ic"), warnings.catch_warnings(action="ignore"):  # of dates on which the factor is flat
            run.rank_ic = calc_ic(factor, pd.Series(self._label, factor.index))[1].mean()
        run.values = factor.to_numpy(dtype=np.float64).reshape(len(self._symbols), -1).T
        return run
