"""`localagent mine`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, Exit, console, json_option, print_json, say
from localagent.cli.flags import job_options, model_option, output_option, runs_option, seed_option

if TYPE_CHECKING:
    from localagent.runs.job import Job

from_option = click.option(
    "--from", "earlier", metavar="RUN", help="Correct or extend this run's factor. RUN may be `last`."
)
run_report_option = click.option("--report/--no-report", default=True, help="Write report.html in the run's folder.")


@click.command("mine", cls=DashesAreText)
@click.argument("request")
@from_option
@model_option
@seed_option
@output_option
@runs_option
@run_report_option
@job_options
@json_option
def command(
    request: str,
    earlier: str | None,
    model: Path | None,
    seed: int,
    output: Path,
    runs: Path,
    report: bool,
    template: "Job",
    as_json: bool,
) -> Exit:
    """Build the factor that REQUEST describes, in English or Chinese."""
    from localagent.cli.conversation import Conversation, exit_status, load_both
    from localagent.runs.follow_up import following
    from localagent.runs.output import check_destination

    job = following(template, earlier, runs).asking(request, seed, model)
    check_destination(output, job.setup)
    result = Conversation(*load_both(job), output, runs, report, as_json).answer(job)
    if as_json:
        print_json(result.to_dict())
    if result.status == "unsure":
        ways = f'add --accept, correct it with `localagent mine --from {result.run} "..."`, or give a formula to `eval`'
        say(console(stderr=True), "Nothing was saved:", f"to go on, {ways}.", "bold red")
    return exit_status(result)
