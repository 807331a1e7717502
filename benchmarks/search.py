"""How well and how fast the search does.

    python -m benchmarks.search markets
    python -m benchmarks.search propose PANEL
    python -m benchmarks.search quality PANEL RESULTS.jsonl
    python -m benchmarks.search speed PANEL

`propose` records a model's proposals for `quality`, which appends each finished cell to RESULTS and
skips those already there, so it can be stopped, and each holdout is scored once.
"""

import gc
import json
import math
import resource
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import cycle, product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import click
import numpy as np

from benchmarks.formula_peers.contender import UnsupportedError
from benchmarks.search_peers.baselines import best_of, catalogue_formulas, random_formulas
from benchmarks.search_peers.plain_polars import PlainPolars
from localagent.agent.loop import MISTAKE
from localagent.agent.tools import Mistake
from localagent.assistant.search_tools import MAX_PROPOSALS
from localagent.combine.evaluator import Evaluator
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.llm.options import ModelOptions
from localagent.panel.load import load_panel
from localagent.panel.panel import Panel
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.runs.author import load_author
from localagent.runs.job import Job, Setup
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.scoring.scorer import Scorer, mean_of
from localagent.scoring.significance import newey_west
from localagent.search.options import MAX_TRIALS, SearchOptions
from localagent.search.refinement import BLEND_TRIALS
from localagent.search.study import Study
from localagent.search.trials import Trials

IDEAS = ("price-volume divergence", "short-term reversal", "volatility", "abnormal volume", "overnight gap")
SEARCHES, BASELINES = ("with model", "without model"), ("catalogue", "random")
CASES = {**dict.fromkeys(SEARCHES, IDEAS), "catalogue": ("",), "random": ("0", "1")}
PROPOSALS = Path(__file__).parent / "search_peers/proposals.json"
PLANTED_FOR = {
    "price-volume divergence": "price-volume correlation",
    "overnight gap": "overnight gap",
    "abnormal volume": "volume surge",
}
RECOVERED_SHARE = 0.7
"""Of the planted formula's own holdout score."""
SPLITS, HORIZON = 3, 5
FILE = click.Path(exists=True, path_type=Path)
Cell = dict[str, Any]


@click.group(help=__doc__)
def main() -> None:
    pass


def walk_forward(panel: Panel) -> list[tuple[Panel, date]]:
    """Each split holds out its last quarter, and ends where the next one's holdout starts."""
    splits = []
    for _ in range(SPLITS):
        calendar = panel.frame["date"].unique().sort()
        splits.append((panel, calendar[len(calendar) * 3 // 4]))
        panel = panel.before(splits[-1][1])
    return splits[::-1]


def refined(panel: Panel, options: SearchOptions, idea: str, proposals: Sequence[str] = (), seed: int = 0) -> Study:
    study = Study(panel, options, idea=idea, seed=seed)
    for formula in proposals:
        with suppress(Mistake):
            study.propose(parse(formula, Scope.of(panel)))
    study.refine()
    return study


def recorded(idea: str) -> list[str]:
    formulas: list[str] = json.loads(PROPOSALS.read_text())["proposals"][idea]
    return formulas


@main.command()
@click.option("--trials", default=300)
def markets(trials: int) -> None:
    """Verdicts on simulated markets: 20 of pure noise, and 10 with planted effects."""
    options = SearchOptions(trials=trials)
    noise = [
        refined(simulated_market(seed, effects=0), options, IDEAS[seed % len(IDEAS)], seed=seed).conclude()
        for seed in range(20)
    ]
    click.echo(f"Noise: {sum(outcome.verdict == 'supported' for outcome in noise)} of 20 supported")
    for name in ("score", "luck", "holdout_score"):
        click.echo(f"  mean {name}: {fmean(getattr(outcome, name) for outcome in noise):.4f}")
    recovered = 0
    for seed, (idea, effect) in zip(range(20, 30), cycle(PLANTED_FOR.items())):
        market = simulated_market(seed)
        outcome = refined(market, options, idea, seed=seed).conclude()
        truth = mean_of(np.array(held_out(PLANTED[effect], market, outcome.holdout_start))) or 0
        found = outcome.holdout_score or 0
        recovered += outcome.verdict == "supported" and found >= RECOVERED_SHARE * truth
        click.echo(f"  {idea}: {outcome.verdict}, {found:.4f} against the planted {truth:.4f}: {outcome.expression}")
    click.echo(f"Planted: {recovered} of 10 recovered")


@main.command()
@click.argument("data", type=FILE)
@click.option("--model", type=FILE, help="[default: the default model]")
@click.option("--threads", type=int)
def propose(data: Path, model: Path | None, threads: int | None) -> None:
    """Record what the model proposes for each idea, in a short search on the earliest split."""
    author, panel = load_author(ModelOptions(path=model, threads=threads)), walk_forward(load_panel(data))[0][0]
    proposals = {}
    for idea in IDEAS:
        job = Job(request=idea, search=SearchOptions(trials=MAX_PROPOSALS + 1))
        with TemporaryDirectory() as folder:
            steps = Run(job, Market(Setup(), panel), author, Path(folder)).execute().steps
        scored = (step for step in steps if step.action == "propose" and not step.observation.startswith(MISTAKE))
        proposals[idea] = [step.action_input["formula"] for step in scored]
    PROPOSALS.write_text(json.dumps({"model_sha256": author.sha256, "proposals": proposals}, indent=2) + "\n")


def pick(cell: Cell, panel: Panel, options: SearchOptions) -> Node:
    """One factor, chosen on the search period. The cell's case is an idea, or the seed of a random draw."""
    if cell["arm"] in SEARCHES:
        best = refined(panel, options, cell["case"], cell["proposals"]).best
        assert best is not None
        return best
    evaluator = Evaluator(Study(panel, options).scorer, options.objective)
    if cell["arm"] == "random":
        return best_of(random_formulas(Scope.of(panel), int(cell["case"])), Trials(evaluator, options.trials))
    return best_of(catalogue_formulas(Scope.of(panel)), Trials(evaluator, MAX_TRIALS))


def held_out(expression: str, panel: Panel, start: date) -> list[float]:
    """The daily scores."""
    scorer = Scorer(Engine(panel, start=start), HORIZON)
    daily = scorer.daily(scorer.engine.array(parse(expression, Scope.of(panel))), "residual_rank_ic")
    return list(daily[-panel.frame["date"].filter(scorer.engine.included).n_unique() :])


@main.command()
@click.argument("data", type=FILE)
@click.argument("results", type=click.Path(path_type=Path))
@click.option("--trials", default=2000)
@click.option("--splits", default=SPLITS, help="Run only the first so many. Tune on 2, and run all 3 once.")
@click.option("--arm", "arms", type=click.Choice(list(CASES)), multiple=True, default=list(CASES))
def quality(data: Path, results: Path, trials: int, splits: int, arms: tuple[str, ...]) -> None:
    """Holdout residual_rank_ic of the search and of two baselines."""
    results.touch()
    done, cells = [json.loads(line) for line in results.read_text().splitlines()], []
    for (split, (panel, start)), arm in product(enumerate(walk_forward(load_panel(data))[:splits]), arms):
        for case in CASES[arm]:
            cell: Cell = {"start": str(start), "arm": arm, "case": case, "trials": trials}
            cell["proposals"] = recorded(case) if arm == "with model" else []
            cell = next((other for other in done if cell.items() <= other.items()), cell)
            if "daily" not in cell:
                cell["expression"] = to_text(pick(cell, panel, SearchOptions(trials=trials, holdout_start=start)))
                cell["daily"] = held_out(cell["expression"], panel, start)
                with results.open("a") as file:
                    print(json.dumps(cell), file=file)
            click.echo(f"{split} {arm} {case}: {cell['expression']}", err=True)
            cells.append(cell)
    tabulate(cells)


def tabulate(cells: list[Cell]) -> None:
    """Errors are Newey-West, of each date's mean over the ideas. The splits do not overlap, and count equally."""
    starts = sorted({cell["start"] for cell in cells})

    def series(arm: str, case: str | None = None) -> list[Any]:
        chosen = [cell for cell in cells if cell["arm"] == arm and case in (None, cell["case"])]
        return [np.mean([cell["daily"] for cell in chosen if cell["start"] == start], axis=0) for start in starts]

    def row(label: str, dailies: list[Any]) -> None:
        tests = [newey_west(daily, HORIZON) for daily in dailies]
        figures = [(test.mean, test.standard_error) if test else (0.0, 0.0) for test in tests]
        means, errors = zip(*figures, strict=True)
        figures.append((fmean(means), math.hypot(*errors) / len(errors)))
        click.echo(f"| {label} | {' | '.join(f'{mean:.4f} ± {error:.4f}' for mean, error in figures)} |")

    def ratios(top: list[Any], bottom: list[Any]) -> str:
        over, under = ([mean_of(daily) or 0.0 for daily in dailies] for dailies in (top, bottom))
        return " | ".join(f"{a / b:.2f}×" for a, b in [*zip(over, under, strict=True), (fmean(over), fmean(under))])

    arms = {arm: series(arm) for arm in CASES if any(cell["arm"] == arm for cell in cells)}
    click.echo(f"| Holdout from | {' | '.join(starts)} | Mean |\n{'|---' * (len(starts) + 2)}|")
    for arm, dailies in arms.items():
        row(arm, dailies)
    for arm, other in [*product(SEARCHES, BASELINES), SEARCHES]:
        if arm in arms and other in arms:
            row(f"{arm} − {other}", [a - b for a, b in zip(arms[arm], arms[other], strict=True)])
            click.echo(f"| {arm} ÷ {other} | {ratios(arms[arm], arms[other])} |")
    for arm, idea in product(SEARCHES, IDEAS):
        if arm in arms:
            row(f"{arm}: {idea}", series(arm, idea))


@main.command()
@click.argument("data", type=FILE)
@click.option("--trials", default=200, help="For each idea.")
@click.option("--every", default=18, help="Plain polars scores one in so many of the same formulas.")
def speed(data: Path, trials: int, every: int) -> None:
    """Distinct formulas scored a second. Our time is a whole search: its setup, edits and refused formulas too."""
    panel, ours, theirs, gaps = load_panel(data), [], [], []
    for idea in IDEAS:
        with patch.object(Evaluator, "daily", autospec=True, side_effect=Evaluator.daily) as daily:
            started = perf_counter()
            study = refined(panel, SearchOptions(trials=trials), idea)
            ours.append((perf_counter() - started) / daily.call_count)
        # Without the final blends, which are slow for polars and would be a smaller share of a longer search.
        nodes = [call.args[1] for call in daily.call_args_list[every // 2 : -BLEND_TRIALS : every]]
        daily.reset_mock()
        peer, seconds = PlainPolars(study.scorer), []
        for node in nodes:
            with suppress(UnsupportedError):
                started = perf_counter()
                score = peer.score(node) or 0.0
                seconds.append(perf_counter() - started)
                own = mean_of(study.scorer.daily(study.engine.array(node), "residual_rank_ic")) or 0.0
                gaps.append(abs(score - own))
        theirs.append(fmean(seconds))
        click.echo(f"{idea}: {1 / ours[-1]:.1f} a second, polars {1 / theirs[-1]:.1f} ({len(seconds)} of {len(nodes)})")
        del study, peer
        gc.collect()  # The mock holds a cycle, and with it this search's cache.
    click.echo(
        f"All: {1 / fmean(ours):.1f} a second, polars {1 / fmean(theirs):.1f}: {fmean(theirs) / fmean(ours):.1f}×"
    )
    click.echo(f"Scores differ by a median of {np.median(gaps):.0e}, and at most {max(gaps):.0e}")
    click.echo(f"Peak memory, polars included: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
