"""One date's list, and the orders that lead to it from what is held."""

from collections.abc import Collection
from datetime import date
from typing import Literal

import numpy as np
from pydantic import BaseModel

from localagent.formula.kernels.floats import Floats
from localagent.panel.aliases import vendor_column
from localagent.scoring.performance import finite
from localagent.scoring.scorer import Scorer
from localagent.scoring.selection import Selector

FEWEST_RESERVES = 3


class Pick(BaseModel, frozen=True):
    rank: int | None = None
    """Among all the day's candidates. A holding may be none of them."""
    symbol: str
    name: str | None = None
    value: float | None = None
    can_buy: bool
    """At the day's close."""
    status: Literal["limit-up", "limit-down", "halted", "unknown"] | None
    held: bool


class PickList(BaseModel, frozen=True):
    date: date
    picks: tuple[Pick, ...]
    """What to hold, best first."""
    dropped: tuple[Pick, ...]
    """The holdings to sell."""
    reserves: tuple[Pick, ...]
    """The next candidates, which take the places of any that cannot be bought."""


def pick_list(scorer: Scorer, selector: Selector, values: Floats, day: int, holdings: Collection[str] = ()) -> PickList:
    """`values` has one for each stock, on the calendar's `day`."""
    quotes, layout, frame = scorer.quotes, scorer.engine.layout, scorer.engine.panel.frame
    held = quotes.symbols.is_in(list(holdings)).to_numpy()
    ranking = selector.ranking(values)
    chosen = selector.intend(ranking, held, day, scorer.delay)
    ranks = dict(zip(ranking.tolist(), range(1, len(ranking) + 1), strict=True))
    names = vendor_column("name", scorer.engine.panel.text_columns)

    def describe(stock: int) -> Pick:
        can_buy, can_sell = bool(quotes.close.can_buy[day, stock]), bool(quotes.close.can_sell[day, stock])
        row = min(layout.rows[day, stock], layout.starts[stock] + layout.lengths[stock] - 1)
        return Pick(
            rank=ranks.get(stock),
            symbol=quotes.symbols[stock],
            name=frame[names][int(row)] if names else None,
            value=finite(values[stock] + 0.0),
            can_buy=can_buy,
            status=(None if can_sell else "limit-down") if can_buy else ("limit-up" if can_sell else "halted"),
            held=bool(held[stock]),
        )

    def best_first(stocks: list[int]) -> tuple[Pick, ...]:
        return tuple(map(describe, sorted(stocks, key=lambda stock: ranks.get(stock, len(ranks) + 1))))

    return PickList(
        date=quotes.calendar[day],
        picks=best_first(np.flatnonzero(chosen).tolist()),
        dropped=best_first(np.flatnonzero(held & ~chosen).tolist()),
        reserves=best_first(ranking[~chosen[ranking]][: max(FEWEST_RESERVES, selector.top // 5)].tolist())
        if scorer.delay
        else (),
    )
