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
from localagent.panel.panel import Panel
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.migrations import changed_since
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
    endings: tuple[Difference, ...]
    """Those in the status, expression, values and scores. With none, only the way there differs."""
    changes: tuple[str, ...]
    """What is not as it was: the model, the data or a version."""
    steps: int
    made_by: str
    """The version of localagent that wrote the record."""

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
    benchmark: str | None = None,
    panel: Panel | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Replay:
    """`model`, `data`, `joins` and `benchmark` say where the recorded files are now; `panel` stands in for the data."""
    recorded, steps = load_run(folder)
    job = _relocated(recorded.job, model, data, joins, benchmark, threads)
    if panel is None and not (job.setup.on_disk and (job.setup.data or recorded.simulated)):
        raise InputError(
            f"{folder} was run on a frame in memory: save that frame and pass it as --data, --join or --benchmark"
        )
    if not recorded.complete:
        if not steps:
            raise InputError(f"{folder} ended before its first step, so there is nothing to replay")
        job = job.model_copy(update={"max_steps": len(steps)})
    if job.search and recorded.search and job.search.minutes:  # The clock ended it, at this trial.
        search = job.search.model_copy(update={"trials": recorded.search.trials, "minutes": None})
        job = job.model_copy(update={"search": search})
    market = Market(job.setup, panel)
    use_model = use_model and recorded.model_sha256 is not None
    writer = load_model(job.model, progress) if use_model else ScriptedModel(steps)
    with tempfile.TemporaryDirectory() as scratch:
        rerun = Path(scratch, "run")
        Run(job, market, writer, rerun).execute()
        replayed, new_steps = load_run(rerun)
    on_the_way = [each for each in _steps(steps, new_steps) if each.recorded != each.replayed]
    endings = [each for each in _endings(recorded, replayed) if recorded.complete and each.recorded != each.replayed]
    first, made_by = next(iter(on_the_way + endings), None), recorded.versions.get("localagent", "unknown")
    return Replay(first, tuple(endings), tuple(_changes(recorded, replayed, first is not None)), len(steps), made_by)


def _relocated(
    job: Job, model: Path | None, data: Sequence[Path], joins: Sequence[str], benchmark: str | None, threads: int | None
) -> Job:
    moved = {"joins": tuple(joins), "benchmark": benchmark}
    reading = job.setup.reading.model_copy(update={name: files for name, files in moved.items() if files})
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
                yield Difference(f"{part}, {name}", value, now.get(name, value))


def _changes(recorded: Manifest, replayed: Manifest, differs: bool) -> Iterator[str]:
    then, now = dict(recorded.versions), replayed.versions
    if replayed.model_sha256 not in (None, recorded.model_sha256):
        yield "the model is not the recorded one"
    if replayed.data_sha256 != recorded.data_sha256:
        same_release = then.get("localagent") == now["localagent"]
        yield "the data is not the recorded data" + ("" if same_release else ", or this release reads it differently")
    if (release := then.pop("localagent", None)) != now["localagent"]:
        yield f"localagent {release} made the record, and this is {now['localagent']}: see its changelog"
        if differs:
            yield from changed_since(release or "0", searched=recorded.job.search is not None)
        then.pop("build", None)
    for name, old in then.items():
        if (new := now.get(name, old)) != old:
            yield (
                "localagent's own code has changed"
                if name == "build"
                else f"the version of {name} was {old} and is {new}"
            )
