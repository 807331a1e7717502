"""What a user can choose about a search."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Objective = Literal["residual_rank_ic", "rank_ic", "ic"]
MAX_TRIALS = 100_000
MAX_KNOWN = 50
DISCOVERY = {"trials": 12_000, "factors": 40}


class SearchOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    trials: int = Field(default=2000, ge=1, le=MAX_TRIALS)
    """The most distinct formulas to score, the model's proposals included."""
    objective: Objective = "residual_rank_ic"
    holdout_start: date | None = None
    """By default the last quarter of the dates is held out."""
    known: tuple[str, ...] = ()
    """Expressions of library factors. A formula is credited only with what it adds to them."""
    discover: bool = False
    """Members may be products of ranks, there need be no idea, and the defaults are those of DISCOVERY."""
    factors: int = Field(default=4, ge=1, le=40)
    """The most members of the set."""
    starts: tuple[str, ...] = ()
    """Expressions of library factors that are tried first."""
    minutes: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """No trial starts after this long."""
    walk_forward: int = Field(default=0, ge=0, le=10)
    """How many earlier periods get a search and a test of their own."""

    @model_validator(mode="before")
    @classmethod
    def _with_discovery_defaults(cls, fields: Any) -> Any:
        return DISCOVERY | fields if isinstance(fields, dict) and fields.get("discover") else fields
