"""The prices at which a signal could have been traded, as matrices of dates by stocks."""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.engine import Engine
from localagent.formula.kernels.floats import Floats, Mask, rounded

LIMIT_MOVE = 0.045


class Quotes:
    def __init__(self, engine: Engine) -> None:
        self._frame = engine.panel.frame
        self._layout = engine.layout
        self._included = engine.included

    @cached_property
    def rows(self) -> NDArray[np.int32]:
        """The panel's row for each included bar, and -1 elsewhere."""
        numbers = np.where(self._included.to_numpy(), np.arange(self._frame.height, dtype=np.int32), -1)
        return np.append(numbers, np.int32(-1))[self._layout.rows]

    @cached_property
    def close(self) -> Floats:
        return self._layout.to_matrix(self._frame["close"])

    @cached_property
    def locked(self) -> Mask:
        """Bars stuck at a price limit, up or down. Without `high` and `low` none can be seen."""
        locked = np.zeros(self._layout.shape, np.bool_)
        if any(self._frame.schema.get(name) != pl.Float64 for name in ("high", "low")):
            return locked
        high, low, close = (self._frame[name].to_numpy() for name in ("high", "low", "close"))
        stock = self._layout.symbol_index
        flat = np.flatnonzero(rounded(high[1:]) == rounded(low[1:])) + 1
        flat = flat[stock[flat] == stock[flat - 1]]
        with np.errstate(all="ignore"):
            move = np.abs(close[flat] / close[flat - 1] - 1)
        stuck = flat[np.isfinite(move) & (rounded(move) >= rounded(np.array([LIMIT_MOVE])))]
        locked[self._layout.date_index[stuck], stock[stuck]] = True
        return locked

    @cached_property
    def can_enter(self) -> Mask:
        return (self.close > 0) & ~self.locked

    @cached_property
    def exit_price(self) -> Floats:
        """The close; for a halted stock its next close, or its last if it never trades again."""
        if not np.isnan(self.close).any():
            return self.close
        # Rows ascend within a stock, and a missing bar has the highest number of all.
        following = np.minimum.accumulate(self._layout.rows[::-1])[::-1]
        np.minimum(following, self._layout.starts + self._layout.lengths - 1, out=following)
        price: Floats = self._frame["close"].to_numpy()[following]
        return price

    def forward_returns(self, horizon: int, delay: int) -> Floats:
        """By signal date; NaN where nobody could enter, or the exit lies past the calendar's end."""
        returns = np.full(self._layout.shape, np.nan)
        known = returns[: max(len(returns) - delay - horizon, 0)]
        entry = slice(delay, delay + len(known))
        with np.errstate(all="ignore"):
            np.divide(self.exit_price[delay + horizon :], self.close[entry], out=known)
        known -= 1
        known[~self.can_enter[entry] | np.isinf(known)] = np.nan
        return returns


def on_entry_day(mask: Mask, delay: int) -> Mask:
    """For each signal date, the mask as it stands `delay` days later; False past the calendar's end."""
    shifted = np.zeros_like(mask)
    shifted[: max(len(mask) - delay, 0)] = mask[delay:]
    return shifted
