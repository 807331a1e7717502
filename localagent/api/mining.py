"""What runs a model."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from localagent.agent.loop import Model
from localagent.api.options import Data, Options, is_path, market_of, path_of, setup_of
from localagent.llm.options import ModelOptions
from localagent.panel.options import ReadOptions
from localagent.panel.saved import save_panel
from localagent.runs import discover as discovery
from localagent.runs import models
from localagent.runs import replay as replaying
from localagent.runs.batch.requests import Request, read_requests
from localagent.runs.batch.sweep import BatchResult, run_batch
from localagent.runs.follow_up import following
from localagent.runs.job import Job, Setup, checked
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.runs.output import check_destination
from localagent.runs.record import new_folder, run_folder
from localagent.runs.result import MineResult
from localagent.search.options import Objective, SearchOptions

ModelChoice: TypeAlias = str | Path | ModelOptions | None


def mine(
    request: str,
    data: Data = None,
    *,
    earlier: MineResult | str | Path | None = None,
    model: ModelChoice = None,
    seed: int = 0,
    search: bool | SearchOptions = False,
    accept: bool = False,
    hints: bool = True,
    max_steps: int = 16,
    output: str | Path | None = None,
    runs: str | Path = "runs",
    report: bool = True,
    **options: Unpack[Options],
) -> MineResult:
    """Have the agent build the factor that `request` describes, or search along it. Check the result's `status`.

    With `earlier` (a result, a run's folder or "last"), `request` corrects or extends that run's factor, on that run's
    data and settings unless others are given.
    """
    given = None if earlier is not None and is_path(data) else market_of(data, options, runs)
    setup, running = given.setup if given else setup_of(data, options), model_options(model)
    settings = {"accept": accept, "hints": hints, "max_steps": max_steps, "search": _searching(search)}
    template = checked(Job, request="-", model=running, setup=setup, **settings)
    run = earlier.run if isinstance(earlier, MineResult) else earlier
    job = following(template, run, Path(runs), in_memory=given is not None).asking(request, seed, running.path)
    if destination := path_of(output):
        check_destination(destination, job.setup)
    market = Market(job.setup, given.panel if given else None, Path(runs))
    return Run(job, market, loaded(running), new_folder(Path(runs)), destination, report).execute()


def discover(
    idea: str = "",
    data: Data = None,
    *,
    factors: int | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    objective: Objective = "residual_rank_ic",
    holdout_start: date | str | None = None,
    walk_forward: int = 0,
    beyond_library: bool = False,
    resume: str | Path | None = None,
    model: ModelChoice = None,
    use_model: bool = True,
    seed: int = 0,
    output: str | Path | None = None,
    runs: str | Path = "runs",
    report: bool = True,
    **options: Unpack[Options],
) -> MineResult:
    """Mine a set of factors that work together, which are the result's `search.factors`.

    `resume` is an interrupted run's folder, or "last". Its record then supplies the settings.
    """
    folder = None
    if resume:
        folder = discovery.unfinished(str(resume), Path(runs))
        job, market, use_model = discovery.resumed(folder, None if data is None else market_of(data, options).panel)
    else:
        market, running = market_of(data, options, runs), model_options(model)
        search = discovery.discovery_options(
            market.setup,
            beyond_library=beyond_library,
            factors=factors,
            trials=trials,
            minutes=minutes,
            objective=objective,
            holdout_start=checked(Setup, start=holdout_start).start,
            walk_forward=walk_forward,
        )
        job = checked(Job, request="-", model=running, search=search, setup=market.setup).asking(
            idea, seed, running.path
        )
        market = Market(job.setup, market.panel, Path(runs))
    if destination := path_of(output):
        check_destination(destination, job.setup)
    steering = loaded(job.model) if use_model and discovery.needs_model(job) else discovery.without_model()
    return Run(job, market, steering, folder or new_folder(Path(runs)), destination, report).execute()


def batch(
    requests: str | Path | Sequence[str | Mapping[str, Any]],
    data: Data = None,
    *,
    models: Sequence[str | Path | None] = (None,),
    model: ModelChoice = None,
    seeds: Sequence[int] = (0,),
    search: bool | SearchOptions = False,
    accept: bool = False,
    hints: bool = True,
    max_steps: int = 16,
    workers: int = 1,
    ray: str | None = None,
    output: str | Path | None = None,
    runs: str | Path = "runs",
    report: bool = False,
    **options: Unpack[Options],
) -> BatchResult:
    """Run each request, from a file or a list, with each model and seed. Call it again to resume."""
    file = path_of(requests) if isinstance(requests, str | Path) else None
    asked = read_requests(file) if file else [_request(each) for each in requests]  # type: ignore[union-attr]
    running = model_options(model)
    paths = [None if each == "default" else path_of(each) or running.path for each in models]
    settings = {"accept": accept, "hints": hints, "max_steps": max_steps, "search": _searching(search)}
    template = checked(Job, request="-", model=running, setup=_on_disk(data, options, Path(runs)), **settings)
    if destination := path_of(output):
        check_destination(destination, template.setup, also_read=file)
    return run_batch(asked, template, paths, seeds, Path(runs), destination, workers=workers, ray=ray, report=report)


def replay(
    run: MineResult | str | Path,
    data: Data = None,
    *,
    use_model: bool = True,
    model: str | Path | None = None,
    runs: str | Path = "runs",
) -> replaying.Replay:
    """Run a recorded run again. `data` and `model` are for when they have moved, or the data was a frame."""
    folder = run.run if isinstance(run, MineResult) else run_folder(run, Path(runs))
    if is_path(data):
        moved = setup_of(data, {}).data if data else ()
        return replaying.replay(folder, use_model=use_model, model=path_of(model), data=moved)
    return replaying.replay(folder, use_model=use_model, model=path_of(model), panel=market_of(data, {}).panel)


def model_options(model: ModelChoice) -> ModelOptions:
    return model if isinstance(model, ModelOptions) else ModelOptions(path=path_of(model))


def loaded(options: ModelOptions) -> Model:
    """The latest model stays in memory, so that a follow-up is answered at once."""
    changed = options.path.stat().st_mtime_ns if options.path and options.path.exists() else None
    return _kept_model(models.load_model, options, changed)


@lru_cache(maxsize=1)
def _kept_model(load: Callable[[ModelOptions], Model], options: ModelOptions, _changed: int | None) -> Model:
    return load(options)


def _searching(search: bool | SearchOptions) -> SearchOptions | None:
    return SearchOptions() if search is True else search or None


def _request(given: str | Mapping[str, Any]) -> Request:
    return checked(Request, **({"request": given} if isinstance(given, str) else given))


def _on_disk(data: Data, options: Mapping[str, Any], runs: Path) -> Setup:
    """Workers read their data from files, so what is only in memory is saved beside the runs."""
    if is_path(data) and (setup := setup_of(data, options)).on_disk:
        return setup
    market = market_of(data, options)
    copy = runs / f"panel-{market.panel.fingerprint[:16]}.parquet"
    save_panel(market.panel, copy)
    return market.setup.model_copy(update={"data": (copy,), "reading": ReadOptions()})
