"""Warnings that go with a factor's scores: why one is missing, and when one may mislead."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from localagent.formula.checker import nearest
from localagent.formula.engine.layout import Layout
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.kernels.ranking import count_rows
from localagent.formula.tree import Call, Name, Node, Text, parts
from localagent.panel.panel import Panel
from localagent.scoring.backtest import period_ends
from localagent.scoring.daily import DailyScores
from localagent.scoring.left_out import LeftOut
from localagent.scoring.rules import TradingRules
from localagent.scoring.scorer import MIN_STOCKS, MIN_STOCKS_FOR_RESIDUAL, Metrics, Scorer, mean_of
from localagent.scoring.significance import newey_west
from localagent.scoring.top import TopPortfolio

NEW_BARS = 20


def missing_scores(scorer: Scorer, metrics: Metrics, left_out: LeftOut) -> Iterator[str]:
    if metrics.rank_ic is None:
        yield f"There are no scores: {_why_no_scores(scorer, left_out)}."
        return
    if "liquidity" not in scorer.style_formulas:
        yield "There is no residual rank IC: its liquidity style needs an amount or volume column."
    elif metrics.residual_rank_ic is None:
        yield (
            f"There is no residual rank IC: either no date has {MIN_STOCKS_FOR_RESIDUAL} stocks with the 21 bars "
            "that the styles need, or the styles explain all of the factor."
        )
    if metrics.rank_ic_t is None and metrics.rank_icir is not None:
        yield f"Only {metrics.dates:,} dates are scored, too few for a t-statistic at a horizon of {scorer.horizon}."
    if not {"high", "low"} <= set(scorer.engine.panel.numeric_columns) and not scorer.quotes.a_shares:
        yield "Without high and low, entries locked at a price limit cannot be seen, so they count in the scores."


def _why_no_scores(scorer: Scorer, left_out: LeftOut) -> str:
    stocks = int(count_rows(scorer.rows >= 0).max())
    if stocks < MIN_STOCKS:
        return f"they compare at least {MIN_STOCKS} stocks on a date, and no date has more than {stocks}"
    if not left_out.date_skipped:
        return f"no value has a forward return, which takes {scorer.delay + scorer.horizon} more dates and an entry"
    return f"on no date do both the factor and the forward return vary across {MIN_STOCKS} or more stocks"


def absent_labels(panel: Panel, *formulas: Node | None) -> Iterator[str]:
    """A misspelt label is silent otherwise: `industry != 'Bank'` holds for every bank."""
    for node in parts(*filter(None, formulas)):
        match node:
            case Call(_, (Name(column), Text(label)) | (Text(label), Name(column))):
                labels = panel.frame[column].drop_nulls().unique().sort().to_list()
                if label not in labels:
                    close = nearest(label, labels)
                    advice = f"did you mean {close!r}?" if close else f"its values include {str(labels[:5])[1:-1]}."
                    yield f"No bar's {column} is {label!r}; {advice}"


def backtest_gaps(top: TopPortfolio | None, rules: TradingRules) -> Iterator[str]:
    if rules.top and top is None:
        yield f"There is no top-{rules.top} backtest: no {rules.rebalance} signal has a value and a day to hold it."
    if top and top.daily["benchmark"].has_nulls():
        dates = top.daily.drop_nulls("benchmark")["date"]
        yield f"The benchmark has returns only from {dates[0]} to {dates[-1]}, so excess returns cover those dates."


def missed_signals(factor: Floats, calendar: pl.Series, rules: TradingRules) -> Iterator[str]:
    """A screen that says yes for a day, as a crossing does, is mostly over before a rebalance reads it."""
    ends, (days, stocks) = period_ends(calendar, rules.rebalance), np.nonzero(factor == 1)
    missed = np.count_nonzero(factor[ends[ends.searchsorted(days)], stocks] != 1)
    if 2 * missed > len(days):
        yield (
            f"The top-{rules.top} backtest never trades {missed / len(days):.0%} of this screen's signals: they are "
            f"over before the next {rules.rebalance} rebalance. --rebalance daily trades them all."
        )


def new_cells(layout: Layout) -> Mask | None:
    """The first bars of the stocks that appear after the panel's first date; None if none does."""
    late = np.flatnonzero(layout.date_index[layout.starts] > 0)
    if not len(late):
        return None
    new = np.zeros(layout.shape, np.bool_)
    ages = np.minimum(np.arange(NEW_BARS)[:, None], layout.lengths[late] - 1)
    new[layout.date_index[layout.starts[late] + ages], late] = True
    return new


def new_listings(scores: DailyScores, horizon: int) -> Iterator[str]:
    """Set the scores beside those without the new bars.

    A change counts if it is over a twentieth of the figure. Dropping any bars moves a figure a little, so it must also
    be over half its standard error, unless the factor singles those bars out.
    """
    every, older = scores.all.quantiles, scores.seasoned.quantiles
    by_quantile, new_by_quantile = every.stocks.sum(axis=1), (every.stocks - older.stocks).sum(axis=1)
    if not new_by_quantile.any():
        return
    figures = {
        "the rank IC": (scores.all.rank_ic, scores.seasoned.rank_ic),
        "the IC": (scores.all.ic, scores.seasoned.ic),
        "the top-minus-bottom return": (every.daily_spread, older.daily_spread),
    }
    singled_out = (new_by_quantile / new_by_quantile.sum() > by_quantile / by_quantile.sum() + 0.5)[[0, -1]].any()
    changes = []
    for name, (daily, seasoned) in figures.items():
        before, after, test = mean_of(daily), mean_of(seasoned), newey_west(daily, horizon)
        if before is None:
            continue
        noise = test.standard_error / 2 if test and not singled_out else 0
        if after is None or abs(after - before) > max(abs(before) / 20, noise):
            changes.append(f"{name} goes from {before:.4f} to {'nothing' if after is None else f'{after:.4f}'}")
    if changes:
        mean_return = (every.totals - older.totals).sum() / new_by_quantile.sum()
        yield (
            f"New listings weigh on this result: without their first {NEW_BARS} bars ({new_by_quantile.sum():,.0f} "
            f"scored, with a mean forward return of {mean_return:.1%}), {', '.join(changes)}. "
            f'--universe "age() > {NEW_BARS}" leaves them out.'
        )
