"""Cutting a panel's dates into a search period, a gap and a holdout."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise

from localagent.errors import InputError
from localagent.panel.panel import Panel

MIN_SEARCH_DATES, SEARCH_HORIZONS = 60, 8
MIN_HOLDOUT_DATES, HOLDOUT_HORIZONS = 20, 4


@dataclass(frozen=True)
class Split:
    search_start: date
    search_end: date
    holdout_start: date
    holdout_end: date
    horizon: int
    delay: int

    @classmethod
    def of(
        cls, panel: Panel, holdout_start: date | None, horizon: int, delay: int, start: date | None, end: date | None
    ) -> "Split":
        """Only the calendar is read. The gap is as long as a forward return reaches."""
        calendar: list[date] = panel.frame["date"].unique().sort().to_list()
        dates = [day for day in calendar if (start or date.min) <= day <= (end or date.max)]
        gap = horizon + delay
        before = len(dates) * 3 // 4 if holdout_start is None else sum(day < holdout_start for day in dates)
        search_needs = max(MIN_SEARCH_DATES, SEARCH_HORIZONS * horizon) + 2 * gap
        holdout_needs = max(MIN_HOLDOUT_DATES, HOLDOUT_HORIZONS * horizon) + gap
        if before < search_needs or len(dates) - before < holdout_needs:
            advice = "give a longer panel or a shorter horizon"
            if len(dates) >= search_needs + holdout_needs:
                advice = f"choose a --holdout-start from {dates[search_needs]} to {dates[-holdout_needs]}"
            raise InputError(
                f"a search at horizon {horizon} needs {search_needs} dates before the holdout and {holdout_needs} "
                f"in it, and there are {before} and {len(dates) - before}; {advice}"
            )
        return cls(dates[0], dates[before - gap - 1], dates[before], dates[-1], horizon, delay)

    def searchable(self, panel: Panel) -> Panel:
        """The rows up to the gap, without the warnings, which tell of the whole panel."""
        return replace(panel.before(self.search_end + timedelta(days=1)), warnings=())

    def earlier(self, searchable: Panel, folds: int) -> list["Split"]:
        """Splits whose holdouts are equal parts of the second half of the search period."""
        dates = searchable.frame["date"].unique().sort()
        dates = dates.filter(dates >= self.search_start)
        cuts = [len(dates) * (folds + fold) // (2 * folds) for fold in range(folds + 1)] if folds else []
        try:
            return [
                Split.of(searchable, dates[first], self.horizon, self.delay, self.search_start, dates[after - 1])
                for first, after in pairwise(cuts)
            ]
        except InputError:
            raise InputError(
                f"the {len(dates)} dates before the holdout are too few for --walk-forward {folds}"
            ) from None
