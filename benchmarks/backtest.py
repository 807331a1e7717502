"""Check the top-N backtest against bt, which is given the same holdings and the panel's adjusted closes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

from localagent.runs.job import Setup
from localagent.runs.market import Market
from localagent.scoring.analysis import AnalysisOptions
from localagent.scoring.portfolios import run_portfolios

PEER = Path(__file__).parent / "trading_peers/backtest_with_bt.py"
OPTIONS = AnalysisOptions(top=30, keep=60, cost_bps=10, sell_tax_bps=10)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--formula", default="-ts_corr(close, volume, 10)", show_default=True)
@click.option("--peer-python", default=sys.executable, help="A Python that has bt.")
def main(data: Path, formula: str, peer_python: str) -> None:
    market = Market(Setup(data=(data,)))
    factor = market.scorer.on_scored_bars(market.engine.array(market.parse(formula)))
    portfolios, panel = run_portfolios(market.scorer, factor, OPTIONS), market.panel
    assert portfolios and portfolios.top
    top, closes = portfolios.top, panel.frame.select("date", "symbol", panel.adjusted("close"))
    sides = {"Before costs": (top.gross, 0.0, 0.0), "After costs": (top.net, OPTIONS.cost_bps, OPTIONS.sell_tax_bps)}

    print(f"{top.rebalances} rebalances, {top.start} to {top.end}\n")
    print("| | Our total return | bt's | Largest gap in value, as a share |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        prices, weights = Path(folder, "prices.csv"), Path(folder, "weights.csv")
        (closes if panel.suspect is None else closes.remove(panel.suspect)).write_csv(prices)
        top.holdings.write_csv(weights)
        for name, (ours, *costs) in sides.items():
            command = [peer_python, PEER, prices, weights, *map(str, costs)]
            values = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            theirs = np.array([values[str(day)] for day in top.daily["date"]])
            # bt books a rebalance's costs on its own day, and we on the next.
            between = ~top.daily["date"].is_in(top.holdings["date"].implode()).to_numpy()
            gap = np.abs(np.array(ours.curve[1:]) / theirs - 1)[between].max()
            print(f"| {name} | {ours.total_return:.4%} | {theirs[-1] - 1:.4%} | {gap:.1e} |")


if __name__ == "__main__":
    main()
