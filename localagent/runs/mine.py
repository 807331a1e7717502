"""One run, from a request to a recorded result."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from localagent.agent.loop import Model, ModelFailure, react
from localagent.agent.turn import Step
from localagent.assistant.answer import Answer, answer_of
from localagent.assistant.names import contracted
from localagent.assistant.policy import Brief, policy_for
from localagent.assistant.results import listed
from localagent.assistant.search_tools import SearchBench
from localagent.assistant.session import Session
from localagent.errors import InputError
from localagent.files import write_text
from localagent.formula.checker import FormulaError
from localagent.formula.detection import pasted
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.readback import read_back
from localagent.formula.tree import Node
from localagent.report.tables import write_tables
from localagent.request.reading import read_request
from localagent.runs.evaluate import as_typed, assess
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.output import values_digest, write_output
from localagent.runs.record import REPORT, Manifest, save_manifest, save_transcript
from localagent.runs.result import MineResult, Result, Status
from localagent.runs.study import concluded, make_study
from localagent.scoring.scorer import Scorer

_RECORDED = ("status", "reason", "expression", "metrics", "warnings", "alternatives", "unplaced", "assumptions")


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
    confirm: Callable[[MineResult], bool] | None = None
    """Asked whether to save a factor that the agent is unsure of."""

    def __post_init__(self) -> None:
        self._steps: list[Step] = []
        self._doubts: tuple[str, ...] = ()
        self._started = time.perf_counter()
        own = {name: node for name, node in self.market.scope.defined.items() if name in self.job.setup.defined}
        self._scope = replace(self.market.scope, defined=own)
        self._reading = read_request(self.job.request, self._scope)
        model = self.job.model.model_copy(update={"path": self.job.model.path and self.job.model.path.absolute()})
        self._manifest = Manifest(
            job=self.job.model_copy(update={"model": model, "setup": self.job.setup.anchored()}),
            simulated=self.market.panel.simulated,
            provenance=self.market.provenance,
            data_sha256=self.market.panel.fingerprint,
            model_sha256=self.model.sha256,
        )

    def execute(self) -> MineResult:
        try:
            save_transcript(self.folder, [])
            save_manifest(self.folder, self._manifest)
            return self._save(
                self._pasted() or self._refused() or (self._search() if self.job.search else self._build())
            )
        except KeyboardInterrupt:
            raise Interrupted(self._abandon("interrupted", "interrupted")) from None
        except ModelFailure as failure:
            return self._abandon("failed", str(failure))
        except Exception as error:
            self._abandon("failed", str(error))
            raise

    def _pasted(self) -> MineResult | None:
        """A formula needs no model, and cannot be misread."""
        formula = None if self.job.search else pasted(self.job.request, self._scope)
        if formula is None:
            return None
        result = assess(formula.program.result, self.market, self.market.scorer)
        return self._as_run(as_typed(result, formula, self.market))

    def _refused(self) -> MineResult | None:
        """What no model could build, whatever it wrote."""
        if missing := self._reading.missing_data(self._scope):
            needs = f"the request needs {', '.join(missing)}, which the data lacks; --join adds columns"
            return self._without_factor("declined", f"{needs} (it has {listed(self._scope.numeric)})")
        if not self.job.search and (clause := self._reading.about_the_future):
            return self._without_factor("declined", f"{clause!r} needs the future, which no factor can know")
        return None

    def _build(self) -> MineResult:
        earlier, shown = self._earlier()
        session = Session(self.market.engine, self._scope, self._reading, earlier, self.job.hints)
        if ending := self._converse(session, shown):
            return ending
        answer = answer_of(session)
        self._doubts = answer.doubts
        if not (answer.sure or self.job.accept):
            guess = self._guess(answer)
            if not (self.confirm and self.confirm(guess)):
                return guess
            accepted = self._manifest.job.model_copy(update={"accept": True})
            self._manifest = self._manifest.model_copy(update={"job": accepted})
        result = self._finished(answer.factor, self.market.scorer)
        return replace(result, warnings=(*_notes(answer), *result.warnings), **_remarks(answer))

    def _earlier(self) -> tuple[Node | None, str | None]:
        """The factor that the request follows up, and that as the model is to see it."""
        if self.job.earlier is None:
            return None, None
        try:
            node = parse(self.job.earlier, self._scope)
        except FormulaError as error:
            raise InputError(f"the earlier factor cannot be computed on this data: {error.cause}") from error
        asked = read_request(self.job.earlier_request or "", self._scope)
        return node, to_text(contracted(node, asked, self._scope))

    def _search(self) -> MineResult:
        study = make_study(self.job, self.market, self.folder, self.on_trial, self._reading.language)
        bench = SearchBench(study, self._scope)
        if ending := self._converse(bench):
            return ending
        assert bench.factor is not None
        return concluded(self._finished(bench.factor, study.scorer), study, self._manifest)

    def _converse(self, bench: Session | SearchBench, earlier: str | None = None) -> MineResult | None:
        """Run the loop. The result is None if it ended with a factor."""
        job = self.job
        brief = Brief(bench, self._reading, earlier, job.hints, job.seed, job.model.temperature)
        for step in react(policy_for(self.model, brief), bench, job.max_steps):
            self._steps.append(step)
            save_transcript(self.folder, self._steps)
            if self.on_step:
                self.on_step(step)
        if bench.refusal is not None:
            return self._without_factor("declined", bench.refusal)
        if bench.factor is None:
            return self._without_factor("step_limit", f"the model did not finish within {job.max_steps} steps")
        return None

    def _finished(self, factor: Node, scorer: Scorer) -> MineResult:
        return self._as_run(assess(factor, self.market, scorer, self._reading.language))

    def _as_run(self, found: Result) -> MineResult:
        steps, request = tuple(self._steps), self.job.request
        return MineResult(**vars(found), status="finished", request=request, steps=steps, run=self.folder)

    def _guess(self, answer: Answer) -> MineResult:
        """It is not scored, so that no score can make a wrong reading look right."""
        result = self._without_factor("unsure", " ".join(answer.doubts).removesuffix("."))
        return replace(
            result,
            expression=to_text(answer.factor),
            reading=read_back(answer.factor, self._reading.language, self.market.panel.frequency),
            warnings=(*_notes(answer), *self.market.panel.warnings),
            **_remarks(answer),
        )

    def _without_factor(self, status: Status, reason: str) -> MineResult:
        panel = self.market.panel
        return MineResult(
            request=self.job.request,
            language=self._reading.language,
            status=status,
            reason=reason,
            steps=tuple(self._steps),
            run=self.folder,
            warnings=(f"No factor: {reason}", *panel.warnings),
            simulated=panel.simulated,
            provenance=self.market.provenance,
        )

    def _save(self, result: MineResult) -> MineResult:
        if self.report:
            result = replace(result, report=self.folder / REPORT)
            write_text(self.folder / REPORT, result.to_html())
        write_tables(self.folder, result.analysis)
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
        ending = {name: getattr(result, name) for name in _RECORDED} | {
            "search": result.search or self._manifest.search,  # A holdout once looked at stays looked at.
            "values_sha256": None if result.values is None else values_digest(result.values),
            "doubts": self._doubts,
            "seconds": round(time.perf_counter() - self._started, 3),
        }
        self._manifest = self._manifest.model_copy(update=ending)
        save_manifest(self.folder, self._manifest)


def _notes(answer: Answer) -> list[str]:
    return [f"The factor may not be the one asked for: {doubt}" for doubt in answer.doubts]


def _remarks(answer: Answer) -> dict[str, Any]:
    alternatives = () if answer.sure else answer.alternatives
    return {"alternatives": alternatives, "unplaced": answer.unplaced, "assumptions": answer.assumptions}
