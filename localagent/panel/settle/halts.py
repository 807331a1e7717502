"""Which rows are bars, and what the others still tell."""

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import PRICES, key_of
from localagent.panel.log import listed, quoted
from localagent.panel.settle import words
from localagent.panel.settle.bars import Bars, Mask

DELISTING = "#delisting"


def choose_close(bars: Bars) -> None:
    """Where there is only an adjusted close, it is the close."""
    if "close" in bars and bars.frame["close"].count():
        return
    adjusted = {f"adj_{name}": name for name in PRICES if f"adj_{name}" in bars}
    bars.log.mapping[:] = [(header, adjusted.get(name, name)) for header, name in bars.log.mapping]
    bars.frame = bars.frame.drop(*adjusted.values(), strict=False).rename(adjusted)


def clear_return_codes(bars: Bars) -> None:
    for name in bars.named(words.RETURNS_WITH_CODES):
        if (coded := np.isin(bars[name], words.CRSP_CODES)).any():
            bars[name] = np.where(coded, np.nan, bars[name])
            bars.warn(coded, f"{quoted(bars.header(name))} holds a code such as -66 in {{}}, read as missing")


def drop_halts(bars: Bars) -> None:
    """A delisting return, which often stands on a row without a price, moves to the stock's last bar."""
    frame, stocks, close = bars.frame, bars.stocks, bars["close"]
    unpriced = np.isnan(close) | (close == 0)
    if (close < 0).any():  # Prices adjusted by subtraction pass through zero.
        unpriced &= np.isnan(close) | stocks.spread(stocks.count(close < 0) < 3)
    halted = unpriced.copy()
    for name in frame.columns:
        if marks := words.HALT_FLAGS.get(key_of(name)):
            halted |= frame[name].cast(pl.String).is_in(marks).fill_null(False).to_numpy()
    if "volume" in bars and (idle := bars["volume"] == 0).any():
        halted |= idle & stocks.spread(stocks.count(bars["volume"] > 0) > 0)
    delistings = _move_delisting_returns(bars, halted)
    bars.warn(unpriced & ~delistings, "Left out {} with no close, as halted days")
    bars.warn(halted & ~unpriced & ~delistings, "Left out {} with no volume or a halt flag, as halted days")
    bars.log.halted_rows += int(halted.sum())
    _drop(bars, halted)


def drop_impossible(bars: Bars) -> None:
    negative = bars["close"] <= 0
    bars.warn(negative, "Left out {} with a negative close")
    _drop(bars, negative)
    for name in (*PRICES, "volume", "amount"):
        if name in bars and (wrong := bars[name] <= 0 if name in PRICES else bars[name] < 0).any():
            cause = "zero or less" if name in PRICES else "negative"
            bars.warn(wrong, f"The {name} is {cause} in {{}}, and was read as missing")
            bars[name] = np.where(wrong, np.nan, bars[name])
    if empty := [c.name for c in bars.frame if c.null_count() == len(bars) and c.name not in bars.log.joined_columns]:
        bars.log.warn(f"Left out columns that hold no values: {listed(empty)}.")
        bars.frame = bars.frame.drop(empty)


def _drop(bars: Bars, rows: Mask) -> None:
    if rows.all():
        raise InputError(f"{bars.log.sources[0]} has no rows with a closing price")
    bars.drop(rows)


def _move_delisting_returns(bars: Bars, halted: Mask) -> Mask:
    """Returns the rows that held one."""
    names = bars.named(words.DELISTING_RETURNS)
    if not names:
        return np.zeros(len(bars), bool)
    stocks, given, rows = bars.stocks, bars[names[0]], np.arange(len(bars))
    last_bar = np.maximum.reduceat(np.where(halted, -1, rows), stocks.starts)
    stated = np.maximum.reduceat(np.where(np.isnan(given), -1, rows), stocks.starts)
    # Some files fill the column with zeros, or repeat the figure on every row.
    ended = (last_bar >= 0) & (stated >= last_bar) & (given[stated] != 0) & (given[stated] >= -1)
    if ended.any():
        moved = np.full(len(bars), np.nan)
        moved[last_bar[ended]] = given[stated[ended]]
        bars[DELISTING] = moved
        bars.log.warn(f"The scores count the delisting returns in {quoted(bars.header(names[0]))}: {bars.some(ended)}.")
    for name in (*names, *bars.named(words.DELISTING_DETAILS)):
        bars.log.unusable[name] = (
            f"{name} is known only after a stock's last bar, so the scores use it and formulas cannot"
        )
    return halted & ~np.isnan(given)
