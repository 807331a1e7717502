"""Prices that were never traded: a few days in other units, and lone bad ticks."""

import numpy as np
import polars as pl

from localagent.panel.settle import words
from localagent.panel.settle.bars import Bars, Floats, Mask, Rows
from localagent.panel.settle.paid import paid_price

SUSPECT = "#suspect"
JUMP = 1.3
SURE_JUMP = 1.8
"""From this size on, a spike that nothing bears out is no bar. A smaller one is only kept out of the scores."""
LONG_BAR_JUMP = 8
"""Over weeks or months, a stock can well triple and fall back."""
FEWEST_BARS = 10
LONGEST_SLIP = 10
"""Bars at either end of a series that may be in other units; more are taken for a change of the share."""
VOLUME_SURGE = 3
OUTSIDE_RANGE = 1.1


def repair_units(bars: Bars) -> None:
    """Pence for pounds, or a lost decimal point: the price jumps by a power of ten."""
    stocks, close = bars.stocks, bars["close"]
    rows, ratios = _jumps(bars)
    powers = np.log10(ratios).round()
    is_round = (powers != 0) & (np.abs(np.log10(ratios) - powers) < 0.07)
    if not is_round.any():
        return
    pending = list(zip(rows[is_round].tolist(), powers[is_round].tolist(), stocks.of(rows[is_round]), strict=True))
    scale, lasting = np.ones(len(bars)), np.ones(len(bars))
    while pending:
        row, power, stock = pending.pop(0)
        start, end = stocks.starts[stock], stocks.ends[stock] + 1
        returns = bool(pending) and pending[0][1:] == (-power, stock)
        if returns and not _is_declared(bars, row) and (abs(power) > 1 or pending[0][0] - row <= LONGEST_SLIP):
            scale[row : pending.pop(0)[0]] = 10**-power
        elif abs(power) == 1 or _is_declared(bars, row):
            continue
        elif end - row <= min(LONGEST_SLIP, row - start):
            scale[row:end] = 10**-power
        elif row - start <= LONGEST_SLIP:
            scale[start:row] = 10**power
        else:
            lasting[row] = 10**-power
    if (wrong := scale != 1).any():
        others = bars.named((*words.UP_LIMITS, *words.DOWN_LIMITS, *words.QUOTES, *words.PREVIOUS_CLOSES))
        for name in (name for name in ("open", "high", "low", "close", "vwap", *others) if name in bars):
            off = np.abs(np.log10(bars[name] / close / scale)) > 0.5
            bars[name] = np.where(off, bars[name] * scale, bars[name])
        if (paid := paid_price(bars)) is not None:  # An amount that was worked out from those prices.
            ratio = paid / close
            off = np.abs(np.log10(ratio / stocks.spread(stocks.median(ratio)))) < 0.5
            bars["amount"] = np.where(off, bars["amount"] * scale, bars["amount"])
        bars.repaired(wrong, "Rescaled the prices of {} that were in other units, by a power of ten")
    bars.repaired(lasting != 1, "A lasting jump by a power of ten in {} was taken for a change of units")
    bars.adjust(lasting, "jumps by a power of ten")


def drop_bad_ticks(bars: Bars, *, daily: bool) -> None:
    suspect, bad = _outside_own_range(bars), np.zeros(len(bars), bool)
    if suspect.any():
        bars["close"] = np.where(suspect, (bars["high"] + bars["low"]) / 2, bars["close"])
        bars.repaired(suspect, "The close is a bad tick in {}, and was read as the middle of the day's range")
    rows, ratios = _jumps(bars)
    size = np.log(ratios)
    undone = (np.diff(rows) == 1) & (np.abs(size[:-1] + size[1:]) < np.minimum(0.2 * np.abs(size[:-1]), 0.15))
    spikes, size = rows[:-1][undone], np.abs(size[:-1][undone])
    doubtful = _unconfirmed(bars, spikes) & (daily | (size > np.log(LONG_BAR_JUMP)))
    bad[spikes[doubtful & (size >= np.log(SURE_JUMP))]] = True
    suspect[smaller := spikes[doubtful & (size < np.log(SURE_JUMP))]] = True
    if suspect.any():
        known = pl.col(SUSPECT) if SUSPECT in bars.frame.columns else pl.lit(False)
        bars.frame = bars.frame.with_columns((known | pl.Series(suspect)).alias(SUSPECT))
    bars.repaired(smaller, "The scores do not trade on {} with a jump that the next bar undoes")
    bars.repaired(bad, "Left out {} with a bad tick: a large jump that the next bar undoes")
    bars.drop(bad)


def _jumps(bars: Bars) -> tuple[Rows, Floats]:
    """Large moves, in stocks with enough calm bars for them to stand out."""
    stocks = bars.stocks
    ratios = stocks.steps(bars["close"])
    rows = np.flatnonzero((ratios > JUMP) | (ratios < 1 / JUMP))
    stock = stocks.of(rows)
    calm = (stocks.lengths >= FEWEST_BARS) & (np.bincount(stock, minlength=len(stocks)) <= 2 + 0.1 * stocks.lengths)
    return rows[calm[stock]], ratios[rows[calm[stock]]]


def _is_declared(bars: Bars, row: int) -> bool:
    """Whether the file's own adjustment changes as much on that bar."""
    pair = bars.frame.slice(row - 1, 2)
    factors = [pair[name] for name in ("adj_factor", "adj_divisor", *bars.named(words.SPLITS)) if name in bars]
    factors += [pair["adj_close"] / pair["close"]] if "adj_close" in bars else []
    changes = [np.abs(np.diff(np.log10(np.where(f.to_numpy() > 0, f.to_numpy(), 1)))[0]) for f in factors]
    return any(change > 0.9 for change in changes) and not _is_lone(bars, row)


def _is_lone(bars: Bars, row: int) -> bool:
    """Whether the close moved without the rest of its bar."""
    return "high" in bars and bool(
        abs(np.log10(bars.frame["high"].slice(row, 1).to_numpy()[0] / bars["close"][row])) > 0.5
    )


def _outside_own_range(bars: Bars) -> Mask:
    """The close has left its own bar, which stayed near the close before. That much is plain on the day."""
    bad = np.zeros(len(bars), bool)
    if "high" not in bars or "low" not in bars:
        return bad
    close, high, low = bars["close"], bars["high"], bars["low"]
    outside = (close > high * OUTSIDE_RANGE) | (close * OUTSIDE_RANGE < low)
    rows = np.setdiff1d(np.flatnonzero(outside), bars.stocks.starts)
    before = rows - 1
    was_inside = (close[before] <= high[before] * 1.001) & (close[before] * 1.001 >= low[before])
    rows = rows[was_inside & (low[rows] <= high[rows])]
    middle = np.sqrt(high[rows] * low[rows])
    bad[rows] = 2 * np.abs(np.log(middle / close[rows - 1])) < np.abs(np.log(close[rows] / close[rows - 1]))
    return bad


def _unconfirmed(bars: Bars, spikes: Rows) -> Mask:
    """A true spike comes with heavy trading, or is a few ticks of a penny stock."""
    if not len(spikes):
        return np.zeros(0, bool)
    close = bars["close"]
    doubtful = np.abs(close[spikes] - close[spikes - 1]) > 0.1
    if "volume" in bars:
        doubtful &= ~(bars["volume"][spikes] > VOLUME_SURGE * bars.stocks.around(bars["volume"], spikes, -10, -1))
    return doubtful


def clear_other_ticks(bars: Bars) -> None:
    """An open, high or low that is several times off both this close and the last, in a stock where that is rare."""
    close = bars["close"]
    for name in (name for name in ("open", "high", "low") if name in bars):
        ratio = bars[name] / close
        rows = np.flatnonzero((ratio > 4) | (ratio < 1 / 4))
        stock = bars.stocks.of(rows)
        rare = np.bincount(stock)[stock] <= np.minimum(3, bars.stocks.lengths[stock] // FEWEST_BARS)
        calm = np.abs(np.log(close[rows] / close[rows - 1])) < np.log(JUMP)
        if len(rows := rows[rare & calm]):
            bars.repaired(rows, f"The {name} is a bad tick in {{}}, and was read as missing")
            bars.frame = bars.frame.with_columns(bars.frame[name].scatter(rows, None))
