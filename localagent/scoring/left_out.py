"""What became of each of the panel's bars."""

import numpy as np
from pydantic import BaseModel, Field

from localagent.formula.kernels.floats import Floats, Mask
from localagent.scoring.quotes import on_entry_day
from localagent.scoring.scorer import Scorer


class LeftOut(BaseModel, frozen=True):
    """Bars without a score, each counted under the first reason that applies."""

    not_included: int = Field(description="Outside the universe or the dates")
    suspect: int = Field(description="The bar's prices are suspect")
    no_value: int = Field(description="The factor has no value")
    no_future: int = Field(description="The exit is after the data ends")
    halted: int = Field(description="No bar on the entry day")
    limit_locked: int = Field(description="Limit-up on the entry day")
    date_skipped: int = Field(description="Under five stocks that day, or all alike")

    def reasons(self) -> list[tuple[str, int]]:
        """The reasons that apply to any bar, in words."""
        return [(str(LeftOut.model_fields[name].description), bars) for name, bars in self if bars]


def sift_bars(scorer: Scorer, factor: Floats, daily_rank_ic: Floats) -> tuple[Mask, LeftOut]:
    """The bars that were scored, and why the others were not."""
    quotes, kept, included = scorer.quotes, scorer.rows >= 0, int(scorer.engine.included.sum())
    counts = {"not_included": scorer.engine.layout.size - included, "suspect": included - int(np.count_nonzero(kept))}
    tests = {
        "no_value": ~np.isnan(factor),
        "no_future": np.arange(len(factor))[:, None] < quotes.dates - scorer.delay - scorer.horizon,
        "halted": on_entry_day(quotes.traded, scorer.delay),
        "limit_locked": on_entry_day(quotes.close.can_buy, scorer.delay),
        "date_skipped": ~np.isnan(daily_rank_ic)[:, None],
    }
    for reason, passes in tests.items():
        counts[reason] = int(np.count_nonzero(kept & ~passes))
        kept &= passes
    return kept, LeftOut(**counts)
