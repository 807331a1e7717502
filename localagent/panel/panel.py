"""The clean panel that everything else reads."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import polars as pl


@dataclass(frozen=True, eq=False)
class Panel:
    """Bars only, sorted by symbol and then date.

    `frame` has `date` (Date), `symbol` (String), numeric columns (Float64, finite or null; `close` is never null)
    and text columns (String). Every column's name can be used in a formula.
    """

    frame: pl.DataFrame
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    amount_matches_prices: bool | None = None
    """False where amount / volume is on another basis than the prices; None without those columns."""

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(name for name, dtype in self.frame.schema.items() if dtype == pl.Float64)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(name for name, dtype in self.frame.schema.items() if dtype == pl.String and name != "symbol")

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the names and values alone, so the same whatever file or library version they came through."""
        digest = hashlib.sha256()
        for name in sorted(self.frame.columns):
            column = self.frame[name]
            digest.update(json.dumps([name, len(column)]).encode())
            if column.dtype == pl.String:
                runs = column.rle().struct.unnest()
                digest.update(json.dumps([runs["value"].to_list(), runs["len"].to_list()]).encode())
            else:
                numbers = column.to_physical().to_numpy()
                digest.update(numbers.astype(numbers.dtype.newbyteorder("<"), order="C", copy=False).data)
        return digest.hexdigest()

    def before(self, day: date) -> "Panel":
        """The same panel without the rows from `day` on."""
        return replace(self, frame=self.frame.filter(pl.col("date") < day))
