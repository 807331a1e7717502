"""The amount and the volume: which column is money, and in what units the two are."""

import numpy as np

from localagent.panel.aliases import vendor_column
from localagent.panel.log import quoted
from localagent.panel.settle import words
from localagent.panel.settle.bars import SAMPLE, Bars, Floats, median, share


def find_amount(bars: Bars, chosen: bool) -> None:
    """A column such as "Turnover" that is volume times price is money, and not the rate that formulas mean."""
    if "volume" not in bars:
        return
    worth = (bars.frame["volume"] * bars.frame["close"]).gather_every(bars.sample.step).to_numpy()
    for name in bars.named(words.POSSIBLE_AMOUNTS):
        gap = np.log10(bars[name][bars.sample] / worth)
        usual = median(gap)
        # A rate is volume over a share count, so it does not follow the price as money does.
        in_other_units = abs(usual - np.round(usual)) < 0.01 and share(np.abs(gap - usual) < 0.02) > 0.8
        if not (abs(usual) < 0.04 or (in_other_units and abs(usual) < 7.5)):
            continue
        if "amount" not in bars:
            bars.log.note(f"{name} is volume times price, so it is the amount.")
            bars["amount"] = bars[name]
        if name != "turnover" or chosen:
            continue
        header = bars.header(name)
        if vendor_column(name, set(bars.own_numbers) - {name}):  # Formulas then find the rate under this name.
            bars.frame = bars.frame.drop(name)
        else:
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
    reach = max(0.03, 2 * median(np.abs(close / start - 1)[bars.sample])) * np.abs(close)
    return np.minimum(start, close) - reach, np.maximum(start, close) + reach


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
