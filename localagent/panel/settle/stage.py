"""Rows as a vendor wrote them -> a panel. What the data settles is repaired, with one line that says so."""

from dataclasses import replace

import numpy as np
import polars as pl

from localagent.panel.aliases import PRICES, STANDARD
from localagent.panel.log import quoted
from localagent.panel.options import ReadOptions
from localagent.panel.panel import AS_TRADED, AS_WRITTEN, Frequency, Panel
from localagent.panel.settle import calendar, halts, paid, ticks, words
from localagent.panel.settle.bars import FACTOR, Bars
from localagent.panel.settle.columns import align, retire_adjustments
from localagent.panel.settle.factors import apply_adjustment
from localagent.panel.settle.gaps import adjust_for_gaps
from localagent.panel.settle.levels import settle_levels
from localagent.panel.settle.readings import accumulate_events
from localagent.panel.settle.subtraction import undo_subtraction

SMALLEST_SPLIT = 1.095
"""One bonus share for ten. A smaller step is a cash dividend, which leaves the number of shares alone."""


@np.errstate(all="ignore")
def settle(bars: Bars, options: ReadOptions) -> Panel:
    log, frequency = bars.log, _find_bars(bars, options)
    if options.adjust:
        ticks.repair_units(bars)
        ticks.drop_bad_ticks(bars, daily=frequency == "daily")
        apply_adjustment(bars, frequency, options.prices)
        paid.unify_units(bars)
    amount_matches = settle_levels(bars, adjust=options.adjust)
    if options.adjust:
        ticks.clear_other_ticks(bars)
        adjust_for_gaps(bars, daily=frequency == "daily")
    price_factor, share_factor = _factors(bars)
    if options.adjust:
        if price_factor is not None:
            align(bars)
        retire_adjustments(bars)
    partial = calendar.has_partial_last_day(bars)
    return Panel(
        _public(bars.frame),
        tuple(log.warnings),
        amount_matches_prices=amount_matches,
        price_factor=price_factor,
        share_factor=share_factor,
        prices=(*PRICES, *sorted(bars.prices - set(PRICES))),
        estimated=tuple(sorted(bars.estimated)),
        price_basis=_basis(bars, has_splits=share_factor is not None),
        unusable={name: why for name, why in log.unusable.items() if name in bars.frame.columns},
        suspect=bars.frame.get_column(ticks.SUSPECT, default=None),
        delisting_returns=bars.frame.get_column(halts.DELISTING, default=None),
        frequency=frequency,
        partial_last_day=partial,
        survivors_only=calendar.has_survivors_only(bars),
    )


@np.errstate(all="ignore")
def settle_joins(panel: Panel, bars: Bars, options: ReadOptions) -> Panel:
    """`bars` are a settled panel's own, with joined columns."""
    log = bars.log
    log.unusable = {**panel.unusable, **log.unusable}
    if panel.price_factor is None and not panel.estimated and options.adjust and _tells_of_actions(bars):
        kept = {ticks.SUSPECT: panel.suspect, halts.DELISTING: panel.delisting_returns}
        bars.frame = bars.frame.with_columns(column.alias(name) for name, column in kept.items() if column is not None)
        return replace(settle(bars, options.model_copy(update={"all_dates": True})), simulated=panel.simulated)
    if options.adjust and panel.price_factor is not None:
        factor = panel.price_factor.to_numpy()
        align(bars, [1 / factor, bars.stocks.spread(factor[bars.stocks.ends]) / factor])
        retire_adjustments(bars)
    prices = (*panel.prices, *sorted(bars.prices - set(panel.prices)))
    return replace(panel, frame=_public(bars.frame), warnings=tuple(log.warnings), prices=prices, unusable=log.unusable)


def _tells_of_actions(bars: Bars) -> bool:
    names = bars.named((*words.PREVIOUS_CLOSES, *words.CHANGES, *words.SPLITS, *words.DELISTING_RETURNS))
    return bool(bars.log.joined_columns & {"adj_close", "adj_factor", "adj_divisor", "factor", "amount", *names})


def _find_bars(bars: Bars, options: ReadOptions) -> Frequency:
    """Keep the rows on which a stock traded, on the market's dates."""
    halts.choose_close(bars)
    halts.clear_return_codes(bars)
    if options.adjust and len(bars):
        accumulate_events(bars)
    halts.drop_halts(bars)
    frequency = calendar.frequency_of(bars)
    if not options.all_dates:
        if frequency != "daily":
            calendar.align_periods(bars, frequency)
        calendar.drop_stray_dates(bars, frequency)
    if frequency != "daily":
        bars.log.warn(f"These are {frequency} bars: windows, horizons and delays count bars, not days.")
    paid.find_amount(bars, chosen="turnover" in options.columns)
    if options.adjust:
        undo_subtraction(bars)
    halts.drop_impossible(bars)
    return frequency


def _factors(bars: Bars) -> tuple[pl.Series | None, pl.Series | None]:
    """For prices and for volumes. Both start at 1, so that no later action changes an earlier value."""
    if FACTOR not in bars:
        return None, None
    stocks = bars.stocks
    steps = stocks.steps(bars[FACTOR])
    splits = np.where((steps >= SMALLEST_SPLIT) | (steps <= 1 / SMALLEST_SPLIT), steps, 1)
    for name in bars.named(words.SHARE_DIVISORS)[:1]:
        splits = np.where(steps != 1, 1 / stocks.steps(stocks.filled(np.where(bars[name] > 0, bars[name], np.nan))), 1)
    price, shares = (pl.Series(stocks.product(each)) if (each != 1).any() else None for each in (steps, splits))
    return price, shares


def _basis(bars: Bars, *, has_splits: bool) -> str:
    if not bars.sources:
        return "as written, adjusted by the vendor" if bars.estimated else AS_WRITTEN
    # Yahoo's close is adjusted for splits already, and its adjusted close adds the dividends alone.
    unknown = bars.sources == [quoted(bars.header("adj_close"))] and not has_splits
    level = AS_WRITTEN if unknown else f"{AS_TRADED} (estimated)" if bars.estimated else AS_TRADED
    return f"{level}, adjusted from {' and '.join(bars.sources)}"


def _public(frame: pl.DataFrame) -> pl.DataFrame:
    first = [name for name in ("date", "symbol", *STANDARD) if name in frame.columns]
    return frame.select(*first, *(name for name in frame.columns if name not in first and name[0] != "#")).rechunk()
