"""Plan a batch, run what is not yet done, and tabulate it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from localagent.errors import InputError
from localagent.files import model_sha256, write_table
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.llm.download import default_model
from localagent.llm.options import default_threads
from localagent.llm.progress import Progress
from localagent.report.provenance import Provenance
from localagent.runs.batch.requests import Request
from localagent.runs.batch.summary import summarise
from localagent.runs.batch.task import Task
from localagent.runs.batch.workers import Endings, here, in_processes, on_ray
from localagent.runs.discover import needs_model
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.scoring.sameness import same_factor

SCORES = ("rank_ic", "rank_icir", "ic", "residual_rank_ic", "coverage")
USERS_TEXT = ("request", "model", "run", "reason", "language", "difficulty", "data", "universe")
SCHEMA = pl.Schema(
    {"request": pl.String, "model": pl.String, "seed": pl.Int64, "expression": pl.String, "status": pl.String}
    | dict.fromkeys((*SCORES, "holdout_score"), pl.Float64)
    | {"verdict": pl.String, "correct": pl.Boolean, "doubted": pl.Boolean, "seconds": pl.Float64}
    | dict.fromkeys(("run", "reason", "language", "difficulty", "data", "universe", "price_basis"), pl.String)
    | {"survivors_only": pl.Boolean}
)


@dataclass(frozen=True)
class Entry:
    """A row of the table to be."""

    request: Request
    model: str
    seed: int
    task: Task | None
    refusal: str | None = None


@dataclass(frozen=True)
class BatchResult:
    table: pl.DataFrame = field(repr=False)
    """A row for each request, model and seed."""
    ran: int
    """How many jobs were run just now, the others having been done before."""
    output: Path | None
    provenance: Provenance
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def all_failed(self) -> bool:
        return bool((self.table["status"] == "failed").all())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return summarise(self.table) | {
            "ran": self.ran,
            "output": self.output and str(self.output),
            "provenance": self.provenance.model_dump(),
            "simulated": self.simulated,
            "warnings": list(self.warnings),
            "results": self.table.to_dicts(),
        }

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def run_batch(
    requests: Sequence[Request],
    template: Job,
    models: Sequence[Path | None],
    seeds: Sequence[int],
    runs: Path,
    output: Path | None,
    *,
    workers: int = 1,
    ray: str | None = None,
    report: bool = False,
    progress: Progress | None = None,
    on_job: Callable[[int, int], None] = lambda done, total: None,
) -> BatchResult:
    if not (requests and models and seeds):
        raise InputError("a batch needs at least one request, one model and one seed")
    threads = template.model.threads or (1 if ray else default_threads(workers))
    template = template.model_copy(update={"model": template.model.model_copy(update={"threads": threads})})
    sweep = Sweep(requests, template, models, seeds, runs, report=report, progress=progress)
    local = partial(in_processes, workers=workers) if workers > 1 else here
    ran = sweep.run(partial(on_ray, address=ray, threads=threads) if ray else local, on_job)
    market = sweep.market
    result = BatchResult(sweep.table(), ran, None, market.provenance, market.panel.simulated, market.panel.warnings)
    if output is None or (result.all_failed and output.exists()):  # An earlier table is worth more than that.
        return result
    write_table(output, result.table, untrusted=USERS_TEXT)
    return replace(result, output=output)


class Sweep:
    def __init__(
        self,
        requests: Sequence[Request],
        template: Job,
        models: Sequence[Path | None],
        seeds: Sequence[int],
        runs: Path,
        *,
        report: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Every job is `template` with its own request, model and seed."""
        template = template.model_copy(update={"setup": template.setup.anchored()})
        self.market = Market(template.setup)
        self._accepted = {formula: self._answer(formula) for request in requests for formula in request.formulas}
        self._failures: dict[Path, str] = {}
        self._entries: list[Entry] = []
        for path in models:  # Outermost, so that a worker loads each model once.
            name = str(path or "default")
            digest = cache(lambda path=path: model_sha256(path or default_model(progress)))
            for request, seed in product(requests, seeds):
                try:
                    job = template.asking(request.request, seed, path and path.absolute())
                except InputError as error:
                    self._entries.append(Entry(request, name, seed, None, str(error)))
                else:
                    sha256 = digest() if needs_model(job) else None
                    task = Task(job, runs.absolute(), self.market.panel.fingerprint, sha256, report)
                    self._entries.append(Entry(request, name if sha256 else "none", seed, task))
        self.tasks = list({entry.task.folder: entry.task for entry in self._entries if entry.task}.values())

    def run(self, workers: Callable[[Sequence[Task]], Endings], on_job: Callable[[int, int], None]) -> int:
        """Returns how many jobs were run, the others having been done before."""
        pending = [task for task in self.tasks if not task.done]
        done = len(self.tasks) - len(pending)
        on_job(done, len(self.tasks))
        for ended, (task, cause) in enumerate(workers(pending) if pending else (), 1):
            if cause:
                self._failures[task.folder] = cause
            on_job(done + ended, len(self.tasks))
        return len(pending)

    def table(self) -> pl.DataFrame:
        return pl.DataFrame([self._row(entry) for entry in self._entries], schema=SCHEMA)

    def _row(self, entry: Entry) -> dict[str, Any]:
        row = entry.request.model_dump(exclude={"formulas"}) | {"model": entry.model, "seed": entry.seed}
        row |= {"status": "failed", "reason": entry.refusal, "correct": False if entry.request.formulas else None}
        row |= self.market.provenance.model_dump()
        if entry.task is None:
            return row
        row["reason"] = self._failures.get(entry.task.folder)
        if (manifest := entry.task.manifest()) is None:
            return row
        row["run"] = str(entry.task.folder)
        if not manifest.complete:
            return row
        row |= manifest.model_dump(include={"status", "reason", "expression", "seconds"})
        row["doubted"] = bool(manifest.doubts) or manifest.status == "unsure"
        if manifest.metrics:
            row |= manifest.metrics.model_dump(include=set(SCORES))
        if manifest.search:
            row |= manifest.search.model_dump(include={"holdout_score", "verdict"})
        if manifest.expression and entry.request.formulas:
            values = self.market.engine.values
            candidate = values(parse(manifest.expression, self.market.scope))
            row["correct"] = any(same_factor(candidate, values(self._accepted[f])) for f in entry.request.formulas)
        return row

    def _answer(self, formula: str) -> Node:
        try:
            return self.market.parse(formula)
        except InputError as error:
            raise InputError(f"the accepted formula {formula[:80]!r} cannot be used on this data: {error}") from error
