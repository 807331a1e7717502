"""One run, from a request to a recorded result."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from localagent.agent.loop import Model, ModelFailure, react
from localagent.agent.turn import Step
from localagent.assistant.doubts import doubts, missing_columns
from localagent.assistant.examples import is_chinese
from localagent.assistant.hesitation import Hesitation
from localagent.assistant.policy import prompt_for, steered
from localagent.assistant.search_tools import SearchBench
from localagent.assistant.workbench import BuildBench, Workbench, listed
from localagent.errors import InputError
from localagent.formula.readback import Language
from localagent.report.page import write_report
from localagent.runs.evaluate import assess
from localagent.runs.holdout_reuse import reuse_warnings
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.output import values_digest, write_output
from localagent.runs.record import REPORT, Manifest, save_manifest, save_transcript
from localagent.runs.result import MineResult, Status
from localagent.search.study import Study


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the run as far as it got."""

    def __init__(self, result: MineResult) -> None:
        self.result = result


@dataclass
class Run:
    job: Job
    market: Market
    model: Model
    folder: Path
    output: Path | None = None
    report: bool = False
    on_step: Callable[[Step], None] | None = None
    on_trial: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        self._steps: list[Step] = []
        self._doubts: tuple[str, ...] = ()
        self._hesitation = Hesitation()
        self._started = time.perf_counter()
        model = self.job.model.model_copy(update={"path": self.job.model.path and self.job.model.path.absolute()})
        self._manifest = Manifest(
            job=self.job.model_copy(update={"model": model, "setup": self.job.setup.anchored()}),
            simulated=self.market.panel.simulated,
            data_sha256=self.market.panel.fingerprint,
            model_sha256=self.model.sha256,
        )

    def execute(self) -> MineResult:
        try:
            save_transcript(self.folder, [])
            save_manifest(self.folder, self._manifest)
            return self._save(self._mine())
        except KeyboardInterrupt:
            raise Interrupted(self._abandon("interrupted", "interrupted")) from None
        except ModelFailure as failure:
            return self._abandon("failed", str(failure))
        except Exception as error:
            self._abandon("failed", str(error))
            raise

    def _mine(self) -> MineResult:
        job, market = self.job, self.market
        if job.hints and (missing := missing_columns(job.request, market.scope)):
            needs = f"the request needs {', '.join(missing)}, which the data lacks; --join adds columns"
            return self._without_factor("declined", f"{needs} (it has {listed(market.scope.numeric)})")
        study = self._study()
        bench = SearchBench(study) if study else BuildBench(market.engine, job.request if job.hints else None)
        self._converse(bench)
        if bench.refusal is not None:
            return self._without_factor("declined", bench.refusal)
        if bench.factor is None:
            return self._without_factor("step_limit", f"the model did not finish within {job.max_steps} steps")

        language: Language = "zh" if is_chinese(job.request) else "en"
        found = assess(bench.factor, market, study.scorer if study else market.scorer, language)
        result = MineResult(**vars(found), status="finished", steps=tuple(self._steps), run=self.folder)
        if study:
            outcome = study.conclude()
            notes = reuse_warnings(self.folder, self._manifest, outcome)
            return replace(result, search=outcome, warnings=(*notes, *study.warnings, *result.warnings))
        self._doubts = tuple(
            doubts(job.request, bench.factor, market.scope) or self._hesitation.doubts(bench.factor, bench.scope)
        )
        notes = [f"The factor may not be the one asked for: {doubt}" for doubt in self._doubts]
        return replace(result, warnings=(*notes, *result.warnings))

    def _study(self) -> Study | None:
        if self.job.search is None:
            return None
        setup = self.market.setup
        return Study(
            self.market.panel,
            self.job.search,
            idea=self.job.request,
            seed=self.job.seed,
            horizon=setup.horizon,
            delay=setup.delay,
            universe=self.market.universe,
            start=setup.start,
            end=setup.end,
            progress=self.on_trial,
            journal=self.folder / "trials.jsonl",
        )

    def _converse(self, bench: Workbench) -> None:
        job = self.job
        model = steered(self.model, job.request, job.hints, bench, self._hesitation.note)
        prompt = prompt_for(self.model, job.request, job.hints, bench)
        for step in react(
            model, bench, prompt, seed=job.seed, temperature=job.model.temperature, max_steps=job.max_steps
        ):
            self._steps.append(step)
            save_transcript(self.folder, self._steps)
            if self.on_step:
                self.on_step(step)

    def _without_factor(self, status: Status, reason: str) -> MineResult:
        panel = self.market.panel
        return MineResult(
            status=status,
            reason=reason,
            steps=tuple(self._steps),
            run=self.folder,
            warnings=(f"No factor: {reason}", *panel.warnings),
            simulated=panel.simulated,
        )

    def _save(self, result: MineResult) -> MineResult:
        if self.report:
            result = replace(result, report=self.folder / REPORT)
            write_report(
                self.folder / REPORT,
                expression=result.expression,
                analysis=result.analysis,
                request=self.job.request,
                reading=result.reading or "",
                warnings=result.warnings,
                steps=result.steps,
                simulated=result.simulated,
                search=result.search,
            )
        self._record(result)
        # Last, so that whatever else goes wrong leaves an earlier output as it was.
        if self.output and result.values is not None and result.expression:
            write_output(self.output, result.values, result.expression)
            result = replace(result, output=self.output)
        return result

    def _abandon(self, status: Status, reason: str) -> MineResult:
        result = self._without_factor(status, reason)
        with suppress(InputError):  # On a full disk, the first failure is the one to report.
            self._record(result)
        return result

    def _record(self, result: MineResult) -> None:
        ending = {name: getattr(result, name) for name in ("status", "reason", "expression", "metrics", "warnings")}
        ending |= {
            "search": result.search or self._manifest.search,  # A holdout once looked at stays looked at.
            "values_sha256": None if result.values is None else values_digest(result.values),
            "doubts": self._doubts,
            "seconds": round(time.perf_counter() - self._started, 3),
        }
        self._manifest = self._manifest.model_copy(update=ending)
        save_manifest(self.folder, self._manifest)
