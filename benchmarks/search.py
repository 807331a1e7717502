"""How well and how fast `discover` and `mine --search` do.

    python -m benchmarks.search sets PANEL RESULTS.jsonl
    python -m benchmarks.search ideas PANEL RESULTS.jsonl [--model GGUF]
    python -m benchmarks.search wordings PANEL RESULTS.jsonl --model GGUF
    python -m benchmarks.search markets
    python -m benchmarks.search cost PANEL
    python -m benchmarks.search released PANEL SOURCE

The first three append each finished arm to RESULTS and skip those already there, so they can be stopped, and each
arm meets the holdout once. With --develop they drop the last quarter of the dates first: tune only on that.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import polars as pl

from benchmarks.search_peers.baselines import classics
from localagent.agent.loop import Model
from localagent.combine.evaluator import Evaluator
from localagent.combine.sample import Sample
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.kernels.floats import Floats
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.llm.options import ModelOptions
from localagent.panel.load import load_panel
from localagent.panel.panel import Panel
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.runs.discover import without_model
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.runs.models import load_model
from localagent.scoring.analysis import AnalysisOptions
from localagent.scoring.backtest import Backtest
from localagent.scoring.correlations import Correlator
from localagent.scoring.scorer import Scorer, mean_of
from localagent.scoring.significance import newey_west
from localagent.scoring.top import top_portfolio
from localagent.search.options import SearchOptions
from localagent.search.outcome import SearchOutcome
from localagent.search.study import Study

IDEAS = ("price-volume divergence", "short-term reversal", "volatility", "abnormal volume", "overnight gap")
WORDINGS = (
    "stocks that close near the day's low",
    "lottery-like stocks",
    "stocks that move with the market",
    "buying pressure builds up quietly",
    "sellers are exhausted after a long slide",
)
"""Ideas in words that are no catalogue name."""
RELEASED_SEARCH = """
import pathlib, sys, time
from localagent.mining.search.options import SearchOptions
from localagent.mining.search.study import Study
from localagent.panel.load import load_panel
panel, started = load_panel(pathlib.Path(sys.argv[1])), time.process_time()
study = Study(panel, SearchOptions(), idea="volatility")
study.refine()
print(study.conclude().trials, time.process_time() - started)
"""
EFFECTS = ("price-volume correlation", "overnight gap", "volume surge")
"""The fourth that is planted, reversal, is one of the objective's controls."""
IN_THE_SET = 0.6
TOP, HORIZON = 50, 5
HEADING = "| | Residual rank IC | Rank IC | Top 50 excess | CPU seconds |\n|---|---|---|---|---|"
FILE = click.Path(exists=True, path_type=Path)
Cell = dict[str, Any]


class Table:
    """Each arm's scores on the holdout."""

    def __init__(self, data: Path, results: Path, develop: bool) -> None:
        self.panel, self._results = load_panel(data), results
        if develop:
            calendar = self.panel.frame["date"].unique().sort()
            self.panel = self.panel.before(calendar[len(calendar) * 3 // 4])
        self.study = Study(self.panel, SearchOptions())
        self.evaluator = Evaluator(self.study.scorer, "residual_rank_ic")
        self._start = self.study.split.holdout_start
        self._scorer = Scorer(Engine(self.panel, start=self._start), HORIZON)
        results.touch()
        cells = map(json.loads, results.read_text().splitlines())
        self.cells: dict[str, Cell] = {cell["arm"]: cell for cell in cells if cell["start"] == str(self._start)}

    def run(self, arm: str, make: Callable[[], tuple[Node | Floats, Cell]]) -> None:
        if arm in self.cells:
            return
        started, scorer = time.process_time(), self._scorer
        factor, notes = make()
        cell = {"arm": arm, "start": str(self._start), "seconds": time.process_time() - started, **notes}
        cell["gigabytes"] = peak_gigabytes()
        values = factor if isinstance(factor, np.ndarray) else scorer.engine.array(factor)
        cell["expression"] = None if isinstance(factor, np.ndarray) else to_text(factor)
        backtest = Backtest.plan(scorer.quotes, AnalysisOptions(top=TOP), scorer.delay)
        top = top_portfolio(backtest, scorer.on_scored_bars(values), TOP)
        cell |= {"rank_ic": scorer.rank_ic(values), "excess": top and top.excess.annual_return}
        self.cells[arm] = cell | {"daily": scorer.daily(values, "residual_rank_ic").tolist()}
        with self._results.open("a") as file:
            print(json.dumps(self.cells[arm]), file=file)

    def daily(self, *arms: str) -> Floats:
        return np.asarray(np.mean([self.cells[arm]["daily"] for arm in arms], axis=0))

    def score(self, *arms: str) -> float:
        return mean_of(self.daily(*arms)) or 0.0

    def row(self, label: str, *arms: str) -> None:
        rank_ic, excess, seconds = (fmean(self.cells[a][key] for a in arms) for key in ("rank_ic", "excess", "seconds"))
        click.echo(f"| {label} | {with_error(self.daily(*arms))} | {rank_ic:.4f} | {excess:+.1%} | {seconds:.0f} |")

    def versus(self, label: str, ours: list[str], theirs: list[str]) -> None:
        ratio = self.score(*ours) / self.score(*theirs)
        click.echo(f"{label}: {ratio:.2f}×, paired difference {with_error(self.daily(*ours) - self.daily(*theirs))}")


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def with_error(daily: Floats) -> str:
    test = newey_west(daily, HORIZON)
    return f"{test.mean:.4f} ± {test.standard_error:.4f}" if test else "n/a"


def searched(panel: Panel, idea: str = "", seed: int = 0, **options: Any) -> SearchOutcome:
    study = Study(panel, SearchOptions(**options), idea=idea, seed=seed)
    study.refine()
    return study.conclude()


def found(panel: Panel, idea: str = "", seed: int = 0, **options: Any) -> tuple[Node, Cell]:
    outcome = searched(panel, idea, seed, **options)
    notes = {"trials": outcome.trials, "factors": len(outcome.factors), "alone": outcome.runners_up[0].expression}
    return parse(outcome.expression, Scope.of(panel)), notes


def steered(panel: Panel, idea: str, model: Model, **options: Any) -> tuple[Node | Floats, Cell]:
    """Through the agent's loop. A search that ends with no factor has no values."""
    job = Job(request=idea, search=SearchOptions(**options))
    with TemporaryDirectory() as folder:
        result = Run(job, Market(job.setup, panel), model, Path(folder)).execute()
    notes = {"steps": [[step.action, step.action_input, step.observation] for step in result.steps]}
    return parse(result.expression, Scope.of(panel)) if result.expression else np.full(
        panel.frame.height, np.nan
    ), notes


@click.group(help=__doc__)
def main() -> None:
    pass


def tabulating(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--develop", is_flag=True)(command)
    return click.argument("data", type=FILE)(click.argument("results", type=click.Path(path_type=Path))(command))


@main.command()
@tabulating
@click.option("--seeds", default=3)
def sets(data: Path, results: Path, develop: bool, seeds: int) -> None:
    """The default `discover` against Alpha158 under ridge and under LightGBM."""
    from benchmarks.search_peers.alpha158 import Alpha158

    table, ours = Table(data, results, develop), [f"discover, seed {seed}" for seed in range(seeds)]
    for seed, arm in enumerate(ours):
        table.run(arm, partial(found, table.panel, seed=seed, discover=True))
    peer = Alpha158(table.study, Sample(table.evaluator), pl.thread_pool_size())
    peers = {"Alpha158, ridge": peer.ridge, "Alpha158, LightGBM": peer.lightgbm}
    for arm, make in peers.items():
        table.run(arm, make)
    click.echo(HEADING)
    for arm in (*ours, *peers):
        table.row(arm, arm)
    if ours:
        table.row("discover, mean", *ours)
        for arm in peers:
            table.versus(f"Against {arm}", ours, [arm])


@main.command()
@tabulating
@click.option("--model", type=FILE, help="Also search with this model's proposals.")
def ideas(data: Path, results: Path, develop: bool, model: Path | None) -> None:
    """`mine --search` at its default trials and a fifth of them, against the classic factors."""
    table, usual = Table(data, results, develop), SearchOptions()
    picks = cache(lambda: classics(table.evaluator, usual.factors))
    table.run("best classic", lambda: (picks()[0], {}))
    table.run("blend of classics", lambda: (picks()[1], {}))
    arms = {kind: [f"{idea}, {kind}" for idea in IDEAS] for kind in ("default", "a fifth", "best formula alone")}
    for idea, whole, fifth, alone in zip(IDEAS, *arms.values(), strict=True):
        table.run(whole, partial(found, table.panel, idea))
        table.run(fifth, partial(found, table.panel, idea, trials=usual.trials // 5))
        single = parse(table.cells[whole]["alone"], Scope.of(table.panel))
        table.run(alone, partial(lambda node: (node, {}), single))
    if model:
        proposer, arms["with the model"] = load_model(ModelOptions(path=model, threads=1)), []
        for idea in IDEAS:
            arms["with the model"].append(arm := f"{idea}, with the model")
            table.run(arm, partial(steered, table.panel, idea, proposer))
        table.versus("With the model against without", arms["with the model"], arms["default"])
    click.echo(HEADING)
    for arm in ("best classic", "blend of classics", *(arm for each in arms.values() for arm in each)):
        table.row(arm, arm)
    for kind, each in arms.items():
        middle = median(map(table.score, each))
        click.echo(f"Median, {kind}: {middle:.4f}, {middle / table.score('best classic'):.2f}× the best classic")
        table.row(f"Mean, {kind}", *each)
    table.versus("Default against a fifth", arms["default"], arms["a fifth"])
    table.versus("Sets against the blend of classics", arms["default"], ["blend of classics"])
    table.versus("Single formulas against the best classic", arms["best formula alone"], ["best classic"])
    cells = [table.cells[arm] for arm in arms["default"]]
    click.echo(f"Trials a CPU second: {sum(c['trials'] for c in cells) / sum(c['seconds'] for c in cells):.1f}")


@main.command()
@tabulating
@click.option("--model", type=FILE, required=True)
@click.option("--trials", default=400)
def wordings(data: Path, results: Path, develop: bool, model: Path, trials: int) -> None:
    """`mine --search` with a model and with none, on ideas that the catalogue does not name."""
    table = Table(data, results, develop)
    models = {"without": without_model(), "with": load_model(ModelOptions(path=model, threads=1))}
    click.echo("| | Without | With |\n|---|---|---|")
    for idea in WORDINGS:
        for kind, proposer in models.items():
            table.run(f"{idea}, {kind}", partial(steered, table.panel, idea, proposer, trials=trials))
        click.echo(f"| {idea} | {' | '.join(with_error(table.daily(f'{idea}, {kind}')) for kind in models)} |")


@main.command()
@click.option("--trials", default=600)
def markets(trials: int) -> None:
    """`discover` on simulated markets: 20 of pure noise, and 10 with planted effects."""
    whole = 0
    for seed in range(20, 30):
        market = simulated_market(seed)
        outcome, scorer = searched(market, seed=seed, discover=True, trials=trials), Scorer(Engine(market))
        formulas = [*(PLANTED[effect] for effect in EFFECTS), *(member.expression for member in outcome.factors)]
        correlator = Correlator(scorer, len(formulas))
        ranks = [correlator.ranks(scorer.engine.array(parse(formula, Scope.of(market)))) for formula in formulas]
        closest = abs(correlator.matrix(ranks)[: len(EFFECTS), len(EFFECTS) :]).max(axis=1)
        whole += bool(closest.min() >= IN_THE_SET)
        click.echo(f"  {outcome.verdict}, {len(outcome.factors)} members; nearest to each effect: {closest.round(2)}")
    click.echo(f"Planted: all three in the set in {whole} of 10")
    noise = [searched(simulated_market(seed, effects=0), seed=seed, discover=True, trials=trials) for seed in range(20)]
    click.echo(f"Noise: {sum(outcome.verdict == 'supported' for outcome in noise)} of 20 supported")
    for name in ("score", "luck", "validation_score", "holdout_score"):
        click.echo(f"  mean {name}: {fmean(getattr(outcome, name) for outcome in noise):.4f}")


@main.command()
@click.argument("data", type=FILE)
@click.option("--copies", default=1, help="Of each stock, with its prices and volumes jittered.")
def cost(data: Path, copies: int) -> None:
    """The time and the peak memory of the default `discover`. It prints no score."""
    panel, random = load_panel(data), np.random.default_rng(0)

    def jittered(copy: int) -> pl.DataFrame:
        price, size = np.exp(random.normal(0, [[0.002], [0.05]], (2, panel.frame.height)))
        prices, sizes = pl.col("^(open|high|low|close|vwap)$") * price, pl.col("^(volume|amount)$") * size
        return panel.frame.with_columns(prices, sizes, symbol=f"{copy}-" + pl.col("symbol"))

    if copies > 1:
        rows: dict[str, Any] = {name: pl.concat([column] * copies) for name, column in panel.row_fields.items()}
        panel = replace(panel, frame=pl.concat(map(jittered, range(copies)), rechunk=True), **rows)
    started = time.process_time()
    outcome = searched(panel, discover=True)
    seconds = time.process_time() - started
    click.echo(f"{panel.frame.height:,} bars: {seconds:.0f} CPU seconds, {peak_gigabytes():.1f} GB")
    click.echo(f"{outcome.trials:,} trials, {outcome.trials / seconds:.1f} a second")


@main.command()
@click.argument("data", type=FILE)
@click.argument("source", type=FILE)
def released(data: Path, source: Path) -> None:
    """The time of the default search at commit 2940aa4, which is checked out in SOURCE."""
    command = [sys.executable, "-c", RELEASED_SEARCH, str(data.absolute())]
    trials, seconds = map(float, subprocess.check_output(command, cwd=source).split())
    click.echo(f"{trials:,.0f} trials: {seconds:.0f} CPU seconds, {trials / seconds:.1f} a second")


if __name__ == "__main__":
    main()
