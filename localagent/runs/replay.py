"""Run a recorded run again, and say whether it is identical."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from localagent.agent.scripted import ScriptedModel
from localagent.agent.turn import Step
from localagent.errors import InputError
from localagent.llm.progress import Progress
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.runs.models import load_model
from localagent.runs.record import Manifest, load_run
from localagent.runs.result import STEP_PARTS


@dataclass(frozen=True)
class Difference:
    where: str
    recorded: object
    replayed: object


@dataclass(frozen=True)
class Replay:
    difference: Difference | None
    """The first one."""
    changes: tuple[str, ...]
    """What is not as it was: the model, the data or a version."""
    steps: int

    @property
    def identical(self) -> bool:
        return self.difference is None


def replay(
    folder: Path,
    *,
    use_model: bool = True,
    model: Path | None = None,
    data: Sequence[Path] = (),
    joins: Sequence[str] = (),
    threads: int | None = None,
    progress: Progress | None = None,
) -> Replay:
    """`model`, `data` and `joins` say where the recorded files are now."""
    recorded, steps = load_run(folder)
    job = _relocated(recorded.job, model, data, joins, threads)
    if not job.setup.data and not recorded.simulated:
        raise InputError(f"{folder} was run on a frame in memory: save that frame and pass it as --data")
    if not recorded.complete:
        if not steps:
            raise InputError(f"{folder} ended before its first step, so there is nothing to replay")
        job = job.model_copy(update={"max_steps": len(steps)})
    if job.search and recorded.search and getattr(job.search, "minutes", None):  # The clock ended it, at this trial.
        search = job.search.model_copy(update={"trials": recorded.search.trials, "minutes": None})
        job = job.model_copy(update={"search": search})
    market = Market(job.setup)
    use_model = use_model and recorded.model_sha256 is not None
    writer = load_model(job.model, progress) if use_model else ScriptedModel(steps)
    with tempfile.TemporaryDirectory() as scratch:
        rerun = Path(scratch, "run")
        Run(job, market, writer, rerun).execute()
        replayed, new_steps = load_run(rerun)
    comparisons = [*_steps(steps, new_steps), *(_endings(recorded, replayed) if recorded.complete else ())]
    first = next((each for each in comparisons if each.recorded != each.replayed), None)
    return Replay(first, tuple(_changes(recorded, replayed)), len(steps))


def _relocated(job: Job, model: Path | None, data: Sequence[Path], joins: Sequence[str], threads: int | None) -> Job:
    reading = job.setup.reading.model_copy(update={"joins": tuple(joins) or job.setup.reading.joins})
    setup = job.setup.model_copy(update={"data": tuple(data) or job.setup.data, "reading": reading})
    options = job.model.model_copy(update={"path": model or job.model.path, "threads": threads})
    return job.model_copy(update={"setup": setup, "model": options})


def _steps(recorded: Sequence[Step], replayed: Sequence[Step]) -> Iterator[Difference]:
    for number, (old, new) in enumerate(zip_longest(recorded, replayed), 1):
        for part in STEP_PARTS:
            yield Difference(f"step {number}, {part}", getattr(old, part, None), getattr(new, part, None))


def _endings(recorded: Manifest, replayed: Manifest) -> Iterator[Difference]:
    yield Difference("status", recorded.status, replayed.status)
    yield Difference("expression", recorded.expression, replayed.expression)
    yield Difference("output values (SHA-256)", recorded.values_sha256, replayed.values_sha256)
    for part in ("metrics", "search"):
        if (old := getattr(recorded, part)) and (new := getattr(replayed, part)):
            now = new.model_dump(mode="json")
            # A figure that a later release added is no difference.
            for name, value in old.model_dump(mode="json", exclude_unset=True).items():
                yield Difference(f"{part}, {name}", value, now[name])


def _changes(recorded: Manifest, replayed: Manifest) -> Iterator[str]:
    if replayed.model_sha256 not in (None, recorded.model_sha256):
        yield "the model is not the recorded one"
    if replayed.data_sha256 != recorded.data_sha256:
        yield "the data is not the recorded data"
    for name, old in recorded.versions.items():
        if (new := replayed.versions.get(name, old)) != old:
            yield f"the version of {name} was {old} and is {new}"
