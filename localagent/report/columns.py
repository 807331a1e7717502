"""The columns of a comparison, in the terminal and on the page alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from localagent.scoring.figures import decimal, p_value, percent

if TYPE_CHECKING:
    from localagent.scoring.comparison import Comparison


@dataclass(frozen=True)
class Column:
    key: str
    short: str
    meaning: str
    write: Callable[[float | None], str]


_SCORES = (
    Column("rank_ic", "Rank IC", "Mean daily rank correlation with the forward return", partial(decimal, places=4)),
    Column("rank_ic_t", "t", "The rank IC's Newey–West t-statistic", partial(decimal, places=1)),
    Column("p_adjusted", "Holm p", "Its p-value, corrected for all the factors here", p_value),
    Column("rank_ic_12m", "12m", "The rank IC over the last 12 months", decimal),
    Column("rank_ic_3m", "3m", "The rank IC over the last 3 months", decimal),
    Column("residual_rank_ic", "Beyond", "The rank IC beyond liquidity, reversal and volatility", decimal),
    Column("rank_icir", "IR", "The rank IC over its daily standard deviation", partial(decimal, places=2)),
    Column("ic", "IC", "Mean daily Pearson correlation with the forward return", decimal),
    Column("coverage", "Coverage", "The share of bars with a value", partial(percent, places=0)),
)
_CONTROLLED = (Column("controlled_rank_ic", "Controlled", "The rank IC beyond the styles and your controls", decimal),)
_TOP = (
    Column("top_return", "Top", "The top-N portfolio's return a year, after costs", percent),
    Column("top_excess", "Excess", "Its return a year over the benchmark", percent),
    Column("top_information_ratio", "Top IR", "Its information ratio", partial(decimal, places=2)),
    Column("top_drawdown", "Drawdown", "Its deepest fall from a peak", partial(percent, places=0)),
    Column("top_turnover", "Turnover", "The share of it replaced at a rebalance", partial(percent, places=0)),
)


def columns_of(comparison: "Comparison") -> tuple[Column, ...]:
    options = comparison.options
    return _SCORES + (_CONTROLLED if options.controls else ()) + (_TOP if options.top else ())
