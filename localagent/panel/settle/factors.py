"""The adjustment that a file gives, checked against its prices and never applied twice."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from localagent.panel.log import counted, quoted
from localagent.panel.panel import Frequency
from localagent.panel.settle import words
from localagent.panel.settle.bars import LARGE, Bars, Floats, Mask, median, rounding_error, share
from localagent.panel.settle.columns import align, restate
from localagent.panel.settle.evidence import (
    DECISIVE,
    includes_volume,
    jumps_explained,
    on_their_day,
    support_for_traded,
)
from localagent.panel.settle.readings import Reading, adjusted_close_steps, readings_of
from localagent.panel.settle.stated import Stated, stated_steps

NEARBY = 3
"""Two sources can date one action this many bars apart."""


@dataclass(frozen=True)
class _Verdict:
    reading: Reading
    included: Mask
    """For each stock, whether its prices include the factor already."""


def apply_adjustment(bars: Bars, frequency: Frequency, prices: Literal["traded", "adjusted"] | None) -> None:
    """Each action comes from the first source that has it: an adjusted close, a factor, a stated return."""
    stated, verdict = stated_steps(bars, frequency), None
    sources: list[tuple[str, Floats]] = []
    bases: list[Floats] = []
    if "adj_close" in bars:
        sources.append(("adj_close", adjusted_close_steps(bars)))
        bases.append(bars.stocks.filled(bars["close"] / np.where(bars["adj_close"] > 0, bars["adj_close"], np.nan)))
        _fill_in_from_adjusted(bars, bases[0])
    if verdict := _judged(bars, stated, prices):
        reading = verdict.reading
        sources.append((reading.column, np.where(bars.stocks.spread(verdict.included), 1, reading.steps)))
        bases += [1 / reading.levels, bars.stocks.spread(reading.levels[bars.stocks.ends]) / reading.levels]
    for name in bars.named(words.DIVIDEND_FACTORS)[:1]:
        levels = bars.stocks.filled(np.where(bars[name] > 0, bars[name], np.nan))
        sources.append((name, bars.stocks.steps(np.nan_to_num(levels, nan=1))))
    if stated:
        sources.append((stated.column, stated.steps))

    taken = np.zeros(len(bars), bool)
    for column, steps in sources:
        header = quoted(bars.header(column))
        steps = _borne_out(bars, np.where(taken, 1, steps), header)
        if acts := int((steps != 1).sum()):
            bars.adjust(steps, header)
            taken |= np.convolve(steps != 1, np.ones(2 * NEARBY + 1), "full")[NEARBY:-NEARBY] > 0
            bars.log.warn(
                f"Adjusted for {counted(acts, 'corporate action')} from {header}: a formula sees each day's own "
                "prices, and earlier ones on that day's basis. --no-adjust leaves them as written."
            )
    if bases:
        align(bars, [np.nan_to_num(basis, nan=1) for basis in bases])
    if not _restore_from_traded_close(bars) and verdict and verdict.included.any():
        _restore_from_factor(bars, verdict)
    if verdict and verdict.reading.column == "factor":
        bars["factor"] = np.ones(len(bars))  # Qlib's formulas divide by it to get the traded price.


def _fill_in_from_adjusted(bars: Bars, to_traded: Floats) -> None:
    for name in ("open", "high", "low"):
        if f"adj_{name}" in bars and name not in bars:
            bars[name] = bars[f"adj_{name}"] * to_traded
            bars.log.mapping[:] = [(header, name if own == f"adj_{name}" else own) for header, own in bars.log.mapping]


def _judged(bars: Bars, stated: Stated | None, prices: str | None) -> _Verdict | None:
    """The reading of the factor that best explains the prices' jumps, and whether they have those jumps at all."""
    readings = readings_of(bars)
    if not readings:
        return None
    explained = [jumps_explained(bars, each) for each in readings]
    reading = readings[int(np.argmax(explained)) if max(explained) > max(explained[0], 0) + DECISIVE / 2 else 0]
    support = support_for_traded(bars, reading, stated)
    included = np.full(len(support), prices == "adjusted")
    if prices is None:
        usual = support.sum() < (2 if reading.usually_included else -2)
        # One file can hold both kinds. A stock that differs from the rest needs more than one action to show it.
        included = support < DECISIVE if usual else support < -1.5 * DECISIVE
    if reading.column == "factor" and included.all() and prices is None and not _is_adjustment(bars, reading):
        bars.log.note("The column factor was not taken for an adjustment; --column adj_factor=factor says that it is.")
        return None
    return _Verdict(reading, included)


def _is_adjustment(bars: Bars, reading: Reading) -> bool:
    """A column called factor may be anyone's signal. Qlib's and JoinQuant's only rise, or come with their layout."""
    steps = reading.steps[np.abs(np.log(reading.steps)) > 0.002]
    vendors = bars.header("factor") == "$factor" or "paused" in bars or "adj_close" in bars
    return (vendors and (len(steps) > 0 or len(bars.stocks) > 1)) or share(steps > 1) >= 0.8


def _borne_out(bars: Bars, steps: Floats, header: str) -> Floats:
    """Without the large steps that would put a jump into prices that have none."""
    if not (np.abs(np.log(steps)) > LARGE).any():
        return steps
    moves = bars.moves()
    steps = on_their_day(bars, steps, moves)
    size = np.log(steps)
    false = (np.abs(size) > LARGE) & (np.abs(moves + size) > np.maximum(2 * np.abs(moves), LARGE))
    # Where several fall on one date, two downloads meet, and its small steps are no dividends either.
    days, counts = np.unique(bars.days[false], return_counts=True)
    false |= (steps != 1) & (np.abs(size) <= LARGE) & np.isin(bars.days, days[counts >= 3])
    bars.repaired(false, f"Ignored a change of {header} that the prices do not bear out, in {{}}")
    return np.where(false, 1, steps)


def _restore_from_traded_close(bars: Bars) -> bool:
    names = bars.named(words.TRADED_CLOSES)
    if not names:
        return False
    traded = np.where(bars[names[0]] > 0, bars[names[0]], np.nan)
    scale = np.nan_to_num(bars.stocks.filled(traded / bars["close"]), nan=1)
    if (np.abs(scale - 1) > 1e-6).any():
        _restore(bars, scale, quoted(bars.header(names[0])), volume_too=True)
    return True


def _restore_from_factor(bars: Bars, verdict: _Verdict) -> None:
    reading, stocks = verdict.reading, bars.stocks
    scale = 1 / reading.levels
    to_last = scale * stocks.spread(reading.levels[stocks.ends])
    if not _is_whole_ratio(bars, reading, to_last):
        scale = to_last
    scale = np.where(stocks.spread(verdict.included), scale, 1)
    if (scale != 1).any():
        _restore(bars, scale, quoted(bars.header(reading.column)), volume_too=reading.usually_included)


def _is_whole_ratio(bars: Bars, reading: Reading, to_last: Floats) -> bool:
    """Whether the prices were multiplied by the factor itself, and not by its ratio to the last one."""
    if reading.from_events:
        return False
    close, levels = bars["close"][bars.sample], reading.levels[bars.sample]
    if "amount" in bars and "volume" in bars:
        paid = (bars["amount"] / bars["volume"])[bars.sample] / close
        gaps = [np.log10(paid * each) for each in (levels, 1 / to_last[bars.sample])]
        whole, partial = (share(np.abs(gap - gap.round()) < 0.01) for gap in gaps)
        if max(whole, partial) > 0.6:
            return whole > partial
    if reading.column != "adj_factor" or median(levels) < 1:
        return True
    cents = (100 * close / levels)[levels != 1]
    return rounding_error(close / levels) > 0.001 or bool(np.cos(2 * np.pi * cents).sum() > 3 * np.sqrt(len(cents)))


def _restore(bars: Bars, scale: Floats, header: str, *, volume_too: bool) -> None:
    if "volume" in bars and includes_volume(bars, scale, usually=volume_too):
        bars["volume"] = bars["volume"] / scale
    restate(bars, scale, header)
    bars.log.warn(
        f"The prices were adjusted already, so {header} was used to restore each day's traded level; "
        "--no-adjust leaves them as written."
    )
