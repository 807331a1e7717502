"""What the library commands do: a run or a formula becomes a kept factor, and kept factors meet data."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from localagent.combine.evaluator import Evaluator
from localagent.combine.pool import blended
from localagent.combine.trees import negated
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.library.store import Factor, Library, Period
from localagent.report.provenance import Provenance
from localagent.runs.job import Setup, checked, data_or_default, library_fields
from localagent.runs.market import Market
from localagent.runs.record import LAST, factor_of, is_run, load_run, run_folder
from localagent.scoring.analysis import scorable_values
from localagent.scoring.comparison import Candidate, Comparison, compare_factors
from localagent.scoring.correlations import Correlator
from localagent.scoring.performance import finite
from localagent.scoring.scorer import Metrics, Scorer
from localagent.search.holdout import Holdout
from localagent.search.options import Objective
from localagent.search.split import Split

NEAR_DUPLICATE = 0.8

Where = Market | dict[str, Any]
"""The data and settings, or only those fields of a Setup that the user gave: the factors' own supply the rest."""


@dataclass(frozen=True)
class Kept:
    factors: tuple[Factor, ...]
    near_duplicates: dict[str, float]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The first factor's keys stand at the top too."""
        described = [factor.described() for factor in self.factors]
        notes = {"near_duplicates": self.near_duplicates, "warnings": list(self.warnings)}
        return {**described[0], "factors": described, **notes}


@dataclass(frozen=True)
class Listing:
    factors: tuple[Factor, ...]
    comparison: Comparison | None
    """Their scores on one market, a row for each; None if there is no data to score them on."""
    provenance: Provenance | None
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        payload: dict[str, Any] = {"factors": [factor.described() for factor in self.factors]}
        if self.comparison and self.provenance:
            payload |= {"comparison": self.comparison.to_dict(), "provenance": self.provenance.model_dump()}
        return payload | ({"warnings": list(self.warnings)} if self.factors else {})


@dataclass(frozen=True)
class Blended:
    expression: str
    weights: dict[str, float]
    split: Split
    metrics: Metrics
    holdout: Holdout
    simulated: bool
    provenance: Provenance
    warnings: tuple[str, ...]
    kept: Factor | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "expression": self.expression,
            "weights": self.weights,
            "name": self.kept and self.kept.name,
            "simulated": self.simulated,
            "provenance": self.provenance.model_dump(),
            "metrics": self.metrics.model_dump(mode="json"),
            "holdout": {"start": str(self.split.holdout_start), **self.holdout.metrics.model_dump(mode="json")},
            "verdict": self.holdout.verdict,
            "warnings": list(self.warnings),
        }


def add(
    library: Library,
    source: str,
    where: Where,
    name: str | None = None,
    *,
    members: bool = False,
    dialect: str = "auto",
    parameters: Mapping[str, float] | None = None,
    line: str | None = None,
    runs: Path = Path("runs"),
) -> Kept:
    """`source` is a formula, a run's folder or `last`. With `members`, each of a search's is kept, as NAME_1 and on."""
    others, market, warnings = library.factors(), None, list[str]()
    if source == LAST or is_run(runs / source) or os.path.isdir(source):  # noqa: PTH112 - Path.is_dir raises on a long formula.
        factors = [_of_run(run_folder(source, runs), name)]
        try:
            market = _market(library, where, factors[0])
        except InputError as error:
            if where:
                raise
            warnings.append(f"It was not checked for near-duplicates: {error}")
    elif re.search(r"\d{8}-\d{6}-", source):
        raise InputError(f"there is no run folder {source}")
    else:
        market = _market(library, where)
        parsed = market.read(source, dialect, parameters, line)
        factors = [_scored(parsed.program.result, name, market)]
        warnings += [*parsed.notes, *market.panel.warnings]
    if members:
        factors = _members(factors[0], others, market)
    near = _near_duplicates(factors, others, market, warnings) if market else {}
    if market and name in market.scope.numeric:
        warnings.append(f"This data has a column {name}, and in a formula the name will mean the column.")
    return Kept(tuple(library.add_all(factors)), near, tuple(warnings))


def listing(library: Library, where: Where) -> Listing:
    """Every factor, scored on the data of the newest unless other data is given."""
    if not (factors := tuple(library.factors())):
        return Listing((), None, None, ())
    try:
        market = _market(library, where, factors[-1])
    except InputError as error:
        if where:
            raise
        return Listing(factors, None, None, (f"The factors were not compared: {error}. Give --data.",))
    candidates = [_candidate(factor, market) for factor in factors]
    comparison = compare_factors(market.scorer, candidates, market.setup.analysis, market.parse)
    return Listing(factors, comparison, market.provenance, market.panel.warnings)


def correlations(library: Library, labels: Sequence[str], where: Where) -> dict[str, Any]:
    """`factors`, their mean daily rank `correlations` as rows, and `warnings`."""
    factors, warnings = _two_or_more(library, labels), list[str]()
    market = _market(library, where, factors[-1])
    nodes = _computable(factors, market, warnings)
    matrix = _correlated(list(nodes.values()), market)
    return {"factors": list(nodes), "correlations": matrix, "warnings": [*warnings, *market.panel.warnings]}


def blend(
    library: Library,
    labels: Sequence[str],
    where: Where,
    objective: Objective = "residual_rank_ic",
    holdout_start: date | None = None,
    name: str | None = None,
) -> Blended:
    """By default, the holdout starts where the earliest of the factors' own did. With a name, the blend is kept."""
    factors, problems = _two_or_more(library, labels), list[str]()
    market = _market(library, where, factors[-1])
    nodes = _computable(factors, market, problems)
    if problems:
        raise InputError(problems[0])
    for node in nodes.values():
        scorable_values(market.scorer, node)  # Refuses a factor that holds the future.
    setup = market.setup
    searches = {factor.label: found for factor in factors if (found := factor.search or factor.fitted_on)}
    holdout_start = holdout_start or min((search.holdout_start for search in searches.values()), default=None)
    split = Split.of(market.panel, holdout_start, setup.horizon, setup.delay, setup.start, setup.end)
    scorer = Scorer(Engine(split.searchable(market.panel), market.universe, setup.start), setup.horizon, setup.delay)
    node, weights = blended(Evaluator(scorer, objective), list(nodes.values()))
    check(node, market.scope)
    warnings = ["If you chose these factors for their scores on the held-out dates, the verdict is too kind."]
    warnings += [
        f"Factor {label} was searched for up to {search.search_end}, which is inside this holdout."
        for label, search in searches.items()
        if search.search_end >= split.holdout_start
    ]
    metrics, holdout = (
        scorer.metrics(scorer.engine.values(node)),
        Holdout.of(node, market.panel, split, market.universe, objective),
    )
    fitted = Period(search_end=split.search_end, holdout_start=split.holdout_start)
    factor = Factor(
        name=name,
        expression=to_text(node),
        metrics=metrics,
        fitted_on=fitted,
        simulated=market.panel.simulated,
        setup=_stored(setup),
    )
    return Blended(
        expression=factor.expression,
        weights=dict(zip(nodes, weights, strict=True)),
        split=split,
        metrics=metrics,
        holdout=holdout,
        simulated=market.panel.simulated,
        provenance=market.provenance,
        warnings=(*warnings, *market.panel.warnings),
        kept=None if name is None else library.add(factor),
    )


def _market(library: Library, where: Where, like: Factor | None = None) -> Market:
    if isinstance(where, Market):
        return where
    inherited = like.setup if like and "data" not in where else {"data": data_or_default(None)}
    named = library_fields(library.path)
    # A stored universe keeps the meaning that its names had.
    named["defined"] = named.get("defined", {}) | inherited.get("defined", {})
    setup = checked(Setup, **inherited | where | named)
    if like and "data" not in where and not (setup.on_disk and (setup.data or like.simulated)):
        raise InputError(f"factor {like.label} was scored on a frame in memory")
    return Market(setup)


def _stored(setup: Setup) -> dict[str, Any]:
    return setup.using().anchored().model_dump(mode="json")


def _of_run(folder: Path, name: str | None) -> Factor:
    expression, (manifest, _) = factor_of(folder), load_run(folder)
    return Factor(
        name=name,
        expression=expression,
        request=manifest.job.request or None,
        run=str(folder.absolute()),
        metrics=manifest.metrics,
        search=manifest.search,
        simulated=manifest.simulated,
        setup=_stored(manifest.job.setup),
    )


def _scored(node: Node, name: str | None, market: Market) -> Factor:
    values = scorable_values(market.scorer, node)
    metrics = market.scorer.summarise(values, *market.scorer.all_daily(values))
    simulated, setup = market.panel.simulated, _stored(market.setup)
    return Factor(name=name, expression=to_text(node), metrics=metrics, simulated=simulated, setup=setup)


def _members(whole: Factor, others: Sequence[Factor], market: Market | None) -> list[Factor]:
    """Each is signed so that higher predicted higher returns. Those that the library has are passed over."""
    if not (whole.search and whole.search.factors):
        raise InputError("--members needs the folder of a `discover` or `mine --search` run")
    period = Period(search_end=whole.search.search_end, holdout_start=whole.search.holdout_start)
    kept, members = {other.expression for other in others}, []
    for number, member in enumerate(whole.search.factors, start=1):
        expression = member.expression if member.weight > 0 else f"-({member.expression})"
        if market and member.weight < 0:
            expression = to_text(negated(parse(member.expression, market.scope)))
        fields = {"name": whole.name and f"{whole.name}_{number}", "expression": expression, "fitted_on": period}
        if expression not in kept:
            members.append(whole.model_copy(update=fields | {"search": None, "metrics": None}))
    if not members:
        raise InputError("the library already has every member of this run")
    return members


def _candidate(factor: Factor, market: Market) -> Candidate:
    try:
        return Candidate(factor.label, parse(factor.expression, Scope.of(market.panel)))
    except FormulaError as error:
        return Candidate(factor.label, error=error.cause)


def _computable(factors: Sequence[Factor], market: Market, warnings: list[str]) -> dict[str, Node]:
    """The factors that this data can compute, by label. Each of the others adds a warning."""
    candidates = [_candidate(factor, market) for factor in factors]
    warnings += [f"Factor {each.name} cannot be computed here: {each.error}" for each in candidates if each.error]
    return {each.name: each.node for each in candidates if each.node is not None}


def _correlated(nodes: Sequence[Node], market: Market) -> list[list[float | None]]:
    correlator = Correlator(market.scorer, len(nodes))
    matrix = correlator.matrix([correlator.ranks(market.engine.array(node)) for node in nodes])
    return [list(map(finite, row)) for row in matrix.tolist()]


def _near_duplicates(new: list[Factor], old: list[Factor], market: Market, warnings: list[str]) -> dict[str, float]:
    kept, near = _computable(old, market, warnings), dict[str, float]()
    nodes = [node for factor in new if (node := _candidate(factor, market).node)] if kept else []
    for factor, row in zip(new, _correlated([*nodes, *kept.values()], market)[: len(nodes)], strict=False):
        for label, value in zip(kept, row[len(nodes) :], strict=True):
            if value and abs(value) >= NEAR_DUPLICATE:
                near[label], subject = value, "It" if len(new) == 1 else factor.name or factor.expression
                warnings.append(f"{subject} is a near-duplicate of factor {label}: rank correlation {value:+.2f}.")
    return near


def _two_or_more(library: Library, labels: Sequence[str]) -> list[Factor]:
    if len(factors := library.factors(labels)) < 2:
        raise InputError(f"this needs two or more factors from {library.path}, not {len(factors)}")
    return factors
