"""`localagent discover`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import DashesAreText, Exit, console, json_option, print_json, say
from localagent.cli.flags import DATE, PATH, model_options, output_option, runs_option, seed_option, setup_options
from localagent.cli.show import counter, download_progress, show_result, step_printer
from localagent.errors import InputError

if TYPE_CHECKING:
    from localagent.llm.options import ModelOptions
    from localagent.runs.job import Setup

BESIDE_RESUME = {"resume", "output", "runs", "report", "as_json"}


@click.command("discover", cls=DashesAreText)
@click.argument("idea", default="")
@click.option("--factors", type=int, metavar="N", help="The most factors in the set. [default: 40]")
@click.option("--trials", type=int, metavar="N", help="How many distinct formulas to score. [default: 12000]")
@click.option("--minutes", type=float, metavar="M", help="Start no trial after this long.")
@click.option("--objective", type=click.Choice(["residual_rank_ic", "rank_ic", "ic"]), default="residual_rank_ic")
@click.option("--holdout-start", type=DATE, metavar="DATE", help="[default: the last quarter of the dates]")
@click.option(
    "--walk-forward", type=int, metavar="K", help="Also search before each of K earlier periods, and score it."
)
@click.option("--beyond-library", is_flag=True, help="Seek what the library does not explain.")
@click.option("--resume", metavar="RUN", help="Go on with an interrupted search: its folder, or `last`.")
@click.option("--model", type=PATH, help="A GGUF to steer the search. [default: ours if there is an IDEA, else none]")
@click.option("--no-model", is_flag=True, help="Start from the catalogue's formulas for the IDEA alone.")
@seed_option
@output_option
@runs_option
@click.option("--report/--no-report", default=True, help="Write report.html in the run's folder.")
@setup_options
@model_options
@json_option
def command(
    idea: str,
    holdout_start: datetime | None,
    resume: str | None,
    model: Path | None,
    no_model: bool,
    seed: int,
    output: Path,
    runs: Path,
    report: bool,
    setup: "Setup",
    running: "ModelOptions",
    as_json: bool,
    **options: Any,
) -> Exit:
    """Mine a set of short factors that work together, along IDEA or over all that the data has."""
    from localagent.runs import discover
    from localagent.runs.job import Job, checked
    from localagent.runs.market import Market
    from localagent.runs.mine import Interrupted, Run
    from localagent.runs.output import check_destination
    from localagent.runs.record import new_folder

    if model and no_model:
        raise InputError("give --model or --no-model, not both")
    folder = None
    if resume:
        _refuse_other_settings()
        folder = discover.unfinished(resume, runs)
        job, market, use_model = discover.resumed(folder)
    else:
        search = discover.discovery_options(setup, holdout_start=holdout_start and holdout_start.date(), **options)
        job = checked(Job, request="-", model=running, search=search, setup=setup).asking(idea, seed, model)
        market, use_model = Market(job.setup), not no_model
    check_destination(output, job.setup)
    with download_progress() as progress:
        steering = discover.model_for(job, use_model=use_model, progress=progress)
    terminal = console(stderr=True)
    on_step = step_printer(terminal) if steering.sha256 else None
    try:
        with counter(terminal, "Formulas scored") as on_trial:
            result = Run(job, market, steering, folder or new_folder(runs), output, report, on_step, on_trial).execute()
    except Interrupted as interruption:
        result = interruption.result
    if as_json:
        print_json(result.to_dict())
    elif result.status == "finished":
        show_result(result, result.search)
        say(console(), "Run:", result.run)
        say(console(), "To keep its factors:", f"localagent library add {result.run} --members --name NAME", "dim")
    if result.status == "finished":
        return Exit.DONE
    if result.status == "interrupted":
        say(terminal, "Interrupted.", f"To go on: localagent discover --resume {result.run}", "bold red")
        return Exit.INTERRUPTED
    say(terminal, f"No factor ({result.status}):", f"{result.reason}. The run is in {result.run}", "bold red")
    return Exit.NO_FACTOR


def _refuse_other_settings() -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        given = context.get_parameter_source(str(parameter.name)) is click.core.ParameterSource.COMMANDLINE
        if given and parameter.name not in BESIDE_RESUME:
            raise InputError(f"--resume takes its settings from the run's record: leave out {parameter.opts[0]}")
