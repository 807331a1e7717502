"""Prices adjusted by subtracting dividends, whose ratios are no returns and which can pass through zero."""

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.panel.settle import words
from localagent.panel.settle.bars import Bars, Floats, Mask, median, rounding_error, share
from localagent.panel.settle.paid import paid_price, price_range, typical_price
from localagent.panel.settle.tracking import tracked

SOURCE = "amount / volume"
SPAN = 5
"""Bars over which changes are compared: enough to drown the noise in one day's average price."""
STOCKS_TESTED = 60


def undo_subtraction(bars: Bars) -> None:
    """Between two actions, the traded price is a * written + b. Amount / volume gives both."""
    through_zero, paid = _through_zero(bars), paid_price(bars)
    if paid is None:
        if through_zero.any():
            raise subtraction_error(bars, through_zero)
        return
    gap = np.log10(paid[bars.sample] / bars["close"][bars.sample])
    if not through_zero.any() and (share(np.abs(gap - gap.round()) > 0.02) < 0.01 or not _seems_subtracted(bars)):
        return
    stocks, typical, (low, high) = bars.stocks, typical_price(bars, paid), price_range(bars)
    ratio, error = _true_over_written(bars, paid, typical)
    chosen = through_zero | (ratio < 0.99 - error / 4) | (ratio > 1.03 + error)
    slope = _slopes(bars, paid, typical)
    unit = 10 ** np.round(np.log10(median(slope[stocks.ends])) - 0.1)
    paid, slope = paid / unit, _snapped(slope / unit)
    slack = 0.003 * paid + 2 * slope * rounding_error(bars["close"])
    seen, bounds = paid - slope * typical, (paid - slope * high - slack, paid - slope * low + slack)
    offset, steady = tracked(stocks, chosen, seen, *bounds, 0.004 * paid[stocks.ends])
    steady &= stocks.count(~(slope * bars["close"] + offset > 0)) == 0
    if (through_zero & ~steady).any():
        raise subtraction_error(bars, through_zero & ~steady)
    if not steady.any():
        return
    rows = stocks.spread(steady)
    slope, offset = np.where(rows, slope, 1), np.where(rows, offset, 0)
    bars.adjust(_steps(bars, bars["close"], slope, offset), SOURCE)
    for name in (name for name in ("open", "high", "low", "close", *bars.named(words.PREVIOUS_CLOSES)) if name in bars):
        bars[name] = slope * bars[name] + offset
        bars.estimated.add(name)
    for name in bars.named(words.CHANGES):
        bars.log.unusable[name] = f"{name} comes from prices adjusted by subtraction: use returns, or pass --no-adjust"
    bars.log.warn(
        f"The prices of {bars.some(steady)} were adjusted by subtracting dividends, which distorts returns, so the "
        f"traded prices were estimated from {SOURCE}; --no-adjust leaves them as written."
    )


def subtractive_steps(bars: Bars, chosen: Mask, steps: Floats) -> Floats:
    """`steps`, redone for those of the chosen stocks whose adjusted close is a * close + b between actions."""
    close, adjusted = bars["close"], bars["adj_close"]
    slope = _snapped(_slopes(bars, close, adjusted))
    seen, slack = close - slope * adjusted, 0.002 * close + 2 * slope * rounding_error(adjusted)
    offset, steady = tracked(bars.stocks, chosen, seen, seen - slack, seen + slack, np.zeros(len(chosen)))
    redone = _steps(bars, adjusted, slope, offset)
    return np.where(bars.stocks.spread(steady), np.where(np.abs(redone - 1) > 0.002, redone, 1), steps)


def subtraction_error(bars: Bars, stocks: Mask) -> InputError:
    return InputError(
        f"the prices of {bars.some(stocks)} were adjusted by subtracting dividends, so their ratios are not returns. "
        "Export them unadjusted, or with the amount and volume; --no-adjust takes them as written"
    )


def _through_zero(bars: Bars) -> Mask:
    """Stocks whose price sinks below zero by degrees, unlike a sign that marks a quote or a code for no value."""
    stocks, close = bars.stocks, bars["close"]
    if not (negative := close < 0).any():
        return np.zeros(len(stocks), bool)
    before = stocks.previous(close)
    wandering = stocks.count(negative & (before < 0) & (close != before)) >= 2
    nearest, farthest = (extreme.reduceat(np.abs(close), stocks.starts) for extreme in (np.minimum, np.maximum))
    flips = stocks.count((close * before < 0) & (np.abs(close + before) < 0.1 * np.abs(close)))
    by_degrees = (nearest < 0.2 * farthest) & (2 * flips <= stocks.count(close * before < 0))
    return np.asarray(wandering & (by_degrees | (stocks.count(negative) == stocks.lengths)))


def _seems_subtracted(bars: Bars) -> bool:
    stocks = bars.stocks
    tested = np.arange(len(stocks)) % (len(stocks) // STOCKS_TESTED + 1) == 0
    some = Bars(bars.frame.filter(pl.Series(stocks.spread(tested))), bars.log)
    if (paid := paid_price(some)) is None:
        return False
    ratio, error = _true_over_written(some, paid, typical_price(some, paid))
    if np.isfinite(ratio).sum() >= 20 and median(ratio) < 0.985:
        return True
    # A single stock keeps its vendor's prices unless they are far out.
    return share(np.abs(ratio - 1) - error > (0.05 if len(stocks) > 1 else 0.25)) >= 0.04


def _true_over_written(bars: Bars, paid: Floats, typical: Floats) -> tuple[Floats, Floats]:
    """For each stock, its usual true return over the written one, and how far that figure may be out."""
    stocks = bars.stocks
    true, written = (np.log(price / stocks.previous(price, SPAN)) for price in (paid, typical))
    # Choosing the large moves by either one alone would pick its noise too, and bias the ratio.
    ratios = np.where(np.abs(true + written) > 0.05, true / written, np.nan)
    count = stocks.count(np.isfinite(ratios))
    related = stocks.count(ratios > 0) > 0.85 * count
    middle = stocks.median(ratios)
    # Overlapping spans are not independent, and without a range the average price is only roughly known.
    error = 6 * stocks.median(np.abs(ratios - stocks.spread(middle))) / np.sqrt(count) + 0.04 * ("high" not in bars)
    return np.where(related & (count >= 8), middle, np.nan), error


def _slopes(bars: Bars, traded: Floats, written: Floats) -> Floats:
    """The change in the traded price for each unit of the written one, which only a split alters."""
    stock = bars.stocks.spread(np.arange(len(bars.stocks)))
    table = pl.DataFrame({"stock": stock, "y": traded, "x": written}, nan_to_null=True)
    dx, dy = (pl.col(name).diff().over("stock") for name in "xy")
    daily = (dy / dx).replace([np.inf, -np.inf], None).fill_nan(None)
    table = table.with_columns(dx=dx, dy=dy, daily=daily)
    table = table.with_columns(local=pl.col("daily").rolling_median(21, min_samples=1, center=True).over("stock"))
    is_split = ((pl.col("dy") - pl.col("local") * pl.col("dx")) / pl.col("y")).abs() > 0.08
    table = table.with_columns(spell=(is_split | (pl.col("stock").diff() != 0)).fill_null(False).cum_sum())
    dx, dy = (pl.col(name).diff(SPAN).over("spell") for name in "xy")
    table = table.with_columns(ratio=pl.when((dy + pl.col("local") * dx).abs() > 0.03 * pl.col("y")).then(dy / dx))
    enough = pl.col("ratio").count() >= SPAN
    slope = pl.when(enough).then(pl.col("ratio").median()).otherwise(pl.col("local").median())
    return table.select(slope.over("spell")).to_series().to_numpy()


def _snapped(slope: Floats) -> Floats:
    return np.where(np.abs(slope - 1) < 0.07, 1, slope)


def _steps(bars: Bars, written: Floats, slope: Floats, offset: Floats) -> Floats:
    """The close before each bar on its own day's basis, over the same on this bar's."""
    before = bars.stocks.previous(written)
    steps = (np.roll(slope, 1) * before + np.roll(offset, 1)) / (slope * before + offset)
    return np.where(steps > 0, steps, 1)
