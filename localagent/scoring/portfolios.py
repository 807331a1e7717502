"""The portfolios that a factor is judged by: its top and bottom quantiles, and its N highest values."""

from datetime import date
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from localagent.formula.kernels.floats import Floats, rounded
from localagent.scoring.backtest import Backtest
from localagent.scoring.performance import Portfolio
from localagent.scoring.quantiles import assign_quantiles
from localagent.scoring.rules import Rebalance as Rebalance
from localagent.scoring.rules import TradingRules
from localagent.scoring.scorer import Scorer
from localagent.scoring.top import TopPortfolio, top_portfolio


class Portfolios(BaseModel, frozen=True):
    """With too few stocks for quantiles, there is only `top`."""

    long_short: Portfolio | None = None
    long_only: Portfolio | None = None
    """The top quantile's return over the universe's mean."""
    top: TopPortfolio | None = None
    rebalances: int = 0
    dates: tuple[date, ...] = Field(default=(), exclude=True, repr=False)


def run_portfolios(scorer: Scorer, factor: Floats, rules: TradingRules) -> Portfolios | None:
    backtest = Backtest.plan(scorer.quotes, rules, scorer.delay)
    top = top_portfolio(backtest, factor, rules.top) if rules.top else None
    by_quantile = _quantile_portfolios(backtest, factor)
    return Portfolios(top=top, **by_quantile) if top or by_quantile else None


def _quantile_portfolios(backtest: Backtest, factor: Floats) -> dict[str, Any]:
    """A signal with no quantiles means cash until the next one."""
    values, count = factor[backtest.signals], backtest.rules.quantiles
    valid = ~np.isnan(values) & backtest.auction.can_buy[backtest.entries]
    buckets = assign_quantiles(values, valid, count)
    invested = buckets.max(axis=1, initial=0) > 0
    test = backtest.from_first(invested)
    if test is None:
        return {}
    buckets, invested = buckets[-len(test.signals) :], invested[-len(test.signals) :]

    # A stock that cannot be bought has no quantile, but stays in the top if its value is that high. If the top sold
    # such holdings while the universe kept them, a factor with no power would lag by what follows a limit-up.
    values = rounded(values[-len(test.signals) :])
    highest = values >= values.min(axis=1, keepdims=True, initial=np.inf, where=buckets == count)
    members = np.stack([highest, buckets == 1, test.included & invested[:, None]], axis=1)
    top, bottom, everyone = test.hold_all(members, shorts=(False, True, False))
    return {
        "long_short": test.portfolio(top.returns - bottom.returns, top, bottom),
        "long_only": test.portfolio(top.returns - everyone.returns, top),
        "rebalances": len(test.signals),
        "dates": tuple(test.dates),
    }
