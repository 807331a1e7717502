"""Time the analysis of one factor against alphalens-reloaded, and the report that follows it.

python -m benchmarks.analysis us.parquet
"""

import argparse
import contextlib
import io
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable
from timeit import timeit

import alphalens
import numpy as np
import pandas as pd

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.panel.load import load_panel
from localagent.panel.panel import Panel
from localagent.scoring.analysis import HORIZONS, Analysis, AnalysisOptions, analyse
from localagent.scoring.quantiles import QuantileReturns, assign_quantiles
from localagent.scoring.scorer import Scorer

REPORT = """
import pathlib, pickle, sys, tempfile, time
analysis = pickle.load(sys.stdin.buffer)
with tempfile.TemporaryDirectory() as folder:
    start = time.perf_counter()
    from localagent.report.page import write_report
    write_report(pathlib.Path(folder, "report.html"), expression="x", analysis=analysis)
    print(time.perf_counter() - start)
"""


def with_alphalens(factor: pd.Series, prices: pd.DataFrame, horizons: tuple[int, ...], portfolio: bool) -> None:
    """No plots. The factor and the table of prices are given."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        data = alphalens.utils.get_clean_factor_and_forward_returns(
            factor, prices, periods=horizons, filter_zscore=None
        )
        alphalens.performance.factor_information_coefficient(data)
        alphalens.performance.mean_return_by_quantile(data)
        if portfolio:
            alphalens.performance.factor_returns(data, equal_weight=True)
            for quantile in (1, 5):
                alphalens.performance.quantile_turnover(data["factor_quantile"], quantile)


def ic_and_quantiles(panel: Panel, node: Node) -> None:
    scorer = Scorer(Engine(panel), delay=0)
    values = scorer.engine.array(node)
    scorer.rank_ic(values)
    factor, forward = scorer.on_scored_bars(values), scorer.forward_returns
    quantiles = QuantileReturns(len(factor), 5)
    quantiles.add(slice(None), assign_quantiles(factor, ~np.isnan(factor + forward), 5), forward)
    quantiles.table()


def whole_analysis(panel: Panel, node: Node) -> Analysis:
    return analyse(Scorer(Engine(panel), delay=0), node, AnalysisOptions(rebalance="daily"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--formula", default="-pct_change(close, 5)")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    panel = load_panel(arguments.data)
    node, engine = parse(arguments.formula, Scope.of(panel)), Engine(panel)
    factor = engine.table(engine.values(node)).to_pandas().set_index(["date", "symbol"])["factor"]
    prices = panel.frame.to_pandas().pivot(index="date", columns="symbol", values="close")

    # Ours start from the bare panel each time.
    contests: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "IC and quantiles at one horizon": (
            lambda: ic_and_quantiles(panel, node),
            lambda: with_alphalens(factor, prices, (5,), portfolio=False),
        ),
        "the whole analysis": (
            lambda: whole_analysis(panel, node),
            lambda: with_alphalens(factor, prices, HORIZONS, portfolio=True),
        ),
    }
    for name, contenders in contests.items():
        rounds = [[timeit(work, number=1) for work in contenders] for _ in range(arguments.rounds)]
        ours, theirs = np.min(rounds, axis=0)
        print(f"{name}: {ours:.2f} s, alphalens {theirs:.2f} s, {theirs / ours:.0f}x")

    analysis = pickle.dumps(whole_analysis(panel, node))
    report = subprocess.run([sys.executable, "-c", REPORT], input=analysis, capture_output=True, check=True)
    print(f"the report, with its imports: {float(report.stdout):.2f} s")


if __name__ == "__main__":
    main()
