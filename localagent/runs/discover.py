"""`discover`: a search for a set of factors, run and recorded as any other job is."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from localagent.agent.loop import Decoding, Model
from localagent.agent.turn import Prompt, Turn
from localagent.errors import InputError
from localagent.library.store import Library
from localagent.llm.progress import Progress
from localagent.panel.panel import Panel
from localagent.runs.job import DEFAULT_LIBRARY, Job, Setup, checked
from localagent.runs.market import Market
from localagent.runs.models import load_model
from localagent.runs.record import LAST, load_run, run_folder
from localagent.runs.study import CHECKPOINT
from localagent.search.options import SearchOptions

_NOTHING_TO_SEARCH = "no formula along this idea could be scored: name an indicator or a column, or let a model propose"


def discovery_options(setup: Setup, *, beyond_library: bool = False, **given: Any) -> SearchOptions:
    """`given` are fields of SearchOptions; None is the default. The library is a start, or is gone beyond."""
    if beyond_library:
        given["known"] = Library(setup.library or DEFAULT_LIBRARY).expressions()
    elif setup.library:
        with suppress(InputError):  # A library that the user named has been read already; a stray file is no matter.
            given["starts"] = tuple(factor.expression for factor in Library(setup.library).factors())
    return checked(SearchOptions, discover=True, **{name: value for name, value in given.items() if value is not None})


def needs_model(job: Job) -> bool:
    """With no idea there is nothing for the default model to put into formulas."""
    return bool(job.request or job.model.path)


def without_model() -> Model:
    """Says what a model would have to."""
    return _Unaided()


def model_for(job: Job, *, use_model: bool = True, progress: Progress | None = None) -> Model:
    return load_model(job.model, progress) if use_model and needs_model(job) else without_model()


def unfinished(name: str, runs: Path) -> Path:
    """A run's folder; for `last`, that of the newest search that was interrupted."""
    if name != LAST:
        return run_folder(name, runs)
    if not (checkpoints := list(runs.glob(f"*/{CHECKPOINT}"))):
        raise InputError(f"there is no interrupted search in {runs}")
    return max(checkpoints, key=lambda path: path.stat().st_mtime).parent


def resumed(folder: Path, panel: Panel | None = None) -> tuple[Job, Market, bool]:
    """The job and the market of an unfinished search, and whether a model took part. Run it in the same folder."""
    manifest, _ = load_run(folder)
    if manifest.job.search is None:
        raise InputError(f"{folder} is not a search, so there is nothing to resume")
    if manifest.complete or manifest.search:
        raise InputError(f"the search in {folder} has ended: `localagent replay` runs it again")
    if panel is None and not (manifest.job.setup.on_disk and (manifest.job.setup.data or manifest.simulated)):
        raise InputError(f"{folder} was run on a frame in memory: resume it from Python, with the same data")
    market = Market(manifest.job.setup, panel)
    if market.panel.fingerprint != manifest.data_sha256:
        raise InputError(f"the data has changed since {folder} was started, so that search cannot go on")
    return manifest.job, market, manifest.model_sha256 is not None


class _Unaided:
    """It keeps no state, so one serves any number of runs."""

    sha256: str | None = None
    prompt_version: str | None = None

    def fits(self, prompt: Prompt) -> bool:
        return True

    def write(self, prompt: Prompt, grammar: str, decoding: Decoding) -> Turn:
        _, step = decoding.seed
        action = "refine" if step == 0 else "finish" if "call_finish" in grammar else "decline"
        arguments = {"reason": _NOTHING_TO_SEARCH} if action == "decline" else {}
        return Turn(thought="", action=action, action_input=arguments)
