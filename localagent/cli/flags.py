"""Flags that `mine`, `eval` and `batch` share. Each decorator hands its command one options object."""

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

PATH = click.Path(path_type=Path, readable=False)
DATE = click.DateTime(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d"])

output_option = click.option("--output", type=PATH, default="output.csv", help="Where to save it: .csv or .parquet.")
runs_option = click.option("--runs", type=PATH, default="runs", help="The folder of run records.")
library_option = click.option("--library", type=PATH, default="library.db", help="The factor library's file.")
threads_option = click.option("--threads", type=click.IntRange(1, 1024), help="The model's threads. [default: up to 8]")

_SETUP_FLAGS = (
    click.option("--data", type=PATH, help="A file, folder or glob. [default: data.csv, else a simulated market]"),
    read_options,
    click.option("--universe", metavar="FORMULA", help="Rank, score and save only the bars on which this holds."),
    click.option("--start", type=DATE, metavar="DATE", help="The first date to score and save."),
    click.option("--end", type=DATE, metavar="DATE", help="The last date to score and save."),
    click.option("--horizon", default=5, metavar="H", help="Days for which a forward return is held."),
    click.option("--delay", default=1, metavar="D", help="Days from the signal to the entry."),
    analysis_options,
)
_JOB_FLAGS = (
    click.option("--search", is_flag=True, help="Look for a predictive factor along the idea in the request."),
    click.option("--trials", default=2000, metavar="N", help="With --search: how many distinct formulas to score."),
    click.option(
        "--objective",
        type=click.Choice(["residual_rank_ic", "rank_ic", "ic"]),
        default="residual_rank_ic",
        help="With --search: the score to seek.",
    ),
    click.option(
        "--holdout-start",
        type=DATE,
        metavar="DATE",
        help="With --search: the first held-out date. [default: the last quarter of the dates]",
    ),
    click.option("--beyond-library", is_flag=True, help="With --search: seek what the library does not explain."),
    library_option,
    click.option("--max-steps", default=10, metavar="N", help="The most turns the model may take."),
    click.option("--hints/--no-hints", default=True, help="Show the model similar factors, and doubts about its own."),
    click.option("--temperature", default=0.0, help="Above 0, the seed decides what the model writes."),
    threads_option,
    click.option("--context-size", default=4096, metavar="TOKENS", help="The model's context."),
    click.option("--gpu-layers", default=0, metavar="N", help="Layers to put on a GPU; -1 is all."),
)


def setup_options(command: Command) -> Command:
    """The command receives `setup`."""

    @wraps(command)
    def with_setup(**flags: Any) -> Any:
        from localagent.runs.job import Setup, checked, data_or_default

        fields = _taken(flags, *Setup.model_fields)
        return command(setup=checked(Setup, **fields | {"data": data_or_default(fields["data"])}), **flags)

    return _decorated(with_setup, _SETUP_FLAGS)


def job_options(command: Command) -> Command:
    """The command receives `template`: a job that lacks only its request, seed and model file."""

    @wraps(command)
    def with_job(**flags: Any) -> Any:
        from localagent.llm.options import ModelOptions
        from localagent.runs.job import Job, checked

        model = checked(ModelOptions, **_taken(flags, "temperature", "threads", "context_size", "gpu_layers"))
        search = _search(flags)
        template = checked(Job, request="-", model=model, search=search, **_taken(flags, "max_steps", "hints", "setup"))
        return command(template=template, **flags)

    return _decorated(setup_options(with_job), _JOB_FLAGS)


def _search(flags: dict[str, Any]) -> Any:
    from localagent.library.store import Library
    from localagent.runs.job import checked
    from localagent.search.options import SearchOptions

    fields = _taken(flags, "trials", "objective", "holdout_start", "beyond_library", "library")
    if not flags.pop("search"):
        source = click.get_current_context().get_parameter_source
        if given := [name for name in fields if source(name) is click.core.ParameterSource.COMMANDLINE]:
            raise InputError(f"--{given[0].replace('_', '-')} needs --search")
        return None
    library, beyond = fields.pop("library"), fields.pop("beyond_library")
    return checked(SearchOptions, **fields, known=Library(library).expressions() if beyond else ())


def _taken(flags: dict[str, Any], *names: str) -> dict[str, Any]:
    values = {name: flags.pop(name) for name in names}
    return {name: value.date() if isinstance(value, datetime) else value for name, value in values.items()}


def _decorated(command: Command, decorators: tuple[Callable[[Command], Command], ...]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
