"""What amount / volume or the day's range tells of the prices: a vwap, or the traded level of adjusted ones."""

import numpy as np

from localagent.panel.aliases import key_of
from localagent.panel.settle import words
from localagent.panel.settle.bars import LARGE, SAMPLE, Bars, Floats, Mask, median, rounding_error, share
from localagent.panel.settle.columns import restate
from localagent.panel.settle.paid import paid_price, price_range, typical_price
from localagent.panel.settle.tracking import tracked

TOLERANCE = 0.005  # Amounts and volumes are rounded, and can include trades made after hours.
MOST_MISSES = 0.005
SHORTEST_RUN = 5
EXACT = 1e-4
"""Noise this small is rounding: the amount was worked out from a price that the file has, adjusted."""
LARGEST_GAP = np.log(1e6)
USUAL_UNITS = np.array([0, 2, -1, -2, -3, -4])
"""Powers of ten in amount / volume over the price: lots of 100, and amounts in thousands or ten thousands."""


def settle_levels(bars: Bars, *, adjust: bool) -> bool | None:
    """Restore adjusted prices, or else derive the vwap. Returns whether amount / volume fits the prices."""
    # Once the close is restored from the range, the range no longer shows what the amount could add.
    adjust = adjust and not _restore_from_own_range(bars)
    paid = paid_price(bars)
    if paid is None:
        if adjust and "vwap" in bars:
            _restore_from(bars, bars["vwap"], "vwap")
        return None
    unit = _unit_of(bars, paid / bars["close"])
    paid /= unit
    if adjust:
        _restore_from(bars, paid, "amount / volume")
    low, high = price_range(bars)
    miss = (paid < low * (1 - TOLERANCE)) | (paid > high * (1 + TOLERANCE))
    if bars.estimated or share(miss) > 4 * MOST_MISSES or share(_stocks_apart(bars, paid, low, high)) > 0.02:
        bars.log.note("amount / volume is not tied closely enough to the prices to give a vwap.")
        return False
    if unit != 1:
        bars.log.warn(
            f"amount / volume is {unit:g} times the price, as their units differ; vwap is in the prices' unit."
        )
    if "vwap" not in bars:
        bars.log.note("vwap was derived from amount and volume, on the bars where that lies within the day's range.")
        paid[miss] = np.nan
        bars["vwap"] = paid
    return True


def _unit_of(bars: Bars, ratio: Floats) -> float:
    """Adjusted prices are the traded ones at one end of a stock's history, so the unit shows there."""
    stocks = bars.stocks
    for ends in (stocks.around(ratio, stocks.ends, -4, 0), stocks.around(ratio, stocks.starts, 0, 4)):
        powers = np.log10(ends[np.isfinite(ends)])
        if share(whole := np.abs(powers - powers.round()) < 0.02) >= 0.2:
            return float(10 ** np.quantile(powers[whole].round(), 0.5, method="lower"))
    highest = np.quantile(np.nan_to_num(np.log10(stocks.median(ratio)), nan=median(np.log10(ratio))), 0.75)
    return float(10.0 ** USUAL_UNITS[np.abs(USUAL_UNITS - highest).argmin()])


def _stocks_apart(bars: Bars, paid: Floats, low: Floats, high: Floats) -> Mask:
    """A few bad ticks are no disagreement, but a week on one side of the range is."""
    stocks, apart = bars.stocks, np.zeros(len(bars.stocks), bool)
    for miss in (paid < low * (1 - TOLERANCE), paid > high * (1 + TOLERANCE)):
        rows = np.flatnonzero(miss)
        later = rows[SHORTEST_RUN - 1 :]
        apart[stocks.of(later[later - rows[: len(later)] < SHORTEST_RUN])] = True
        apart |= np.bincount(stocks.of(rows), minlength=len(stocks)) > np.maximum(2, 0.1 * stocks.lengths)
    return apart


def _restore_from_own_range(bars: Bars) -> bool:
    """An adjusted close beside a traded open, high and low."""
    close = bars["close"]
    if "high" in bars and "low" in bars:
        low, high = bars["low"], bars["high"]
    elif "open" in bars:
        low, high = bars["open"] / 1.12, bars["open"] * 1.12
    else:
        return False
    apart = _stocks_apart(bars, close, low, high)
    is_named_so = bool(words.ADJUSTED.search(key_of(bars.header("close"))))
    if is_named_so:  # Dividends alone seldom take a close out of a wide range, but they shift the usual day.
        usual = np.abs(bars.stocks.median(np.log(np.sqrt(low * high) / close)))
        apart |= usual > 0.005 + 0.1 / np.sqrt(bars.stocks.lengths)
    if share(apart) > (0 if is_named_so else 0.02):
        gap = np.log(np.sqrt(low * high) / close)
        bounds = np.log(low / close) - TOLERANCE, np.log(high / close) + TOLERANCE
        return _restore(bars, apart, gap, *bounds, source="the day's range")
    return False


def _restore_from(bars: Bars, paid: Floats, source: str) -> None:
    low, high = price_range(bars)
    if not _stocks_apart(bars, paid, low, high).any():
        return
    gap = np.log(paid / typical_price(bars, paid))
    sample, noise = gap[bars.sample], _noise(gap)
    apart = _stocks_apart(bars, paid, low * (1 - noise), high * (1 + noise))
    slack = max(0.003, 1.5 * noise) + 2 * rounding_error(bars["close"]) / bars["close"]
    if len(bars.stocks) > 2 and share(np.abs(sample - median(sample)) < 0.05) > 0.98 and abs(median(sample)) > 0.1:
        return  # The same for all stocks and dates: another currency.
    bounds = np.log(paid / high) - slack, np.log(paid / low) + slack
    if noise < EXACT:
        slack = 5 * noise + 4 * rounding_error(bars["close"]) / bars["close"] + 1e-6
        bounds, apart = (gap - slack, gap + slack), apart | (bars.stocks.count(np.abs(gap) > slack) > SHORTEST_RUN)
    _restore(bars, apart, gap, *bounds, source=source)


def _noise(gap: Floats) -> float:
    return median(np.abs(np.diff(gap[:SAMPLE])))


def _restore(bars: Bars, apart: Mask, gap: Floats, lowest: Floats, highest: Floats, *, source: str) -> bool:
    stocks = bars.stocks
    # If the file is adjusted, so are the stocks whose dividends were too small to show.
    chosen = apart | (share(apart) > 0.3)
    gap[~(np.abs(gap) < LARGEST_GAP)] = np.nan
    lowest, highest = (np.where(np.isnan(gap), np.nan, bound) for bound in (lowest, highest))
    noise = _noise(gap)
    negligible = np.full(len(stocks), 5 * EXACT if noise < EXACT else max(0.004, 2 * noise))
    levels, steady = tracked(stocks, chosen, gap, lowest, highest, negligible)
    if not (restored := steady & apart).any():
        return False
    if len(stocks) == 1:  # With no cross-section there is no score to spoil, and the vendor's prices are exact.
        bars.estimated |= {"open", "high", "low", "close"} if source != "the day's range" else {"close"}
        bars.log.warn(f"By {source}, the prices are adjusted; those of a single stock stay as written.")
        return True
    # Where two downloads on different bases were put end to end, the traded price has no jump.
    scale, moves = np.exp(levels), bars.moves()
    steps = stocks.steps(scale)
    seams = (np.abs(moves) > LARGE) & (np.abs(moves + np.log(steps)) < np.abs(moves) / 3)
    bars.repaired(seams, f"By {source}, the jump in {{}} is a change of basis, and was taken out")
    bars.adjust(np.where(seams, steps, 1), source)
    changed = restate(bars, scale, source)
    if share(restored) > 0.02 and noise >= EXACT:
        bars.estimated |= set(changed)
    bars.log.warn(
        f"The prices of {bars.some(restored)} were adjusted for later splits and dividends, so each day's traded level "
        f"was taken from {source}. --no-adjust leaves them as written."
    )
    return True
