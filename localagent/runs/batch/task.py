"""One job of a batch, as a worker sees it.

A job's run folder is named after all that decides its result, and its manifest says whether it is done. So the
records are the batch's only state, and a batch that is killed resumes from them.
"""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from localagent.agent.loop import Model
from localagent.errors import InputError
from localagent.llm.options import ModelOptions
from localagent.panel.panel import Panel
from localagent.runs.discover import without_model
from localagent.runs.job import Job, Setup
from localagent.runs.market import Market, read_panel
from localagent.runs.mine import Run
from localagent.runs.models import load_model
from localagent.runs.record import Manifest, current_versions, load_run


@dataclass(frozen=True)
class Task:
    job: Job
    runs: Path
    data_sha256: str
    model_sha256: str | None
    """None for a search that no model steers."""
    report: bool

    @property
    def folder(self) -> Path:
        job = self.job.model_dump_json(exclude={"model": {"threads"}, "setup": {"library"}})
        versions = current_versions()
        key = hashlib.sha256(f"{job} {self.data_sha256} {self.model_sha256} {versions}".encode())
        return self.runs / f"batch-{key.hexdigest()[:16]}"

    def manifest(self) -> Manifest | None:
        try:
            return load_run(self.folder)[0]
        except InputError:
            return None

    @property
    def done(self) -> bool:
        manifest = self.manifest()
        return manifest is not None and manifest.complete


def perform(task: Task) -> str | None:
    """Run the job unless it is done. Returns why it failed, if it did."""
    try:
        market = _market_for(task.job.setup.model_dump_json(), task.data_sha256)
        model = _model_for(task.job.model, task.model_sha256) if task.model_sha256 else without_model()
        task.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(task.folder / ".lock"):  # Another batch may have the same job.
            if not task.done:
                result = Run(task.job, market, model, task.folder, report=task.report).execute()
                return result.reason if result.status == "failed" else None
    except Exception as error:  # One job must not end the batch; its row gives the cause.
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return None


# A worker keeps its panel and its current model. The hashes are in the keys because Ray's workers outlive a batch.
@lru_cache(maxsize=1)
def _market_for(setup: str, sha256: str) -> Market:
    settings = Setup.model_validate_json(setup)
    return Market(settings, _panel_for(settings.model_dump_json(include={"data", "reading"}), sha256))


@lru_cache(maxsize=1)
def _panel_for(setup: str, sha256: str) -> Panel:
    settings = Setup.model_validate_json(setup)
    panel = read_panel(settings.data, settings.reading)
    if panel.fingerprint != sha256:
        raise InputError("the data is not as it was when the batch started")
    return panel


@lru_cache(maxsize=1)
def _model_for(options: ModelOptions, sha256: str) -> Model:
    model = load_model(options)
    if model.sha256 != sha256:
        raise InputError(f"the model {options.path} is not as it was when the batch started")
    return model
