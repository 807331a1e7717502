"""Splits that nothing in the file declares, where the prices themselves leave no other reading."""

from datetime import date

import numpy as np
import polars as pl

from localagent.panel.aliases import vendor_column
from localagent.panel.log import counted
from localagent.panel.price_limits import CHINEXT_REFORM, LIMITS, boards
from localagent.panel.settle.bars import FACTOR, Bars, Floats, Mask, Rows, rounding_error
from localagent.panel.settle.subtraction import subtraction_error

FIRST_LIMITS = date(1997, 1, 1)
FREE_BARS = 5
"""A new listing has no price limit on its first bars."""
MARGIN = 0.03
FEWEST_BARS = 15
ROUND_RATIOS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50])
ROUND_TOLERANCE = 0.035


def adjust_for_gaps(bars: Bars, *, daily: bool) -> None:
    close = bars["close"] * bars[FACTOR] if FACTOR in bars else bars["close"]
    moves = bars.stocks.steps(close)
    rows = np.flatnonzero((moves < 0.9) | (moves > 1.1))
    overnight = moves[rows]
    if "open" in bars and "open" not in bars.log.unusable and ("close" in bars.estimated) == ("open" in bars.estimated):
        opening = overnight * bars["open"][rows] / bars["close"][rows]
        overnight = np.where(np.isnan(opening), overnight, opening)
    found = np.ones(len(rows))
    # Only the large moves are kept, as most panels have few.
    for find, source, reason in (
        (_by_share_count, "the share count", "matched by the share count"),
        (_beyond_limits, "gaps beyond the price limit", "beyond the price limit"),
        (_by_round_ratio, "jumps by a round ratio", "by a round ratio, of which the file has too many for chance"),
    ):
        left = found == 1
        if not left.any() or not (daily or find is _by_share_count):
            continue
        found[left] = find(bars, rows[left], overnight[left], moves[rows[left]])
        if len(acts := rows[left & (found != 1)]):
            steps = np.ones(len(bars))
            steps[acts] = found[left & (found != 1)]
            bars.adjust(steps, source)
            bars.log.warn(
                f"Took {counted(len(acts), 'overnight gap')} {reason} for splits, such as {bars.example(acts[0])}. "
                "To be exact, --join an adjustment factor; --no-adjust leaves them as moves."
            )


def _by_share_count(bars: Bars, rows: Rows, overnight: Floats, moves: Floats) -> Floats:
    """The number of shares changes overnight by the inverse of the price."""
    if name := vendor_column("shares", bars.own_numbers):
        shares = bars[name]
    elif name := vendor_column("cap", bars.own_numbers):
        shares = bars[name] / bars["close"]
    else:
        return np.ones(len(rows))
    ratio = shares[rows] / shares[rows - 1]
    # A market value that is carried forward from an earlier date says nothing about today's shares.
    fresh = bars[name][rows] != bars[name][rows - 1]
    size = np.abs(np.log(ratio))
    fits = fresh & (size > 0.17) & (np.abs(np.log(overnight * ratio)) < np.minimum(0.25 * size, 0.15))
    if FACTOR in bars:
        fits &= bars[FACTOR][rows] == bars[FACTOR][rows - 1]
    return np.where(fits, ratio, 1)


def _beyond_limits(bars: Bars, rows: Rows, overnight: Floats, moves: Floats) -> Floats:
    """An A-share cannot fall further than its limit, except when it lists, relists or is about to be delisted."""
    stocks, stock, dates = bars.stocks, bars.stocks.of(rows), bars.frame["date"].gather(rows)
    board = boards(stocks.symbols.to_list())
    limit = np.array([LIMITS[each] for each in board])[stock]
    limit[np.array([each == "chinext" for each in board])[stock] & (dates < CHINEXT_REFORM).to_numpy()] = LIMITS["main"]
    limit += MARGIN + 2 * rounding_error(bars["close"]) / bars["close"][rows]
    listed_later = bars.days[stocks.starts[stock]] > bars.days[stocks.starts].min()
    bound = (rows - stocks.starts[stock] >= FREE_BARS * listed_later) & (dates >= FIRST_LIMITS).to_numpy()
    bound &= stocks.lengths[stock] >= FEWEST_BARS
    falls, rises = bound & (overnight < 1 - limit), bound & (moves > 1 + limit)
    if not falls.any() and not rises.any():
        return np.ones(len(rows))
    missed = bars.missed_dates(rows)
    _refuse_if_subtracted(bars, rows[rises & (missed == 0)])
    certain = int((falls & (missed == 0)).sum())
    if certain <= 3 * (rises & (missed == 0)).sum() or certain > 2 + 0.02 * len(bars):
        falls &= (missed > 0) & (missed < 10) & (certain == 0) & (not rises.any())  # No limit holds in this data.
    # A day with no limit comes after a long halt, and mostly ranges widely.
    falls &= (missed < 10) | ((missed < 240) & _keeps_within(bars, rows, limit) & _goes_on(bars, rows))
    ratio = 1 / overnight
    halves, tenths = (2 * ratio).round() / 2, (10 * ratio).round() / 10
    ratio = np.where(np.abs(ratio / halves - 1) < 0.025, halves, tenths)
    # After an open far from the close before, the ratio may be off by so much that the day would break its limit.
    lowest, highest = np.ceil(10 * (1 - limit) / moves) / 10, np.floor(10 * (1 + limit) / moves) / 10
    breaks = (np.abs(moves * ratio - 1) > limit) & (missed < 10) & (lowest <= highest)
    return np.where(falls, np.where(breaks, ratio.clip(lowest, highest), ratio), 1)


def _keeps_within(bars: Bars, rows: Rows, limit: Floats) -> Mask:
    if "high" not in bars or "low" not in bars:
        return np.ones(len(rows), bool)
    return ~(bars["high"][rows] / bars["low"][rows] > (1 + limit) / (1 - limit))


def _goes_on(bars: Bars, rows: Rows) -> Mask:
    """Not a stock's last weeks before delisting, which open with no limit and are often named for it."""
    ends = bars.stocks.ends[bars.stocks.of(rows)]
    going = (ends - rows > 30) | (bars.days[ends] == bars.days[bars.stocks.ends].max())
    if name := vendor_column("name", (name for name, dtype in bars.frame.schema.items() if dtype == pl.String)):
        going &= ~bars.frame[name].gather(rows).str.contains("退").fill_null(False).to_numpy()
    return np.asarray(going)


def _refuse_if_subtracted(bars: Bars, rises: Rows) -> None:
    """A few stocks keep rising beyond their limit, and only while their price is small."""
    stocks, close = bars.stocks, bars["close"]
    highest = np.maximum.reduceat(close, stocks.starts)[stocks.of(rises)]
    small = rises[(close[rises] < 3) & (close[rises - 1] < 0.6 * highest)]
    distorted = np.bincount(stocks.of(small), minlength=len(stocks)) >= 4
    if distorted.any() and len(small) > 0.6 * len(rises):
        raise subtraction_error(bars, distorted)


def _by_round_ratio(bars: Bars, rows: Rows, overnight: Floats, moves: Floats) -> Floats:
    """A lone halving may be a crash. Where most large gaps are by round ratios, on calm days, they are splits."""
    size = np.abs(np.log(overnight))
    large = (size > np.log(1.4)) & (np.abs(np.log(moves / overnight)) < 0.15)
    large &= bars.stocks.lengths[bars.stocks.of(rows)] >= FEWEST_BARS
    if not large.any() or "volume" not in bars:
        return np.ones(len(rows))
    errors = np.abs(size[:, None] - np.log(ROUND_RATIOS))
    ratio = ROUND_RATIOS[errors.argmin(axis=1)] ** -np.sign(np.log(overnight))
    surge = bars["volume"][rows] / bars.stocks.around(bars["volume"], rows, -20, -1)
    like_split = large & (errors.min(axis=1) < ROUND_TOLERANCE) & (surge < 3 * ratio) & ((ratio > 1) | (ratio < 0.3))
    # A crash that leaves the number of shares traded as it was is no split.
    like_split &= np.abs(np.log(surge / ratio)) < np.abs(np.log(surge)) + 0.3
    if like_split.sum() >= max(3, large.sum() / 2):
        return np.where(like_split, ratio, 1)
    if len(doubtful := rows[like_split]):
        bars.log.warn(
            f"Kept {counted(len(doubtful), 'overnight jump')} by a round ratio as moves, such as "
            f"{bars.example(doubtful[0])}; if they are splits, --join an adjustment factor."
        )
    return np.ones(len(rows))
