"""What a finished search found, and how it fared on the holdout."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

from localagent.scoring.scorer import Metrics
from localagent.search.options import Objective

Verdict = Literal["supported", "not_supported"]


class RunnerUp(BaseModel):
    """A different factor that did nearly as well. It is never scored on the holdout."""

    model_config = ConfigDict(frozen=True)

    expression: str
    score: float


class SearchOutcome(BaseModel):
    """Every `score` is the mean of the daily objective, less what the known factors explain if there are any."""

    model_config = ConfigDict(frozen=True)

    expression: str
    """Signed so that higher values predicted higher returns in the search period."""
    objective: Objective
    trials: int
    """Distinct formulas scored."""
    known: int = 0
    """How many library factors the search was told to go beyond."""

    search_start: date
    search_end: date
    metrics: Metrics
    score: float
    luck: float
    """The search score expected of the best choice among these trials if none had any power."""
    runners_up: tuple[RunnerUp, ...]

    holdout_start: date
    holdout_end: date
    holdout: Metrics
    holdout_score: float | None
    holdout_standard_error: float | None
    p_value: float | None
    """One-sided Newey-West p of the holdout score."""
    verdict: Verdict
    reason: str
    """Why that verdict, in one sentence."""
