"""The clean panel that everything else reads."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal

import polars as pl

Frequency = Literal["daily", "weekly", "monthly", "quarterly", "yearly"]
BARS_PER_YEAR: Mapping[Frequency, int] = {"daily": 252, "weekly": 52, "monthly": 12, "quarterly": 4, "yearly": 1}
AS_WRITTEN, AS_TRADED = "as written", "as traded"
ROW_FIELDS = ("price_factor", "share_factor", "suspect", "delisting_returns")
"""The fields that, unless None, have an item for each of the frame's rows."""


@dataclass(frozen=True, eq=False)
class Panel:
    """Bars only, each as it traded where the data tells, sorted by symbol and then date.

    `frame` has `date` (Date), `symbol` (String), numeric columns (Float64, finite or null; `close` is never null)
    and text columns (String). Every column's name can be used in a formula.
    """

    frame: pl.DataFrame
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    amount_matches_prices: bool | None = None
    """False where amount / volume is too loosely tied to the prices to be set against them; None without those."""
    price_factor: pl.Series | None = None
    """A price times this has no jump at a split or dividend. It is 1 on a stock's first bar; None means always 1."""
    share_factor: pl.Series | None = None
    """A volume over this has no jump at a split. It is 1 on a stock's first bar; None means always 1."""
    prices: tuple[str, ...] = ("open", "high", "low", "close", "vwap")
    """The columns that, if the frame has them, are prices of one share."""
    estimated: tuple[str, ...] = ()
    """The prices whose level is only an estimate of the traded one. Their returns are exact."""
    price_basis: str = AS_WRITTEN
    """What the prices are and where their adjustment came from, in a few words."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Column -> the message that refuses a formula which reads it."""
    suspect: pl.Series | None = None
    """True on bars whose price may be wrong. Formulas see them; the scores must not trade on them."""
    delisting_returns: pl.Series | None = None
    """On a stock's last bar, the return from that close to what holders got; null elsewhere."""
    frequency: Frequency = "daily"
    partial_last_day: bool = False
    """Most stocks have no bar on the last date."""
    survivors_only: bool = False

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(name for name, dtype in self.frame.schema.items() if dtype == pl.Float64)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(name for name, dtype in self.frame.schema.items() if dtype == pl.String and name != "symbol")

    @property
    def bars_per_year(self) -> int:
        return BARS_PER_YEAR[self.frequency]

    @property
    def has_traded_levels(self) -> bool:
        """Whether the levels of prices and volumes are known to be free of later splits."""
        return self.price_basis.startswith(AS_TRADED)

    @property
    def row_fields(self) -> dict[str, pl.Series]:
        return {name: column for name in ROW_FIELDS if (column := getattr(self, name)) is not None}

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the names and values alone, so the same whatever file or library version they came through."""
        digest = hashlib.sha256()
        columns = self.frame.to_dict() | {f"#{name}": column for name, column in self.row_fields.items()}
        for name, column in sorted(columns.items()):
            digest.update(json.dumps([name, len(column)]).encode())
            if column.dtype == pl.String:
                runs = column.rle().struct.unnest()
                digest.update(json.dumps([runs["value"].to_list(), runs["len"].to_list()]).encode())
            else:
                numbers = column.to_physical().to_numpy()
                digest.update(numbers.astype(numbers.dtype.newbyteorder("<"), order="C", copy=False).data)
        return digest.hexdigest()

    def adjusted(self, name: str) -> pl.Series:
        """A price, or the volume, on one continuous basis: that of each stock's first bar."""
        column = self.frame[name]
        if name == "volume":
            return column if self.share_factor is None else column / self.share_factor
        return column if self.price_factor is None else column * self.price_factor

    def before(self, day: date) -> "Panel":
        """The same panel without the rows from `day` on."""
        kept = self.frame["date"] < day
        return replace(self.filter(kept), partial_last_day=self.partial_last_day and kept.all())

    def since(self, day: date) -> "Panel":
        """The same panel without the rows before `day`."""
        return self.filter(self.frame["date"] >= day)

    def filter(self, kept: pl.Series) -> "Panel":
        rows: dict[str, Any] = {name: column.filter(kept) for name, column in self.row_fields.items()}
        return replace(self, frame=self.frame.filter(kept), **rows)
