"""What a user can choose about a search."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Objective = Literal["residual_rank_ic", "rank_ic", "ic"]
MAX_TRIALS = 100_000
MAX_KNOWN = 30
RULES = 2
"""The edition of the rules for staying on the idea. A run records it, so that a search under the first replays."""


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
    minutes: float | None = Field(default=None, gt=0)
