"""What a finished search found, and how it fared on the holdout."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

from localagent.scoring.scorer import Metrics
from localagent.search.options import Objective

Verdict = Literal["supported", "not_supported"]


class RunnerUp(BaseModel):
    """One of the best single formulas. It is never scored on the holdout."""

    model_config = ConfigDict(frozen=True)

    expression: str
    score: float


class Member(BaseModel, frozen=True):
    """One term of the factor's weighted sum. Its figures are of the search period."""

    expression: str
    reading: str
    weight: float
    turnover: float
    """The share of its best fifth of stocks that is replaced from one horizon to the next."""
    t: float
    """The Fama-MacBeth t-statistic of its weight."""
    loss: float
    """What the score falls by without it, once the others are refitted."""


class Fold(BaseModel, frozen=True):
    """An earlier period, scored with the set that a search on the dates before it found."""

    start: date
    end: date
    factors: int
    score: float | None
    standard_error: float | None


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
    factors: tuple[Member, ...] = ()
    neutral: bool = False
    """Whether the objective's controls are regressed out of the members' sum in `expression`."""

    search_start: date
    search_end: date
    metrics: Metrics
    score: float
    validation_score: float | None = None
    """On a quarter of the search period, of the set that the other three quarters gave."""
    luck: float
    """The search score expected of the best choice among these trials if none had any power."""
    runners_up: tuple[RunnerUp, ...]
    walk_forward: tuple[Fold, ...] = ()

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
