"""Warnings that go with a factor's scores: why one is missing, and when one may mislead."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from localagent.formula.kernels.floats import Mask
from localagent.formula.tree import Call, Name, Node, walk
from localagent.panel.panel import Panel
from localagent.scoring.left_out import LeftOut
from localagent.scoring.ranks import Matrix
from localagent.scoring.scorer import MIN_STOCKS, MIN_STOCKS_FOR_RESIDUAL, Metrics, Scorer, mean_of
from localagent.scoring.significance import newey_west

PRICES = ("open", "high", "low", "close", "vwap")
NEW_BARS = 20


def missing_scores(scorer: Scorer, metrics: Metrics, left_out: LeftOut) -> Iterator[str]:
    if metrics.rank_ic is None:
        yield f"There are no scores: {_why_no_scores(scorer, metrics, left_out)}."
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
    if not {"high", "low"} <= set(scorer.engine.panel.numeric_columns):
        yield "Without high and low, entries locked at a price limit cannot be seen, so they count in the scores."


def _why_no_scores(scorer: Scorer, metrics: Metrics, left_out: LeftOut) -> str:
    stocks = int((scorer.market.rows >= 0).sum(axis=1).max())
    if not stocks:
        return "no bar is inside the universe and the dates"
    if stocks < MIN_STOCKS:
        return f"they compare at least {MIN_STOCKS} stocks on a date, and no date has more than {stocks}"
    if not metrics.coverage:
        return "the factor has no values"
    if not left_out.date_skipped:
        return f"no value has a forward return, which takes {scorer.delay + scorer.horizon} more dates and an entry"
    return f"on no date do both the factor and the forward return vary across {MIN_STOCKS} or more stocks"


def mixed_bases(node: Node, panel: Panel) -> Iterator[str]:
    if panel.amount_matches_prices is False and _uses_amount(node) and _uses_price_level(node):
        yield (
            "The formula mixes amount with prices, but in this data amount / volume does not match the prices, "
            "probably because only the prices are adjusted. Their ratio can give away future splits and dividends."
        )


def _uses_amount(node: Node) -> bool:
    return Name("amount") in walk(node)


def _uses_price_level(node: Node) -> bool:
    """A return, or one price over another, is the same on any basis."""
    if not isinstance(node, Call):
        return isinstance(node, Name) and node.name in PRICES
    levels = [_uses_price_level(argument) for argument in node.arguments]
    cancels = node.operator == "pct_change" or (node.operator == "/" and all(levels))
    return any(levels) and (not cancels or _uses_amount(node))


def first_bars(scorer: Scorer) -> Mask:
    """The first bars of the stocks that appear after the panel's first date."""
    present = ~np.isnan(scorer.market.close)
    late = ~present[0]
    new = np.zeros_like(present)
    new[:, late] = present[:, late] & (present[:, late].cumsum(axis=0) <= NEW_BARS)
    return new


def without(values: pl.Series, bars: Mask, scorer: Scorer) -> pl.Series:
    return values.clone().scatter(np.sort(scorer.market.rows[bars]), None)


def new_listings(scorer: Scorer, new: Mask, figures: dict[str, tuple[Matrix, Matrix]]) -> Iterator[str]:
    """`figures` are daily series with and without the `new` bars. A change must be large, and stand out from noise."""
    changes = []
    for name, (daily, seasoned) in figures.items():
        before, after, test = mean_of(daily), mean_of(seasoned), newey_west(daily, scorer.horizon)
        if before is None:
            continue
        if after is None or abs(after - before) > max(abs(before) / 10, test.standard_error / 2 if test else 0):
            changes.append(f"{name} goes from {before:.4f} to {'nothing' if after is None else f'{after:.4f}'}")
    if changes:
        yield (
            f"New listings weigh on this result: without their first {NEW_BARS} bars ({np.count_nonzero(new):,} "
            f"scored, with a mean forward return of {scorer.forward_returns[new].mean():.1%}), {', '.join(changes)}. "
            f'--universe "age() > {NEW_BARS}" leaves them out.'
        )
