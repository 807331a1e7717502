"""`localagent library`."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import DashesAreText, console, json_option, print_json, printable
from localagent.cli.reading import read_options
from localagent.cli.search import figure, show_periods, show_verdict
from localagent.cli.show import say
from localagent.errors import InputError

if TYPE_CHECKING:
    from localagent.library.store import Factor
    from localagent.search.options import Objective

library_option = click.option(
    "--library",
    type=click.Path(path_type=Path, dir_okay=False),
    default="library.db",
    help="The factor library's file.",
)


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command receives `given`: the settings that the user chose, and no defaults."""

    @click.option("--data", type=click.Path(path_type=Path), help="[default: the data the factor was scored on]")
    @read_options
    @click.option("--universe", metavar="FORMULA", help="Use only the bars on which this holds.")
    @click.option("--horizon", type=int, metavar="H", help="Days for which a forward return is held.")
    @click.option("--delay", type=int, metavar="D", help="Days from the signal to the entry.")
    @wraps(command)
    def with_given(reading: Any, **flags: Any) -> None:
        given = {name: flags.pop(name) for name in ("data", "universe", "horizon", "delay")}
        given["reading"] = None if reading == type(reading)() else reading
        command(given={name: value for name, value in given.items() if value is not None}, **flags)

    return with_given


@click.group("library")
def command() -> None:
    """Keep, compare and blend factors."""


@command.command(cls=DashesAreText)
@click.argument("source", metavar="RUN_OR_FORMULA")
@click.option("--name", help="A name to use in place of its number.")
@library_option
@data_options
@json_option
def add(source: str, name: str | None, library: Path, given: dict[str, Any], as_json: bool) -> None:
    """Keep the factor of a run's folder, or a formula. Flags a near-duplicate of either sign."""
    from localagent.library.store import Library
    from localagent.runs import library as runs

    others = Library(library).factors()
    near: dict[str, float] = {}
    if os.path.isdir(source):  # noqa: PTH112 - Path.is_dir raises on a formula too long to be a file name.
        factor = runs.factor_of_run(Path(source), name)
        try:
            near, warnings = runs.near_duplicates(factor, others, runs.market_for(given, factor))
        except InputError as error:
            if given:
                raise
            warnings = [f"It was not checked for near-duplicates: {error}"]
    elif re.search(r"\d{8}-\d{6}-", source):
        raise InputError(f"there is no run folder {source}")
    else:
        market = runs.market_for(given)
        factor = runs.factor_of_formula(source, name, market)
        near, warnings = runs.near_duplicates(factor, others, market)
        warnings += market.panel.warnings
    factor = Library(library).add(factor)
    if as_json:
        print_json({**_described(factor), "near_duplicates": near, "warnings": warnings})
    else:
        say(console(), f"Kept as {factor.label}:", factor.expression, "bold green")
        _warn(warnings)


@command.command("list")
@library_option
@json_option
def list_factors(library: Path, as_json: bool) -> None:
    """Show the kept factors, with their requests, scores and runs."""
    from localagent.library.store import Library

    factors, terminal = Library(library).factors(), console()
    if as_json:
        return print_json({"factors": [_described(factor) for factor in factors]})
    if not factors:
        say(terminal, "Empty:", f"{library} has no factors. Keep one with `localagent library add`.")
    for factor in factors:
        say(terminal, f"{factor.id}. {factor.name or ''}".strip(), factor.expression, "bold green")
        scores = factor.metrics and (
            f"rank IC {figure(factor.metrics.rank_ic)}, residual {figure(factor.metrics.residual_rank_ic)}"
        )
        holdout = factor.search and f"{factor.search.verdict}, {figure(factor.search.holdout_score)}"
        data = factor.setup.get("data") or "the simulated market"
        facts = {"Request": factor.request, "Scores": scores, "Holdout": holdout, "Data": data, "Run": factor.run}
        for label, fact in facts.items():
            if fact:
                say(terminal, f"   {label}:", fact, "dim")
    return None


@command.command()
@click.argument("factors", nargs=-1, required=True)
@library_option
@json_option
def remove(factors: tuple[str, ...], library: Path, as_json: bool) -> None:
    """Remove FACTORS, given by number or name."""
    from localagent.library.store import Library

    removed = Library(library).remove(factors)
    if as_json:
        print_json({"removed": [_described(factor) for factor in removed]})
    else:
        for factor in removed:
            say(console(), f"Removed {factor.label}:", factor.expression)


@command.command()
@click.argument("factors", nargs=-1)
@library_option
@data_options
@json_option
def correlations(factors: tuple[str, ...], library: Path, given: dict[str, Any], as_json: bool) -> None:
    """Show the mean daily rank correlations of FACTORS, or of all."""
    from rich.table import Column, Table

    from localagent.library import tools as library_tools
    from localagent.runs import library as runs

    chosen = _two_or_more(library, factors)
    market = runs.market_for(given, chosen[-1])
    nodes, warnings = runs.computable(chosen, market)
    warnings += market.panel.warnings
    matrix = library_tools.correlations(market.scorer, [*nodes.values()], [*nodes.values()])
    if as_json:
        return print_json({"factors": list(nodes), "correlations": matrix, "warnings": warnings})
    table = Table("", *(Column(printable(label), justify="right") for label in nodes), box=None, pad_edge=False)
    for label, row in zip(nodes, matrix, strict=True):
        table.add_row(printable(label), *(figure(value, "+.2f") for value in row))
    console().print(table)
    return _warn(warnings)


@command.command()
@click.argument("factors", nargs=-1)
@click.option("--objective", type=click.Choice(["residual_rank_ic", "rank_ic", "ic"]), default="residual_rank_ic")
@click.option(
    "--holdout-start",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="Fit only before this. [default: the factors' earliest holdout, else the last quarter of the dates]",
)
@library_option
@data_options
@json_option
def blend(
    factors: tuple[str, ...],
    objective: "Objective",
    holdout_start: datetime | None,
    library: Path,
    given: dict[str, Any],
    as_json: bool,
) -> None:
    """Blend FACTORS, or all, into one expression, with weights fitted before the holdout."""
    from localagent.runs import library as runs

    chosen = _two_or_more(library, factors)
    market = runs.market_for(given, chosen[-1])
    blended = runs.blend(chosen, market, objective, holdout_start.date() if holdout_start else None)
    split, holdout = blended.split, blended.holdout
    if as_json:
        return print_json(
            {
                "expression": blended.expression,
                "weights": blended.weights,
                "simulated": market.panel.simulated,
                "metrics": blended.metrics.model_dump(),
                "holdout": {"start": split.holdout_start, **holdout.metrics.model_dump()},
                "verdict": holdout.verdict,
                "warnings": blended.warnings,
            }
        )
    terminal = console()
    say(terminal, "Blend:", blended.expression, "bold green")
    say(terminal, "Weights:", ", ".join(f"{label} {weight:+.2f}" for label, weight in blended.weights.items()))
    terminal.print()
    periods = {
        f"Fitted to {split.search_end}": blended.metrics,
        f"Held out from {split.holdout_start}": holdout.metrics,
    }
    show_periods(terminal, periods)
    show_verdict(terminal, holdout.verdict, holdout.reason)
    return _warn(blended.warnings)


def _two_or_more(library: Path, labels: tuple[str, ...]) -> list["Factor"]:
    from localagent.library.store import Library

    if len(factors := Library(library).factors(labels)) < 2:
        raise InputError(f"this needs two or more factors from {library}, not {len(factors)}")
    return factors


def _described(factor: "Factor") -> dict[str, Any]:
    return factor.model_dump(mode="json", exclude={"setup"}) | {"data": factor.setup.get("data")}


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say(console(), "Warning:", warning, "yellow")
