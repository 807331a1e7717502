"""Which columns are prices, and putting each on the close's basis."""

from collections.abc import Sequence

import numpy as np

from localagent.panel.aliases import ADJUSTMENTS, PRICES, VENDOR_NAMES, key_of, roles_of, vendor_column
from localagent.panel.log import listed
from localagent.panel.settle import words
from localagent.panel.settle.bars import Bars, Floats, median

NO_PRICES = ("close", "volume", "amount", "factor", *ADJUSTMENTS)
LIMIT_OFFSETS = np.array([0.05, 0.1, 0.2, 0.3])
NAMED_DISTANCE, UNNAMED_DISTANCE = 0.4, 0.08
"""How far, in logarithms, a price lies from the close on a usual bar."""


def restate(bars: Bars, scale: Floats, source: str) -> list[str]:
    """Multiply the close by `scale`, with no change to returns, and each price on its basis too. Returns those."""
    before = bars["close"]
    differences = _differences(bars)
    bars["close"] = before * scale
    bars.scale_factor(1 / scale, source)
    for name in differences:
        bars[name] = bars[name] * scale
    return ["close", *align(bars, [scale], prefer_scaled=True)]


def align(bars: Bars, scales: Sequence[Floats] = (), *, prefer_scaled: bool = False) -> list[str]:
    """Multiply each price by whichever of `scales`, if any, brings it to the close. Returns those that changed."""
    sample, named, changed = bars.sample, _named_prices(bars), []
    close, options = bars["close"][sample], [np.ones(1), *(each[sample] for each in scales)]
    known = {vendor_column(name, bars.own_numbers) for name in VENDOR_NAMES if name != "pre_close"}
    names = [name for name in bars.own_numbers if name not in (*NO_PRICES, *known, *bars.log.unusable)]
    ratios = {name: bars.frame[name].gather_every(sample.step).to_numpy() / close for name in names}
    for name, ratio in ratios.items():
        distances = [_distance(ratio * scale, named.get(name, 0)) for scale in options]
        misfits = distances
        if name in ("open", "high", "low") and {"high", "low"} <= ratios.keys():
            # A low is nearer the close on a basis that is a little too high, so only the range as a whole can tell.
            misfits = [np.log(np.maximum(ratios["low"] * s, 1 / ratios["high"] / s)).clip(0.002) for s in options]
        best = _best(misfits, usual=int(prefer_scaled and name not in bars.log.joined_columns))
        if name in PRICES or median(distances[best]) < (NAMED_DISTANCE if name in named else UNNAMED_DISTANCE):
            bars.prices.add(name)
            if best:
                bars[name] = bars[name] * scales[best - 1]
                changed.append(name)
    if not prefer_scaled and changed:
        bars.log.warn(f"Put on the close's basis, from an adjusted one: {listed(changed)}.")
    return changed


def retire_adjustments(bars: Bars) -> None:
    """A vendor's factors and adjusted prices know later splits, so no formula may read them."""
    bars.frame = bars.frame.drop(ADJUSTMENTS, strict=False)
    for name in bars.own_numbers:
        if words.ADJUSTED.search(key_of(name)) and name not in bars.prices:
            bars.log.unusable[name] = (
                f"{name} is set by splits after its date. Prices and volume are adjusted for you; "
                "--no-adjust leaves every column as written"
            )


def _named_prices(bars: Bars) -> dict[str, int]:
    """Name -> 1 for an upper limit, -1 for a lower, and 0 for any other price."""
    plain = [name for name in bars.own_numbers if len(name) > 1 and roles_of(name).keys() & PRICES]
    return (
        dict.fromkeys((*plain, *bars.named((*words.PREVIOUS_CLOSES, *words.QUOTES))), 0)
        | dict.fromkeys(bars.named(words.UP_LIMITS), 1)
        | dict.fromkeys(bars.named(words.DOWN_LIMITS), -1)
    )


def _best(misfits: list[Floats], usual: int) -> int:
    """The usual choice, unless another fits better than chance allows."""
    best = int(np.argmin([np.nansum(np.minimum(each, 1)) for each in misfits]))
    gains = np.nan_to_num(np.minimum(misfits[usual], 1) - np.minimum(misfits[best], 1))
    changed = gains != 0
    is_clear = gains.sum() > min(4, 0.9 * np.sqrt(changed.sum())) * np.sqrt((gains**2).sum())
    return best if is_clear and gains.sum() > 0.3 * np.minimum(misfits[usual], 1)[changed].sum() else usual


def _distance(ratio: Floats, side: int) -> Floats:
    distance: Floats = np.abs(np.log(ratio[:, None] / (1 + side * LIMIT_OFFSETS))).min(axis=1)
    distance[ratio <= 0] = 1
    return distance


def _differences(bars: Bars) -> list[str]:
    """The columns that hold the close's change in money."""
    if not (names := bars.named(words.CHANGES)):
        return []
    change = (bars["close"] - bars.stocks.previous(bars["close"]))[bars.sample]
    return [name for name in names if median(np.abs(bars[name][bars.sample] / change - 1)) < 0.1]
