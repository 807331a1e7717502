"""What prices, stated returns and volumes say about whether a factor has been applied."""

import numpy as np

from localagent.panel.settle.bars import LARGE, Bars, Floats, share
from localagent.panel.settle.readings import Reading
from localagent.panel.settle.stated import Stated

DECISIVE = 5.0
"""Support is a log-likelihood ratio. One action gives at most a little more than this."""
DAILY_MOVE, PAID_NOISE, VOLUME_NOISE = 0.025, 0.006, 0.4
FARTHEST_SLIP = 5


def jumps_explained(bars: Bars, reading: Reading) -> float:
    """Support from the large steps alone: small ones are lost in a day's move, whichever way they are read."""
    moves = bars.moves()
    size = np.log(on_their_day(bars, reading.steps, moves))
    large = np.abs(size) > LARGE
    support = _support(-moves[large], size[large], DAILY_MOVE)
    # A step to exactly 1 that no price follows may be a placeholder, and says nothing against the reading.
    return float(support[(support > 0) | (reading.levels[large] != 1)].sum())


def support_for_traded(bars: Bars, reading: Reading, stated: Stated | None) -> Floats:
    """For each stock: above 0 if its prices still jump at the factor's steps, and below if they are adjusted."""
    stocks, moves = bars.stocks, bars.moves()
    steps = on_their_day(bars, reading.steps, moves)
    rows = np.flatnonzero(np.abs(steps - 1) > 0.002)
    size = np.log(steps[rows])
    support = _support(-moves[rows], size, DAILY_MOVE)
    small = np.abs(size) < LARGE
    # A step to or from exactly 1 may be the edge of a placeholder, which no price follows.
    edge = ~small & (support < 0) & ((reading.levels[rows] == 1) | (reading.levels[rows - 1] == 1))
    support *= np.where(edge, 0.4 * (size > 0), 1)
    # A return that the user worked out from traded closes agrees with them everywhere, and shows nothing.
    if stated and (stated.is_previous_close or (stated.steps != 1).any()):
        support += small * np.maximum(_support(np.log(stated.steps[rows]), size, 0.002), -2.5)
    if "amount" in bars and "volume" in bars:
        gap = np.log(bars["amount"] / bars["volume"] / bars["close"])
        shift = _support(stocks.around(gap, rows, 0, 4) - stocks.around(gap, rows, -5, -1) + size, size, PAID_NOISE)
        # Amount / volume also keeps to adjusted prices where the volume is adjusted with them.
        support += np.minimum(shift, 0 if reading.usually_included else 3 * small) * np.where(small, 1, 0.5)
    return np.bincount(stocks.of(rows), support, len(stocks)).astype(np.float64)


def on_their_day(bars: Bars, steps: Floats, moves: Floats) -> Floats:
    """A large step that is dated a few bars from its jump in the price moves there."""
    size = np.log(steps)
    rows = np.flatnonzero(np.abs(size) > LARGE)
    rows = rows[np.abs(moves[rows]) < np.abs(size[rows]) / 2]
    if not len(rows):
        return steps
    stock = bars.stocks.of(rows)[:, None]
    near = rows[:, None] + np.arange(-FARTHEST_SLIP, FARTHEST_SLIP + 1)
    near = near.clip(bars.stocks.starts[stock], bars.stocks.ends[stock])
    left = np.where(np.abs(size[near]) > LARGE, np.inf, np.abs(moves[near] + size[rows, None]))
    fits = (left.min(axis=1) < 0.25 * np.abs(size[rows])) & (np.abs(size[rows]) > 0.25)
    moved = steps.copy()
    moved[rows[fits]] = 1
    moved[near[np.arange(len(rows)), left.argmin(axis=1)][fits]] *= steps[rows[fits]]
    return moved


def includes_volume(bars: Bars, to_traded: Floats, *, usually: bool) -> bool:
    """Whether the volume was adjusted along with prices that `to_traded` restores."""
    if "amount" in bars:
        gap = np.log10(bars["amount"] / bars["volume"] / bars["close"])[bars.sample]
        gaps = (gap, gap - np.log10(to_traded[bars.sample]))
        adjusted, traded = (np.nansum(np.abs(each - each.round())) for each in gaps)
        if share(np.isfinite(gap)) > 0.5:
            return bool(adjusted < traded)
    size = -np.log(bars.stocks.steps(to_traded))
    rows, volume = np.flatnonzero(np.abs(size) > LARGE), np.log(bars["volume"])
    rise = bars.stocks.around(volume, rows, 0, 19) - bars.stocks.around(volume, rows, -20, -1)
    return bool(_support(rise, size[rows], VOLUME_NOISE).sum() < (1 if usually else -1))


def _support(seen: Floats, expected: Floats, noise: float) -> Floats:
    """For `seen` being `expected` and not 0. Nothing counts for what is far from both."""
    misses = [
        np.minimum((error / (noise + 0.1 * np.abs(expected))) ** 2 / 2, DECISIVE + 1)
        for error in (seen, seen - expected)
    ]
    return np.asarray(np.nan_to_num(misses[0] - misses[1]))
