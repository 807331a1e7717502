"""A run's folder: manifest.json, and transcript.jsonl with one step a line."""

import json
import os
import platform
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from localagent.agent.turn import Step
from localagent.errors import InputError
from localagent.files import product_digest, write_text
from localagent.report.provenance import Provenance
from localagent.runs.job import Job
from localagent.runs.migrations import FORMAT_VERSION, migrate
from localagent.runs.result import Status
from localagent.scoring.scorer import Metrics
from localagent.search.outcome import SearchOutcome
from localagent.version import __version__

LAST = "last"
MANIFEST, TRANSCRIPT, REPORT = "manifest.json", "transcript.jsonl", "report.html"
_LIBRARIES = ("llama-cpp-python", "outlines", "llguidance", "polars", "numpy")


@cache
def current_versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    ours = {"localagent": __version__, "build": product_digest()[:12]}
    return ours | {name: version(name) for name in _LIBRARIES} | system


class Manifest(BaseModel, defer_build=True):
    format_version: int = FORMAT_VERSION
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    job: Job
    simulated: bool
    data_sha256: str
    """Of the clean panel, joins included, so a copy of the data in another format has the same."""
    model_sha256: str | None
    versions: dict[str, str] = Field(default_factory=lambda: dict(current_versions()))
    provenance: Provenance | None = None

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
    alternatives: tuple[str, ...] = ()
    unplaced: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    seconds: float | None = None

    @property
    def complete(self) -> bool:
        """Whether the run came to its own end, with or without a factor."""
        return self.status in ("finished", "unsure", "declined", "step_limit")


def new_folder(runs: Path) -> Path:
    """A folder that no other run has, even one started in the same second."""
    folder = runs / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    try:
        folder.mkdir(parents=True)
        shutil.copymode(runs, folder)  # Colleagues who can read `runs` can read this run.
    except OSError as error:
        raise InputError(f"cannot make a run folder in {runs}: {error.strerror}") from error
    return folder


def save_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def save_transcript(folder: Path, steps: Sequence[Step]) -> None:
    write_text(folder / TRANSCRIPT, "".join(step.model_dump_json() + "\n" for step in steps))


def load_run(folder: Path) -> tuple[Manifest, list[Step]]:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        found = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(found, int) and found > FORMAT_VERSION:
            raise InputError(f"{folder} has format version {found}, from a later localagent: upgrade to open it")
        migrate(fields)
        lines = (folder / TRANSCRIPT).read_bytes().splitlines()
        return Manifest.model_validate(fields), [Step.model_validate_json(line) for line in lines if line.strip()]
    except OSError as error:
        raise InputError(f"{folder} is not a run folder: cannot read {error.filename}: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or TRANSCRIPT
        raise InputError(f"the record in {folder} is damaged: {place}: {first['msg']}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"the record in {folder} is damaged: {MANIFEST}: {error}") from error


def is_run(name: str | Path) -> bool:
    # Unlike Path's, this test takes any text, such as a formula too long to be a file's name.
    return bool(name) and os.path.isfile(os.path.join(os.path.expanduser(name), MANIFEST))  # noqa: PTH111, PTH113, PTH118


def run_folder(name: str | Path, runs: Path) -> Path:
    """The folder that a user means: its path, a file in it, its name under `runs`, or `last`.

    `last` is the latest run that has a factor or a best guess, and was not part of a batch.
    """
    if str(name) != LAST:
        path = Path(name).expanduser()
        return path.parent if path.is_file() else runs / path if not path.exists() and is_run(runs / path) else path
    folders = [path.parent for path in runs.glob(f"*/{MANIFEST}") if not path.parent.name.startswith("batch-")]
    for folder in sorted(folders, key=_started, reverse=True):
        with suppress(InputError):
            if load_run(folder)[0].expression:
                return folder
    raise InputError(f"there is no last run: {runs} holds none that made a factor")


def _started(folder: Path) -> str:
    try:
        return str(json.loads((folder / MANIFEST).read_bytes())["created"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def factor_of(folder: Path) -> str:
    """The expression that a run saved. A guess that was never accepted is not one."""
    manifest, _ = load_run(folder)
    if manifest.status == "unsure":
        raise InputError(f"the run in {folder} was unsure; to use its best guess, give it as {manifest.expression}")
    if manifest.status != "finished" or not manifest.expression:
        raise InputError(f"the run in {folder} has no factor: its status is {manifest.status}")
    return manifest.expression
