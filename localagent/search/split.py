"""Cutting a panel's dates into a search period, a gap and a holdout."""

from dataclasses import dataclass
from datetime import date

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
        """A new panel of the rows up to the gap. Warnings and findings about the whole panel are left behind."""
        return Panel(panel.frame.filter(panel.frame["date"] <= self.search_end), simulated=panel.simulated)
