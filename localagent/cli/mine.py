"""`localagent mine`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, Exit, console, json_option, print_json
from localagent.cli.flags import PATH, job_options, output_option, runs_option
from localagent.cli.model import download_progress
from localagent.cli.show import counter, say, show_result, step_printer

if TYPE_CHECKING:
    from localagent.runs.job import Job


@click.command("mine", cls=DashesAreText)
@click.argument("request")
@click.option("--model", type=PATH, help="An instruction-tuned GGUF. [default: ours, set up on first use]")
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same run.")
@output_option
@runs_option
@click.option("--report/--no-report", default=True, help="Write report.html in the run's folder.")
@job_options
@json_option
def command(
    request: str, model: Path | None, seed: int, output: Path, runs: Path, report: bool, template: "Job", as_json: bool
) -> Exit:
    """Build the factor that REQUEST describes, in English or Chinese."""
    from localagent.runs.market import Market
    from localagent.runs.mine import Interrupted, Run
    from localagent.runs.models import load_model
    from localagent.runs.output import check_destination
    from localagent.runs.record import new_folder

    job = template.asking(request, seed, model)
    check_destination(output, job.setup)
    market = Market(job.setup)
    with download_progress() as progress:
        loaded = load_model(job.model, progress)
    terminal = console(stderr=True)
    try:
        with counter(terminal, "Formulas scored") as on_trial:
            run = Run(job, market, loaded, new_folder(runs), output, report, step_printer(terminal), on_trial)
            result = run.execute()
    except Interrupted as interruption:
        result = interruption.result
    if as_json:
        print_json(result.to_dict())
    elif result.status == "finished":
        show_result(result, result.search)
        say(console(), "Run:", result.run)
    if result.status == "finished":
        return Exit.DONE
    say(terminal, f"No factor ({result.status}):", f"{result.reason}. The run is in {result.run}", "bold red")
    return Exit.INTERRUPTED if result.status == "interrupted" else Exit.NO_FACTOR
