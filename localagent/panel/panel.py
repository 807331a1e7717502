"""The clean panel that everything else reads."""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl


@dataclass(frozen=True, eq=False)
class Panel:
    """Bars only, sorted by symbol and then date.

    `frame` has `date` (Date), `symbol` (String), numeric columns (Float64, finite or null; `close` is never null)
    and text columns (String).
    """

    frame: pl.DataFrame
    warnings: tuple[str, ...] = ()
    simulated: bool = False

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(name for name, dtype in self.frame.schema.items() if dtype == pl.Float64)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(name for name, dtype in self.frame.schema.items() if dtype == pl.String and name != "symbol")

    def before(self, day: date) -> "Panel":
        """The same panel without the rows from `day` on."""
        return replace(self, frame=self.frame.filter(pl.col("date") < day))
