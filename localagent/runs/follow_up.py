"""A job that goes on from an earlier run."""

from pathlib import Path

from localagent.errors import InputError
from localagent.runs.job import MAX_REQUEST, Job, Setup, data_or_default
from localagent.runs.record import Manifest, load_run, run_folder


def following(template: Job, run: str | Path | None, runs: Path, in_memory: bool = False) -> Job:
    """The template, set to edit the factor of `run`. It takes that run's data and settings, unless it has its own.

    `in_memory` says that the template's data is read already.
    """
    if run is None:
        return template
    if template.search:
        raise InputError("--from edits a factor, and cannot be given with --search")
    folder = run_folder(run, runs)
    manifest, _ = load_run(folder)
    if manifest.expression is None:
        raise InputError(f"the run in {folder} has no factor to follow: its status is {manifest.status}")
    setup = _inherited(template.setup, manifest, in_memory)
    return going_on(template.model_copy(update={"setup": setup}), manifest.job, manifest.expression)


def going_on(template: Job, job: Job, expression: str) -> Job:
    """The requests so far go with it, as they name the indicators that `expression` spells out."""
    asked = "\n".join(filter(None, (job.earlier_request, job.request)))[-4 * MAX_REQUEST :]
    return template.model_copy(update={"earlier": expression, "earlier_request": asked})


def _inherited(given: Setup, earlier: Manifest, in_memory: bool) -> Setup:
    defaults, recorded = Setup(data=data_or_default(None)), earlier.job.setup
    has_data = in_memory or given.data != defaults.data
    if has_data and given.anchored().data != recorded.data:
        return given
    if not (has_data or (recorded.on_disk and (recorded.data or earlier.simulated))):
        raise InputError("the earlier run's data was in memory: give the data again")
    if in_memory or not recorded.on_disk:
        recorded = recorded.model_copy(update={"reading": given.reading})
    chosen = {name: value for name, value in given if value != getattr(defaults, name)}
    return recorded.model_copy(update=chosen | {"library": given.library, "defined": given.defined})
