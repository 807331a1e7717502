"""Warnings that go with a factor's scores: why one is missing, and when one may mislead."""

from collections.abc import Iterator

import numpy as np

from localagent.formula.checker import nearest
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.kernels.ranking import count_rows
from localagent.formula.tree import Call, Name, Node, Text, parts
from localagent.panel.panel import Panel
from localagent.scoring.left_out import LeftOut
from localagent.scoring.quantiles import Buckets, QuantileReturns
from localagent.scoring.rules import TradingRules
from localagent.scoring.scorer import MIN_STOCKS, MIN_STOCKS_FOR_RESIDUAL, Metrics, Scorer, mean_of
from localagent.scoring.significance import newey_west
from localagent.scoring.top import TopPortfolio

NEW_BARS = 20


def missing_scores(scorer: Scorer, metrics: Metrics, left_out: LeftOut) -> Iterator[str]:
    if metrics.rank_ic is None:
        yield f"There are no scores: {_why_no_scores(scorer, left_out)}."
        return
    if "liquidity" not in scorer.styles:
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


def new_listings(
    scorer: Scorer, values: Floats, scored: Mask, buckets: Buckets, rank_ic: Floats, ic: Floats
) -> Iterator[str]:
    """Score again without the first bars of stocks that appear after the panel's first date.

    A change counts if it is over a twentieth of the figure. Dropping any bars moves a figure a little, so it must also
    be over half its standard error, unless the factor singles those bars out.
    """
    layout = scorer.engine.layout
    late = np.repeat(layout.date_index[layout.starts] > 0, layout.lengths)
    young = late & (layout.bars_before < NEW_BARS)
    new = np.zeros_like(scored)
    new[layout.date_index[young], layout.symbol_index[young]] = True
    new &= scored
    if not new.any():
        return
    older, count = np.where(young, np.nan, values), int(buckets.max())
    figures = {
        "the rank IC": [rank_ic, scorer.daily(older, "rank_ic")],
        "the IC": [ic, scorer.daily(older, "ic")],
        "the top-minus-bottom return": [
            QuantileReturns(kept, scorer.forward_returns, count).daily_spread for kept in (buckets, buckets * ~new)
        ],
    }
    singled_out = any(np.mean(buckets[new] == end) > np.mean(buckets[scored] == end) + 0.5 for end in (1, count))
    changes = []
    for name, (daily, seasoned) in figures.items():
        before, after, test = mean_of(daily), mean_of(seasoned), newey_west(daily, scorer.horizon)
        if before is None:
            continue
        noise = test.standard_error / 2 if test and not singled_out else 0
        if after is None or abs(after - before) > max(abs(before) / 20, noise):
            changes.append(f"{name} goes from {before:.4f} to {'nothing' if after is None else f'{after:.4f}'}")
    if changes:
        yield (
            f"New listings weigh on this result: without their first {NEW_BARS} bars ({np.count_nonzero(new):,} "
            f"scored, with a mean forward return of {scorer.forward_returns[new].mean():.1%}), {', '.join(changes)}. "
            f'--universe "age() > {NEW_BARS}" leaves them out.'
        )
