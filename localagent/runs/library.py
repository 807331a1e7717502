"""What the library commands do: a run or a formula becomes a kept factor, and kept factors meet data."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from localagent.combine.evaluator import Evaluator
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, check
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.library.store import Factor
from localagent.library.tools import NEAR_DUPLICATE, correlations, fitted_blend
from localagent.runs.job import Setup, checked, data_or_default
from localagent.runs.market import Market
from localagent.runs.record import load_run
from localagent.scoring.scorer import Metrics, Scorer
from localagent.search.holdout import Holdout
from localagent.search.options import Objective
from localagent.search.split import Split


@dataclass(frozen=True)
class Blended:
    expression: str
    weights: dict[str, float]
    split: Split
    metrics: Metrics
    holdout: Holdout
    warnings: tuple[str, ...]


def market_for(given: dict[str, Any], like: Factor | None = None) -> Market:
    """What the user gave; for the rest, unless that includes other data, the settings `like` was scored with."""
    inherited = like.setup if like and "data" not in given else {"data": data_or_default(None)}
    return Market(checked(Setup, **inherited | given))


def factor_of_run(folder: Path, name: str | None) -> Factor:
    manifest, _ = load_run(folder)
    if manifest.status != "finished" or not manifest.expression:
        raise InputError(f"the run in {folder} has no factor: its status is {manifest.status}")
    return Factor(
        name=name,
        expression=manifest.expression,
        request=manifest.job.request,
        run=str(folder.absolute()),
        metrics=manifest.metrics,
        search=manifest.search,
        setup=manifest.job.setup.model_dump(mode="json"),
    )


def factor_of_formula(formula: str, name: str | None, market: Market) -> Factor:
    node = market.parse(formula)
    return Factor(
        name=name,
        expression=to_text(node),
        metrics=market.scorer.metrics(market.engine.values(node)),
        setup=market.setup.anchored().model_dump(mode="json"),
    )


def computable(factors: Sequence[Factor], market: Market) -> tuple[dict[str, Node], list[str]]:
    """The factors that this data can compute, by label, and a warning for each of the others."""
    nodes, warnings = {}, []
    for factor in factors:
        try:
            nodes[factor.label] = parse(factor.expression, market.scope)
        except FormulaError as error:
            warnings.append(f"Factor {factor.label} cannot be computed here: {error}")
    return nodes, warnings


def near_duplicates(factor: Factor, others: Sequence[Factor], market: Market) -> tuple[dict[str, float], list[str]]:
    nodes, warnings = computable(others, market)
    (row,) = correlations(market.scorer, [parse(factor.expression, market.scope)], list(nodes.values()))
    near = {label: value for label, value in zip(nodes, row, strict=True) if value and abs(value) >= NEAR_DUPLICATE}
    notes = [
        f"It is a near-duplicate of factor {label}: rank correlation {value:+.2f}." for label, value in near.items()
    ]
    return near, [*notes, *warnings]


def blend(factors: Sequence[Factor], market: Market, objective: Objective, holdout_start: date | None) -> Blended:
    """By default, the holdout starts where the earliest of the factors' own holdouts did."""
    nodes, problems = computable(factors, market)
    if problems:
        raise InputError(problems[0])
    setup, searches = market.setup, {factor.label: factor.search for factor in factors if factor.search}
    holdout_start = holdout_start or min((search.holdout_start for search in searches.values()), default=None)
    split = Split.of(market.panel, holdout_start, setup.horizon, setup.delay, setup.start, setup.end)
    scorer = Scorer(Engine(split.searchable(market.panel), market.universe, setup.start), setup.horizon, setup.delay)
    node, weights = fitted_blend(Evaluator(scorer, objective), list(nodes.values()))
    check(node, market.scope)
    warnings = ["If you chose these factors for their scores on the held-out dates, the verdict is too kind."]
    warnings += [
        f"Factor {label} was searched for up to {search.search_end}, which is inside this holdout."
        for label, search in searches.items()
        if search.search_end >= split.holdout_start
    ]
    return Blended(
        expression=to_text(node),
        weights=dict(zip(nodes, weights, strict=True)),
        split=split,
        metrics=scorer.metrics(scorer.engine.values(node)),
        holdout=Holdout.of(node, market.panel, split, market.universe, objective),
        warnings=(*warnings, *market.panel.warnings),
    )
