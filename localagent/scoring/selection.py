"""Which stocks a top-N portfolio holds. The backtest and the morning's list share this one rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from localagent.formula.kernels.floats import Floats, Mask, rounded
from localagent.scoring.quotes import Quotes

Stocks = NDArray[np.intp]


def is_screen(values: Floats) -> bool:
    """Whether a factor only says yes (1) or no (0)."""
    # Nearly every other factor shows itself in a few of its values.
    return all(not ((part != 0) & (part != 1) & ~np.isnan(part)).any() for part in (values[::97], values))


@dataclass(frozen=True)
class Selector:
    quotes: Quotes
    top: int
    keep: int | None
    screen: bool
    """Only the stocks that a screen says yes to are candidates."""

    def ranking(self, values: Floats) -> Stocks:
        """One day's candidates from the highest value down. Ties go by symbol."""
        stocks = np.flatnonzero(values > 0 if self.screen else ~np.isnan(values))
        return stocks[np.argsort(-rounded(values[stocks]), kind="stable")]

    def choose(self, ranking: Stocks, held: Mask, can_buy: Mask, can_sell: Mask) -> Mask:
        chosen = held & ~can_sell
        leaders = ranking[: self.keep or self.top]
        for candidates in (leaders[held[leaders]], ranking[can_buy[ranking]]):
            vacancies = max(self.top - np.count_nonzero(chosen), 0)
            chosen[candidates[~chosen[candidates]][:vacancies]] = True
        return chosen

    def intend(self, ranking: Stocks, held: Mask, day: int, delay: int) -> Mask:
        """What to hold, as far as is known on the signal's day: nobody knows a later day's halts and limits."""
        if delay:
            anything = np.ones_like(held)
            return self.choose(ranking, held, anything, anything)
        return self.choose(ranking, held, self.quotes.close.can_buy[day], self.quotes.close.can_sell[day])
