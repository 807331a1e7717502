"""What became of each of the panel's bars."""

import numpy as np
from pydantic import BaseModel, Field

from localagent.formula.kernels.floats import Floats, Mask
from localagent.scoring.quotes import on_entry_day
from localagent.scoring.scorer import Scorer


class LeftOut(BaseModel, frozen=True):
    """Bars without a score, each counted under the first reason that applies."""

    not_included: int = Field(description="Outside the universe or the dates")
    no_value: int = Field(description="The factor has no value")
    no_future: int = Field(description="The exit is after the data ends")
    halted: int = Field(description="No bar on the entry day")
    limit_locked: int = Field(description="Locked at a price limit on the entry day")
    date_skipped: int = Field(description="Under five stocks that day, or all alike")

    def reasons(self) -> list[tuple[str, int]]:
        """The reasons that apply to any bar, in words."""
        return [(str(LeftOut.model_fields[name].description), bars) for name, bars in self if bars]


def sift_bars(scorer: Scorer, factor: Floats, daily_rank_ic: Floats) -> tuple[Mask, LeftOut]:
    """The bars that were scored, and why the others were not."""
    quotes, dates = scorer.quotes, len(factor)
    tests = {
        "not_included": quotes.rows >= 0,
        "no_value": ~np.isnan(factor),
        "no_future": np.arange(dates)[:, None] < max(dates - scorer.delay - scorer.horizon, 0),
        "halted": on_entry_day(quotes.close > 0, scorer.delay),
        "limit_locked": on_entry_day(quotes.can_enter, scorer.delay),
        "date_skipped": ~np.isnan(daily_rank_ic)[:, None],
    }
    kept, counts = ~np.isnan(quotes.close), {}
    for reason, passes in tests.items():
        counts[reason] = int(np.count_nonzero(kept & ~passes))
        kept &= passes
    return kept, LeftOut(**counts)
