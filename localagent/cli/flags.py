"""Flags that several commands share. A decorator for a group of them hands its command one options object."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from localagent.cli.reading import read_options
from localagent.cli.scores import analysis_options
from localagent.errors import InputError

Command = Callable[..., Any]


class GivenPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # As from an unset variable. It would mean the current folder.
            self.fail("the path is empty", param, ctx)
        return super().convert(value, param, ctx)


PATH = GivenPath(path_type=Path, readable=False)
DATE = click.DateTime(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d"])


def destination_option(flag: str, default: str, help: str) -> Callable[[Command], Command]:
    """A file to write. Left to its default, it replaces nothing that the user would miss: see `check_destination`."""

    def marked(_context: click.Context, parameter: click.Parameter, path: Path) -> Path:
        from localagent.files import DefaultPath

        return path.expanduser() if _given(str(parameter.name)) else DefaultPath(path)

    return click.option(flag, type=PATH, default=default, callback=marked, help=help)


def _report(_context: click.Context, _parameter: click.Parameter, name: str | None) -> Path | None:
    from localagent.files import DefaultPath

    return None if name is None else Path(name).expanduser() if name else DefaultPath("report.html")


output_option = destination_option("--output", "output.csv", "Where to save it: .csv or .parquet.")
report_option = click.option(
    "--report",
    metavar="[FILE.html]",
    callback=_report,
    help="Also write an HTML report, to report.html unless a file is named.",
)
data_option = click.option(
    "--data",
    type=PATH,
    multiple=True,
    help="A file, folder or glob. Repeatable. [default: data.csv, else a simulated market]",
)
model_option = click.option(
    "--model", type=PATH, help="An instruction-tuned GGUF. [default: ours, set up on first use]"
)
seed_option = click.option("--seed", default=0, metavar="N", help="The same seed gives the same run.")
runs_option = click.option("--runs", type=PATH, default="runs", help="The folder of run records.")
library_option = click.option("--library", type=PATH, default="library.db", help="The factor library's file.")
threads_option = click.option("--threads", type=click.IntRange(1, 1024), help="The model's threads. [default: up to 8]")

_SETUP_FLAGS = (
    data_option,
    read_options,
    click.option("--universe", metavar="FORMULA", help="Rank, score and save only the bars on which this holds."),
    click.option("--start", type=DATE, metavar="DATE", help="The first date to score and save."),
    click.option("--end", type=DATE, metavar="DATE", help="The last date to score and save."),
    click.option("--horizon", default=5, metavar="H", help="Days for which a forward return is held."),
    click.option("--delay", default=1, metavar="D", help="Days from the signal to the entry."),
    analysis_options,
    library_option,
)
_SEARCH_FLAGS = (
    click.option("--trials", default=2000, metavar="N", help="In a search: how many distinct formulas to score."),
    click.option(
        "--objective",
        type=click.Choice(["residual_rank_ic", "rank_ic", "ic"]),
        default="residual_rank_ic",
        help="In a search: the score to seek.",
    ),
    click.option(
        "--holdout-start",
        type=DATE,
        metavar="DATE",
        help="In a search: the first held-out date. [default: the last quarter of the dates]",
    ),
    click.option("--beyond-library", is_flag=True, help="In a search: seek what the library does not explain."),
)
_AGENT_FLAGS = (
    click.option("--accept", is_flag=True, help="Save a factor even if the agent is unsure of it."),
    click.option("--max-steps", default=16, metavar="N", help="The most turns the model may take."),
    click.option("--hints/--no-hints", default=True, help="Show the model similar factors, and doubts about its own."),
)
_MODEL_FLAGS = (
    click.option("--temperature", default=0.0, help="Above 0, the seed decides what the model writes."),
    threads_option,
    click.option("--context-size", default=4096, metavar="TOKENS", help="The model's context."),
    click.option("--gpu-layers", default=0, metavar="N", help="Layers to put on a GPU; -1 is all."),
)


def setup_options(command: Command) -> Command:
    """The command receives `setup`, which holds `--library` too."""

    @wraps(command)
    def with_setup(data: tuple[Path, ...], library: Path, **flags: Any) -> Any:
        from localagent.runs.job import Setup, checked, data_or_default, library_fields

        fields = _taken(flags, "reading", "universe", "start", "end", "horizon", "delay", "analysis")
        fields |= library_fields(library if _given("library") else None)
        return command(setup=checked(Setup, data=data_or_default(data), **fields), **flags)

    return _decorated(with_setup, _SETUP_FLAGS)


def model_options(command: Command) -> Command:
    """The command receives `running`: ModelOptions that lack only the model's file."""

    @wraps(command)
    def with_running(**flags: Any) -> Any:
        from localagent.llm.options import ModelOptions
        from localagent.runs.job import checked

        running = checked(ModelOptions, **_taken(flags, "temperature", "threads", "context_size", "gpu_layers"))
        return command(running=running, **flags)

    return _decorated(with_running, _MODEL_FLAGS)


def job_options(command: Command) -> Command:
    """The command receives `template`: a job that lacks only its request, seed and model file."""

    @wraps(command)
    def with_job(running: Any, **flags: Any) -> Any:
        from localagent.runs.job import Job, checked

        search = _search(flags)
        fields = _taken(flags, "accept", "max_steps", "hints", "setup")
        return command(template=checked(Job, request="-", model=running, search=search, **fields), **flags)

    switch = click.option("--search", is_flag=True, help="Look for a predictive factor along the idea in the request.")
    return _decorated(setup_options(model_options(with_job)), (switch, *_SEARCH_FLAGS, *_AGENT_FLAGS))


def _search(flags: dict[str, Any]) -> Any:
    from localagent.runs.job import checked
    from localagent.search.options import SearchOptions

    fields = _taken(flags, "trials", "objective", "holdout_start", "beyond_library")
    search, of_a_set = flags.pop("search"), {name: flags.pop(name, None) for name in ("factors", "minutes")}
    if flags.pop("discover", False):
        from localagent.runs.discover import discovery_options

        fields["trials"] = fields["trials"] if _given("trials") else None
        return discovery_options(flags["setup"], **fields, **of_a_set)
    if given := _given(*of_a_set):
        raise InputError(f"--{given[0]} needs --discover")
    if not search:
        if given := _given(*fields):
            raise InputError(f"--{given[0].replace('_', '-')} needs --search")
        return None
    from localagent.library.store import Library

    known = Library(flags["setup"].library).expressions() if fields.pop("beyond_library") else ()
    return checked(SearchOptions, **fields, known=known)


def _given(*names: str) -> list[str]:
    source = click.get_current_context().get_parameter_source
    return [name for name in names if source(name) is click.core.ParameterSource.COMMANDLINE]


def _taken(flags: dict[str, Any], *names: str) -> dict[str, Any]:
    values = {name: flags.pop(name) for name in names}
    return {name: value.date() if isinstance(value, datetime) else value for name, value in values.items()}


def _decorated(command: Command, decorators: tuple[Callable[[Command], Command], ...]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
