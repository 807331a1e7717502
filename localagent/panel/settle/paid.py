"""What amount / volume tells: the units of the two, a vwap, and the traded level of adjusted prices."""

import numpy as np

from localagent.panel.log import quoted
from localagent.panel.settle import words
from localagent.panel.settle.bars import SAMPLE, Bars, Floats, Mask, median, rounding_error, share
from localagent.panel.settle.columns import restate
from localagent.panel.settle.tracking import tracked

TOLERANCE = 0.005  # Amounts and volumes are rounded, and can include trades made after hours.
MOST_MISSES = 0.005
SHORTEST_RUN = 5
USUAL_UNITS = np.array([0, 2, -1, -2, -3, -4])
"""Powers of ten in amount / volume over the price: lots of 100, and amounts in thousands or ten thousands."""


def find_amount(bars: Bars, chosen: bool) -> None:
    """A column such as "Turnover" that is volume times price is money, and not the rate that formulas mean."""
    if "volume" not in bars:
        return
    worth = (bars.frame["volume"] * bars.frame["close"]).gather_every(bars.sample.step).to_numpy()
    for name in bars.named(words.POSSIBLE_AMOUNTS):
        gap = np.log10(bars[name][bars.sample] / worth)
        usual = median(gap)
        # A rate is volume over a share count, so it does not follow the price as money does.
        if abs(usual) < 0.04 or (abs(usual - np.round(usual)) < 0.01 and share(np.abs(gap - usual) < 0.01) > 0.8):
            if "amount" not in bars:
                bars.log.note(f"{name} is volume times price, so it is the amount.")
                bars["amount"] = bars[name]
            if name == "turnover" and not chosen:
                header = bars.header(name)
                bars.log.unusable[name] = (
                    f"{quoted(header)} holds money, not a turnover rate: write amount, or to use it under this name "
                    f"pass --column turnover={header}"
                )


def paid_price(bars: Bars) -> Floats | None:
    """Amount / volume, in whatever units those have."""
    if "amount" not in bars or "volume" not in bars:
        return None
    paid = bars["amount"] / bars["volume"]
    paid[(paid <= 0) | np.isinf(paid)] = np.nan
    return None if np.isnan(paid).all() else paid


def typical_price(bars: Bars, paid: Floats) -> Floats:
    """The mix of a day's prices that follows the average price most closely in this data."""
    head = Bars(bars.frame.head(SAMPLE), bars.log)
    mixes = [("close",), ("start", "close"), ("high", "low", "close"), ("open", "high", "low", "close")]
    mixes = [mix for mix in mixes if all(name in bars or name == "start" for name in mix)]
    if (
        "vwap" in bars
        and len(mixes) > 2
        and share((head["vwap"] >= head["low"]) & (head["vwap"] <= head["high"])) > 0.95
    ):
        mixes.append(("vwap",))
    noises = [
        median(np.abs(np.diff(paid[:SAMPLE] / _mean(head, mix)) / (paid[1:SAMPLE] / head["close"][1:])))
        for mix in mixes
    ]
    typical = _mean(bars, mixes[int(np.argmin(np.nan_to_num(noises, nan=np.inf)))])
    return np.where(np.isnan(typical), bars["close"], typical)


def price_range(bars: Bars) -> tuple[Floats, Floats]:
    """The low and the high, or without them bounds that the average price seldom leaves."""
    if "high" in bars and "low" in bars:
        return bars["low"], bars["high"]
    start, close = _start(bars), bars["close"]
    return np.minimum(start, close) - 0.03 * np.abs(close), np.maximum(start, close) + 0.03 * np.abs(close)


def _mean(bars: Bars, names: tuple[str, ...]) -> Floats:
    return np.asarray(sum(_start(bars) if name == "start" else bars[name] for name in names) / len(names))


def _start(bars: Bars) -> Floats:
    """The open, or else the close before."""
    close = bars["close"]
    start = bars["open"] if "open" in bars else bars.stocks.previous(close)
    return np.where(np.abs(start / close - 1) < 0.25, start, close)


def unify_units(bars: Bars) -> None:
    """Where only some bars count in lots, or in thousands of money, bring them to shares and to money."""
    if (paid := paid_price(bars)) is None:
        return
    stocks, ratio = bars.stocks, paid / bars["close"]
    if np.nanmax(ratio) < 30 * np.nanmin(ratio):
        return
    gap = np.log10(stocks.filled(ratio))
    jump = np.nan_to_num(gap - stocks.previous(gap))
    switches = np.where((np.abs(jump) > 1.7) & (np.abs(jump - jump.round()) < 0.25), jump.round(), 0)
    powers = np.log10(stocks.product(10**switches)).round() if switches.any() else switches
    last = stocks.around(gap - powers, stocks.ends, -4, 0)
    apart = last - np.nanquantile(last, 0.5, method="lower")
    if median(np.abs(apart - apart.round())) < 0.1:  # Otherwise the stocks differ by their adjustments.
        offsets = np.where(
            (np.abs(apart) > 1.5) & (np.abs(apart) < 4.5), np.sign(apart) * np.floor(np.abs(apart) + 0.4), 0
        )
        powers = powers + stocks.spread(np.where(np.abs(offsets) == 1, 2 * offsets, offsets))
    kinds, counts = np.unique(powers[bars.sample], return_counts=True)
    common = kinds[counts >= 0.02 * counts.sum()]
    powers = powers - (common.min() if np.ptp(common) == 2 else common.max())
    lots = np.abs(powers) == 2
    for name, wrong, scale in (("volume", lots, powers), ("amount", ~lots & (powers != 0), -powers)):
        if wrong.any():
            bars[name] = bars[name] * 10 ** np.where(wrong, scale, 0)
            some = bars.some(stocks.count(wrong) > 0)
            bars.log.warn(f"The {name} of {some} was in other units than the rest, and was rescaled to match.")


def settle_levels(bars: Bars, *, adjust: bool) -> bool | None:
    """Restore adjusted prices, or else derive the vwap. Returns whether amount / volume fits the prices."""
    if adjust:
        _restore_from_own_range(bars)
    paid = paid_price(bars)
    if paid is None:
        if adjust and "vwap" in bars:
            _restore_from(bars, bars["vwap"], "vwap")
        return None
    unit = _unit_of(bars, paid / bars["close"])
    paid /= unit
    if adjust and not bars.estimated:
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
    highest = np.nanquantile(np.log10(stocks.median(ratio)), 0.75)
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


def _restore_from_own_range(bars: Bars) -> None:
    """An adjusted close beside a traded open, high and low."""
    close = bars["close"]
    if "high" in bars and "low" in bars:
        low, high = bars["low"], bars["high"]
    elif "open" in bars:
        low, high = bars["open"] / 1.12, bars["open"] * 1.12
    else:
        return
    apart = _stocks_apart(bars, close, low, high)
    if share(apart) > 0.02:
        gap = np.log(np.sqrt(low * high) / close)
        bounds = np.log(low / close) - TOLERANCE, np.log(high / close) + TOLERANCE
        _restore(bars, apart, gap, *bounds, source="the day's range")


def _restore_from(bars: Bars, paid: Floats, source: str) -> None:
    low, high = price_range(bars)
    apart = _stocks_apart(bars, paid, low, high)
    if not apart.any():
        return
    slack, gap = 0.003 + 2 * rounding_error(bars["close"]), np.log(paid / typical_price(bars, paid))
    sample = gap[bars.sample]
    if len(bars.stocks) > 2 and share(np.abs(sample - median(sample)) < 0.05) > 0.98 and abs(median(sample)) > 0.1:
        return  # The same for all stocks and dates: another currency.
    _restore(bars, apart, gap, np.log(paid / high) - slack, np.log(paid / low) + slack, source=source)


def _restore(bars: Bars, apart: Mask, gap: Floats, lowest: Floats, highest: Floats, *, source: str) -> None:
    stocks = bars.stocks
    noise = median(np.abs(np.diff(gap[:SAMPLE])))
    # If the file is adjusted, so are the stocks whose dividends were too small to show.
    chosen = apart | (share(apart) > 0.3)
    levels, steady = tracked(stocks, chosen, gap, lowest, highest, np.full(len(stocks), max(0.004, 2 * noise)))
    if not (restored := steady & apart).any():
        return
    if len(stocks) == 1:  # With no cross-section there is no score to spoil, and the vendor's prices are exact.
        bars.estimated |= {"open", "high", "low", "close"} if source != "the day's range" else {"close"}
        bars.log.warn(f"By {source}, the prices are adjusted; those of a single stock stay as written.")
        return
    changed = restate(bars, np.exp(levels), source)
    if share(restored) > 0.02:
        bars.estimated |= set(changed)
    bars.log.warn(
        f"The prices of {bars.some(restored)} were adjusted for later splits and dividends, so each day's traded level "
        f"was estimated from {source}. Returns are unchanged; --no-adjust leaves the prices as written."
    )
