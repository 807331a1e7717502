"""Time the analysis of one factor against alphalens-reloaded, and the report that follows it.

python scripts/benchmark_analysis.py us.parquet
"""

import argparse
import contextlib
import io
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable

import alphalens
import pandas as pd

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.load import load_panel
from localagent.scoring.analysis import HORIZONS, Analysis, AnalysisOptions, analyse
from localagent.scoring.scorer import Scorer

REPORT = """
import pathlib, pickle, sys, tempfile, time
analysis = pickle.load(sys.stdin.buffer)
with tempfile.TemporaryDirectory() as folder:
    start = time.perf_counter()
    from localagent.runs.report.page import write_report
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


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    clock, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - processor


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

    def ours() -> Analysis:
        """From the bare panel: the factor, the returns and the styles are all computed anew."""
        return analyse(Scorer(Engine(panel), delay=0), node, AnalysisOptions(rebalance="daily"))

    contenders: dict[str, Callable[[], object]] = {
        "localagent, the whole analysis": ours,
        "alphalens, IC and quantiles at one horizon": lambda: with_alphalens(factor, prices, (5,), False),
        "alphalens, five horizons and a portfolio": lambda: with_alphalens(factor, prices, HORIZONS, True),
    }
    rounds = [[seconds(work) for work in contenders.values()] for _ in range(arguments.rounds)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, (clock, processor) in zip(contenders, best, strict=True):
        ratios = f"{clock / best[0][0]:.1f}x the time, {processor / best[0][1]:.1f}x the CPU"
        print(f"{name:44}{clock:7.2f} s   {ratios}")

    report = subprocess.run([sys.executable, "-c", REPORT], input=pickle.dumps(ours()), capture_output=True, check=True)
    print(f"{'the report, with its imports':44}{float(report.stdout):7.2f} s")


if __name__ == "__main__":
    main()
