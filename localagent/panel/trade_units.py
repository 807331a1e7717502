"""What a file's volume and amount count in, for the notations that fix those units."""

import math
from typing import NamedTuple

import polars as pl

from localagent.panel.panel import Panel

SAMPLE = 500


class TradeUnits(NamedTuple):
    shares: int
    """In one unit of volume."""
    money: int
    """In one unit of amount."""


# By the power of ten in amount / volume over the price: shares or lots of 100, and money, thousands or ten thousands.
_UNITS = {
    round(math.log10(shares / money)): TradeUnits(shares, money) for shares in (1, 100) for money in (1, 1000, 10_000)
}


def trade_units(panel: Panel) -> TradeUnits | None:
    """None where the data does not tell."""
    frame = panel.frame
    if not {"amount", "volume", "close"} <= set(panel.numeric_columns):
        return None
    amount, volume, close = (
        frame[name].gather_every(len(frame) // SAMPLE + 1) for name in ("amount", "volume", "close")
    )
    powers: pl.Series = (amount / volume / close).log10()
    power = powers.filter(powers.is_finite()).median()
    return _UNITS.get(round(power)) if isinstance(power, float) and abs(power - round(power)) < 0.05 else None
