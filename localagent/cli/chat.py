"""`localagent chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import Exit, console, json_option, print_json, say
from localagent.cli.flags import job_options, model_option, output_option, runs_option, seed_option
from localagent.cli.mine import from_option, run_report_option
from localagent.errors import InputError

if TYPE_CHECKING:
    from localagent.runs.job import Job
    from localagent.runs.result import MineResult

HELP = (
    "Describe a factor, then correct it. /new starts afresh, /undo goes back, /accept saves a guess, /history, /quit."
)


@click.command("chat")
@from_option
@model_option
@seed_option
@output_option
@runs_option
@run_report_option
@job_options
@json_option
def command(
    earlier: str | None,
    model: Path | None,
    seed: int,
    output: Path,
    runs: Path,
    report: bool,
    template: "Job",
    as_json: bool,
) -> Exit:
    """Build and correct factors at a prompt, with the model and the data kept loaded.

    Each request is a run of its own, which follows up the one before.
    """
    from localagent.cli.conversation import Conversation, load_both
    from localagent.runs.follow_up import following, going_on

    template = following(template, earlier, runs)
    fresh = template.model_copy(update={"earlier": None, "earlier_request": None})
    loading = template.asking("-", seed, model, setup=template.setup)
    conversation = Conversation(*load_both(loading), output, runs, report, as_json)
    terminal, templates, jobs, results = console(stderr=True), [template], list["Job"](), list["MineResult"]()
    say(terminal, "Chat:", HELP)
    for line in _lines():
        try:
            if line == "/new":
                templates.append(fresh)
            elif line == "/undo":
                templates = templates[:-1] or [fresh]
                say(terminal, "Back to:", templates[-1].earlier or "no factor")
            elif line == "/history":
                for job, result in zip(jobs, results, strict=True):
                    say(terminal, job.request, f"-> {result.expression or result.reason} ({result.status})")
            elif line.startswith("/") and not (line == "/accept" and results and results[-1].status == "unsure"):
                say(terminal, "Chat:", HELP)
            else:
                again = line == "/accept"
                job = jobs[-1].model_copy(update={"accept": True}) if again else templates[-1].asking(line, seed, model)
                results.append(result := conversation.answer(job))
                jobs.append(job)
                if result.expression and not again and not job.search:
                    templates.append(going_on(template, job, result.expression))
                if result.status == "unsure":
                    say(terminal, "Nothing was saved:", "say what to change, or /accept.", "bold red")
        except InputError as error:
            say(terminal, "Error:", error, "bold red")
    if as_json:
        print_json({"runs": [result.to_dict() for result in results]})
    return Exit.DONE


def _lines() -> Iterator[str]:
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    with suppress(ImportError):  # Windows' console recalls lines by itself.
        if at_terminal:
            import readline  # noqa: F401
    with suppress(EOFError):
        while (line := input("> " * at_terminal).strip()) not in ("/quit", "/exit", "quit", "exit"):
            if line:
                yield line
