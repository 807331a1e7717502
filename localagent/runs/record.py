"""A run's folder: manifest.json, and transcript.jsonl with one step a line."""

import json
import platform
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from localagent.agent.turn import Step
from localagent.errors import InputError
from localagent.files import write_text
from localagent.runs.job import Job
from localagent.runs.result import Status
from localagent.scoring.scorer import Metrics
from localagent.search.outcome import SearchOutcome

FORMAT_VERSION = 1
MANIFEST, TRANSCRIPT, REPORT = "manifest.json", "transcript.jsonl", "report.html"
_LIBRARIES = ("localagent", "llama-cpp-python", "outlines", "llguidance", "polars", "numpy")


def current_versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    return {name: version(name) for name in _LIBRARIES} | system


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    job: Job
    simulated: bool
    data_sha256: str
    """Of the clean panel, joins included, so a copy of the data in another format has the same."""
    model_sha256: str | None
    versions: dict[str, str] = Field(default_factory=current_versions)
    search_rules: int = 1
    """The edition under which a search ran. A record that does not say has the first."""

    status: Status | Literal["running"] = "running"
    """A run that was killed stays `running`."""
    reason: str | None = None
    expression: str | None = None
    values_sha256: str | None = None
    metrics: Metrics | None = None
    search: SearchOutcome | None = None
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Those of the warnings that say the factor may not be the one asked for."""
    seconds: float | None = None

    @property
    def complete(self) -> bool:
        """Whether the run came to its own end, with or without a factor."""
        return self.status in ("finished", "declined", "step_limit")


def new_folder(runs: Path) -> Path:
    """A folder that no other run has, even one started in the same second."""
    try:
        runs.mkdir(parents=True, exist_ok=True)
        name = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-", dir=runs)).name
        (runs / name).chmod(runs.stat().st_mode)  # Colleagues who can read `runs` can read this run.
    except OSError as error:
        raise InputError(f"cannot make a run folder in {runs}: {error.strerror}") from error
    return runs / name


def save_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def save_transcript(folder: Path, steps: Sequence[Step]) -> None:
    write_text(folder / TRANSCRIPT, "".join(step.model_dump_json() + "\n" for step in steps))


def load_run(folder: Path) -> tuple[Manifest, list[Step]]:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (
            isinstance(fields, dict)
            and isinstance(found := fields.get("format_version"), int)
            and found > FORMAT_VERSION
        ):
            raise InputError(f"{folder} has format version {found}, from a later localagent: upgrade to open it")
        lines = (folder / TRANSCRIPT).read_bytes().splitlines()
        return Manifest.model_validate(fields), [Step.model_validate_json(line) for line in lines if line.strip()]
    except OSError as error:
        raise InputError(f"{folder} is not a run folder: cannot read {error.filename}: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or TRANSCRIPT
        raise InputError(f"the record in {folder} is damaged: {place}: {first['msg']}") from error
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"the record in {folder} is damaged: {MANIFEST}: {error}") from error
