"""The search that a job asks for, and what it adds to the job's result."""

from dataclasses import replace
from pathlib import Path

from localagent.formula.readback import Language
from localagent.runs.holdout_reuse import reuse_warnings
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.record import Manifest
from localagent.runs.result import MineResult
from localagent.search.study import Study
from localagent.search.trials import Progress

CHECKPOINT = "checkpoint.json"
_SUM = {"en": "a weighted sum of the {} factors listed", "zh": "所列{}个因子的加权和"}
_NEUTRAL = {"en": ", less the part that the controls explain", "zh": "，再剔除控制变量能解释的部分"}


def make_study(job: Job, market: Market, folder: Path, progress: Progress | None, language: Language = "en") -> Study:
    assert job.search is not None
    setup = market.setup
    return Study(
        market.panel,
        job.search,
        idea=job.request,
        seed=job.seed,
        horizon=setup.horizon,
        delay=setup.delay,
        universe=market.universe,
        start=setup.start,
        end=setup.end,
        progress=progress,
        journal=folder / CHECKPOINT,
        language=language,
    )


def concluded(result: MineResult, study: Study, manifest: Manifest) -> MineResult:
    """With the holdout scored. A sum is read member by member, since no one could follow it as one sentence."""
    outcome, reading = study.conclude(), result.reading
    if len(outcome.factors) > 1:
        reading = _SUM[study.language].format(len(outcome.factors)) + _NEUTRAL[study.language] * outcome.neutral
    warnings = (*reuse_warnings(result.run, manifest, outcome), *study.warnings, *result.warnings)
    return replace(result, search=outcome, reading=reading, warnings=warnings)
