"""How well and how fast the search does on a real panel.

    python scripts/benchmark_search.py quality PANEL RESULTS.jsonl --trials 300 --model MODEL.gguf
    python scripts/benchmark_search.py speed PANEL

`quality` appends each finished cell to RESULTS and skips those already there, so each holdout is scored once.
"""

import json
import math
import resource
from contextlib import suppress
from datetime import date
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import click
import numpy as np
from formula_peers.contender import UnsupportedError
from search_peers.baselines import best_of, catalogue_formulas, random_formulas
from search_peers.plain_polars import PlainPolars

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.llm.options import ModelOptions
from localagent.mining.search.ledger import Ledger
from localagent.mining.search.options import MAX_TRIALS, SearchOptions
from localagent.mining.search.study import Study
from localagent.mining.search.yardstick import Yardstick
from localagent.panel.load import load_panel
from localagent.panel.panel import Panel
from localagent.runs.author import Author, load_author
from localagent.runs.job import Job, Setup
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.scoring.scorer import Scorer, mean_of
from localagent.scoring.significance import newey_west

IDEAS = ("price-volume divergence", "short-term reversal", "volatility", "abnormal volume", "overnight gap")
SEARCHES, BASELINES = ("with model", "without model"), ("catalogue", "random")
RANDOM_DRAWS = ("0", "1")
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


def pick(arm: str, case: str, panel: Panel, options: SearchOptions, author: Author | None) -> Cell:
    """One factor, chosen on the search period. `case` is an idea, or the seed of a random draw."""
    if arm == "with model" and author:
        with TemporaryDirectory() as folder:
            result = Run(Job(request=case, search=options), Market(Setup(), panel), author, Path(folder)).execute()
        proposals = [step.action_input["formula"] for step in result.steps if step.action == "propose"]
        return {"expression": result.expression, "proposals": proposals}
    study, scope = Study(panel, options, idea=case), Scope.of(panel)
    if arm == "without model":
        study.refine()
        return {"expression": study.best and to_text(study.best)}
    formulas = random_formulas(scope, int(case)) if arm == "random" else catalogue_formulas(scope)
    ledger = Ledger(Yardstick(study.scorer, options.objective), options.trials if arm == "random" else MAX_TRIALS)
    return {"expression": to_text(best_of(formulas, ledger))}


def held_out(expression: str | None, panel: Panel, start: date) -> list[float]:
    """The daily scores. A run that ended without a factor scores zero."""
    scorer = Scorer(Engine(panel, start=start), HORIZON)
    daily = np.zeros(scorer.engine.layout.shape[0])
    if expression:
        daily = scorer.daily(scorer.engine.values(parse(expression, Scope.of(panel))), "residual_rank_ic")
    return list(daily[-panel.frame["date"].filter(scorer.engine.included).n_unique() :])


@main.command()
@click.argument("data", type=FILE)
@click.argument("results", type=click.Path(path_type=Path))
@click.option("--trials", default=2000)
@click.option("--model", type=FILE, help="Without it, the arm with the model's proposals is left out.")
@click.option("--splits", default=SPLITS, help="Run only the first so many. Tune on 2, and run all 3 once.")
def quality(data: Path, results: Path, trials: int, model: Path | None, splits: int) -> None:
    """Holdout residual_rank_ic of the search and of two baselines."""
    results.touch()
    cells = [cell for line in results.read_text().splitlines() if (cell := json.loads(line))["trials"] == trials]
    author = load_author(ModelOptions(path=model)) if model else None
    cases = [("catalogue", ""), *product(["random"], RANDOM_DRAWS), *product(SEARCHES[author is None :], IDEAS)]
    for (split, (panel, start)), (arm, case) in product(enumerate(walk_forward(load_panel(data))[:splits]), cases):
        cell: Cell = {"split": split, "arm": arm, "case": case, "trials": trials}
        if not any(cell.items() <= done.items() for done in cells):
            cell |= pick(arm, case, panel, SearchOptions(trials=trials, holdout_start=start), author)
            cells.append(cell | {"start": str(start), "daily": held_out(cell["expression"], panel, start)})
            with results.open("a") as file:
                print(json.dumps(cells[-1]), file=file)
            click.echo(f"{split} {arm} {case}: {cell['expression']}", err=True)
    tabulate([cell for cell in cells if cell["split"] < splits])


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

    arms = {arm: series(arm) for arm in (*SEARCHES, *BASELINES) if any(cell["arm"] == arm for cell in cells)}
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
@click.option("--trials", default=100, help="For each idea.")
@click.option("--every", default=8, help="Plain polars scores one in so many of the same formulas.")
def speed(data: Path, trials: int, every: int) -> None:
    """Distinct formulas scored a second. Our time is a whole search, its edits and refused formulas included."""
    panel, ours, theirs, gaps = load_panel(data), [], [], []
    for idea in IDEAS:
        study = Study(panel, SearchOptions(trials=trials), idea=idea)
        with patch.object(Yardstick, "daily", autospec=True, side_effect=Yardstick.daily) as daily:
            started = perf_counter()
            study.refine()
            ours.append((perf_counter() - started) / daily.call_count)
        nodes = [call.args[1] for call in daily.call_args_list[every // 2 :: every]]
        daily.reset_mock()
        peer, seconds = PlainPolars(study.scorer), []
        for node in nodes:
            with suppress(UnsupportedError):
                started = perf_counter()
                score = peer.score(node) or 0.0
                seconds.append(perf_counter() - started)
                gaps.append(
                    abs(score - (mean_of(study.scorer.daily(study.engine.values(node), "residual_rank_ic")) or 0))
                )
        theirs.append(fmean(seconds))
        click.echo(f"{idea}: {1 / ours[-1]:.1f} a second, polars {1 / theirs[-1]:.1f} ({len(seconds)} of {len(nodes)})")
    click.echo(
        f"All: {1 / fmean(ours):.1f} a second, polars {1 / fmean(theirs):.1f}: {fmean(theirs) / fmean(ours):.1f}×"
    )
    click.echo(f"Scores differ by a median of {np.median(gaps):.0e}, and at most {max(gaps):.0e}")
    click.echo(f"Peak memory, polars included: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
