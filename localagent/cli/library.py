"""`localagent library`."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import DashesAreText, console, json_option, print_json, printable, say
from localagent.cli.compare import show_comparison
from localagent.cli.flags import DATE, PATH, library_option, runs_option
from localagent.cli.notation import formula_text, notation_options
from localagent.cli.reading import read_options
from localagent.cli.search import figure, show_periods, show_verdict

if TYPE_CHECKING:
    from localagent.library.store import Library
    from localagent.search.options import Objective

LONGEST_SHOWN = 300


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command receives `library`, and `given`: the settings that the user chose, and no defaults."""

    @library_option
    @click.option("--data", type=PATH, multiple=True, help="[default: the data that the factor was scored on]")
    @read_options
    @click.option("--universe", metavar="FORMULA", help="Use only the bars on which this holds.")
    @click.option("--horizon", type=int, metavar="H", help="Days for which a forward return is held.")
    @click.option("--delay", type=int, metavar="D", help="Days from the signal to the entry.")
    @wraps(command)
    def with_given(library: Path, reading: Any, **flags: Any) -> None:
        from localagent.library.store import Library

        given = {name: flags.pop(name) for name in ("data", "universe", "horizon", "delay")}
        given["reading"] = None if reading == type(reading)() else reading
        given = {name: value for name, value in given.items() if value not in (None, ())}
        command(library=Library(library), given=given, **flags)

    return with_given


@click.group("library")
def command() -> None:
    """Keep, compare and blend factors."""


@command.command(cls=DashesAreText)
@click.argument("source", metavar="RUN_OR_FORMULA")
@click.option("--name", help="A name by which formulas, requests and commands can use it.")
@click.option("--members", is_flag=True, help="Keep each factor of a search's set, as NAME_1, NAME_2 and so on.")
@notation_options
@runs_option
@data_options
@json_option
def add(source: str, library: "Library", given: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Keep a formula, or the factor of a run: its folder, or `last`. Flags a near-duplicate of either sign."""
    from localagent.runs.library import add

    kept = add(library, formula_text(source), given, **options)
    if as_json:
        return print_json(kept.to_dict())
    for factor in kept.factors:
        say(console(), f"Kept as {factor.label}:", _shortened(factor.expression), "bold green")
    return _warn(kept.warnings)


@command.command("list")
@data_options
@json_option
def list_factors(library: "Library", given: dict[str, Any], as_json: bool) -> None:
    """Show the kept factors, and compare them on one set of data: by default, the newest factor's."""
    from localagent.runs.library import listing

    found, terminal = listing(library, given), console()
    if as_json:
        return print_json(found.to_dict())
    if not found.factors:
        say(terminal, "Empty:", f"{library.path} has no factors. Keep one with `localagent library add`.")
    origin = None
    for factor in found.factors:
        say(terminal, f"{factor.id}. {factor.name or ''}".strip(), _shortened(factor.expression), "bold green")
        holdout = factor.search and f"{factor.search.verdict}, {figure(factor.search.holdout_score)}"
        facts = {"Request": factor.request, "Holdout": holdout, "Run": factor.run}
        same_run, origin = factor.run == origin, factor.run
        for label, fact in facts.items():
            if fact and not (same_run and factor.fitted_on):  # A set's members share these.
                say(terminal, f"   {label}:", fact, "dim")
    if found.comparison:
        terminal.print()
        show_comparison(terminal, found.comparison)
        say(terminal, "Data:", found.provenance)
    return _warn(found.warnings)


@command.command()
@click.argument("factors", nargs=-1, required=True)
@library_option
@json_option
def remove(factors: tuple[str, ...], library: Path, as_json: bool) -> None:
    """Remove FACTORS, given by number or name."""
    from localagent.library.store import Library

    removed = Library(library).remove(factors)
    if as_json:
        print_json({"removed": [factor.described() for factor in removed]})
    else:
        for factor in removed:
            say(console(), f"Removed {factor.label}:", factor.expression)


@command.command()
@click.argument("factors", nargs=-1)
@data_options
@json_option
def correlations(factors: tuple[str, ...], library: "Library", given: dict[str, Any], as_json: bool) -> None:
    """Show the mean daily rank correlations of FACTORS, or of all."""
    from rich.table import Column, Table

    from localagent.runs.library import correlations

    found, terminal = correlations(library, factors, given), console()
    if as_json:
        return print_json(found)
    labels = [printable(label) for label in found["factors"]]
    widest = max((len(label) for label in labels), default=0)
    across = max((terminal.width - widest) // (max(widest, len("+1.00")) + 2), 1)
    for start in range(0, len(labels), across):
        shown = slice(start, start + across)
        table = Table("", *(Column(label, justify="right") for label in labels[shown]), box=None, pad_edge=False)
        for label, row in zip(labels, found["correlations"], strict=True):
            table.add_row(label, *(figure(value, "+.2f") for value in row[shown]))
        terminal.print(table, "")
    return _warn(found["warnings"])


@command.command()
@click.argument("factors", nargs=-1)
@click.option("--name", help="Keep the blend under this name.")
@click.option("--objective", type=click.Choice(["residual_rank_ic", "rank_ic", "ic"]), default="residual_rank_ic")
@click.option(
    "--holdout-start",
    type=DATE,
    metavar="DATE",
    help="Fit only before this. [default: the factors' earliest holdout, else the last quarter of the dates]",
)
@data_options
@json_option
def blend(
    factors: tuple[str, ...],
    name: str | None,
    objective: "Objective",
    holdout_start: datetime | None,
    library: "Library",
    given: dict[str, Any],
    as_json: bool,
) -> None:
    """Blend FACTORS, or all, into one expression, with weights fitted before the holdout."""
    from localagent.runs.library import blend

    blended = blend(library, factors, given, objective, holdout_start.date() if holdout_start else None, name)
    if as_json:
        return print_json(blended.to_dict())
    terminal, split, holdout = console(), blended.split, blended.holdout
    say(terminal, f"Blend, kept as {name}:" if name else "Blend:", blended.expression, "bold green")
    say(terminal, "Weights:", ", ".join(f"{label} {weight:+.2f}" for label, weight in blended.weights.items()))
    terminal.print()
    periods = {
        f"Fitted to {split.search_end}": blended.metrics,
        f"Held out from {split.holdout_start}": holdout.metrics,
    }
    show_periods(terminal, periods)
    show_verdict(terminal, holdout.verdict, holdout.reason)
    say(terminal, "Data:", blended.provenance)
    return _warn(blended.warnings)


def _shortened(expression: str) -> str:
    return expression if len(expression) <= LONGEST_SHOWN else f"{expression[:LONGEST_SHOWN]} ... (whole in --json)"


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say(console(), "Warning:", warning, "yellow")
