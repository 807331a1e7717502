"""What `eval` and `mine` return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from localagent.agent.turn import Step
from localagent.errors import InputError
from localagent.formula.readback import Language
from localagent.report.page import in_notebook, render_report
from localagent.report.provenance import Provenance
from localagent.scoring.analysis import Analysis
from localagent.scoring.scorer import Metrics
from localagent.search.outcome import SearchOutcome

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["finished", "unsure", "declined", "step_limit", "interrupted", "failed"]
STEP_PARTS = ("thought", "action", "action_input", "observation")


@dataclass(frozen=True, kw_only=True)
class Result:
    expression: str | None = None
    lines: tuple[str, ...] = ()
    """The same for people: in steps, if it is long."""
    dialect: str = "native"
    """The notation that the formula was read in."""
    line: str | None = None
    """Which of the formula's outputs this is."""
    reading: str | None = None
    """The expression in plain words."""
    values: pl.DataFrame | None = field(default=None, repr=False)
    """date, symbol and factor, as in output.csv."""
    analysis: Analysis | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    provenance: Provenance | None = None
    language: Language = "en"
    """Of `reading` and the report."""
    output: Path | None = None
    report: Path | None = None

    @property
    def metrics(self) -> Metrics | None:
        return self.analysis.metrics if self.analysis else None

    def saved_expression(self) -> str:
        """For use as a factor elsewhere."""
        if self.expression is None:
            raise InputError("the run ended without a factor")
        return self.expression

    def to_pandas(self) -> "pd.Series[float]":
        """The factor as alphalens takes it: indexed by date and asset, without missing values."""
        if self.values is None:
            raise InputError("the run ended without a factor")
        present = self.values.drop_nulls().with_columns(pl.col("date").cast(pl.Datetime("ns")))
        factor: pd.Series[float] = present.rename({"symbol": "asset"}).to_pandas().set_index(["date", "asset"]).factor
        return factor

    def to_html(self) -> str:
        """The report, as one page."""
        return render_report(**self._report_parts())

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())

    def _report_parts(self) -> dict[str, Any]:
        names = ("expression", "analysis", "reading", "warnings", "simulated", "provenance", "language")
        return {name: getattr(self, name) for name in names}

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "expression": self.expression,
            "lines": list(self.lines),
            "dialect": self.dialect,
            "line": self.line,
            "reading": self.reading,
            "output": self.output and str(self.output),
            "report": self.report and str(self.report),
            "simulated": self.simulated,
            "provenance": self.provenance and self.provenance.model_dump(),
            "metrics": self.metrics.model_dump(mode="json") if self.metrics else dict.fromkeys(Metrics.model_fields),
            "analysis": self.analysis and self.analysis.summary(),
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True, kw_only=True)
class MineResult(Result):
    request: str = ""
    status: Status
    reason: str | None = None
    """Why there is no factor."""
    alternatives: tuple[str, ...] = ()
    """Other expressions that the request might mean."""
    unplaced: tuple[str, ...] = ()
    """Words of the request that the factor does not use."""
    assumptions: tuple[str, ...] = ()
    """Defaults that were taken where the request is silent."""
    steps: tuple[Step, ...] = ()
    run: Path
    search: SearchOutcome | None = None

    def _report_parts(self) -> dict[str, Any]:
        return super()._report_parts() | {"request": self.request, "steps": self.steps, "search": self.search}

    def saved_expression(self) -> str:
        if self.status == "unsure":
            raise InputError("the run was unsure: to use its best guess, give its `expression`")
        return super().saved_expression()

    def to_dict(self) -> dict[str, Any]:
        payload = super().to_dict() | {
            "status": self.status,
            "reason": self.reason,
            "alternatives": list(self.alternatives),
            "unplaced": list(self.unplaced),
            "assumptions": list(self.assumptions),
            "run": str(self.run),
            "steps": [step.model_dump(include=set(STEP_PARTS)) for step in self.steps],
        }
        if self.search:
            search = self.search.model_dump(mode="json")
            period = {"start": search["holdout_start"], "end": search["holdout_end"]}
            payload |= {
                "trials": search.pop("trials"),
                "holdout": period | search.pop("holdout"),
                "verdict": search.pop("verdict"),
                "factors": search.pop("factors"),
                "search": search,
            }
        return payload
