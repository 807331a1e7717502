"""What a user can say about how a file is to be read."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

FRAME = "<frame>"
"""What a record holds in place of a table that Python code passed in."""


def _given(table: object) -> object:
    if isinstance(table, list | tuple) and len(table) == 2 and isinstance(table[0], str):
        return table[0], _given(table[1])
    if not isinstance(table, str | Path) and not hasattr(table, "columns") and not hasattr(table, "to_frame"):
        raise ValueError("must be a path, or a polars or pandas frame")
    return str(table) if isinstance(table, Path) else table


def _recorded(table: object) -> object:
    if isinstance(table, tuple):
        return table[0], _recorded(table[1])
    return table if isinstance(table, str) else FRAME


Table = Annotated[Any, BeforeValidator(_given), PlainSerializer(_recorded, when_used="json")]
"""A path or a frame, or a pair of a name and either."""


class ReadOptions(BaseModel):
    """Every field is optional: the reader works each one out, and asks only where a file is ambiguous."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, str] = {}
    """The name in the panel -> the header in the file, such as {"close": "PX_LAST"}."""
    where: dict[str, str] = {}
    """Header -> the one value whose rows are kept, in any file that has the column."""
    encoding: str | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    adjust: bool = True
    """Whether prices and volumes are settled. If not, they stay as written."""
    prices: Literal["traded", "adjusted"] | None = None
    """Whether the prices beside an adjustment factor are still as traded, or include it already."""
    all_dates: bool = False
    """Whether to keep the bars of dates on which the market did not trade."""
    joins: tuple[Table, ...] = ()
    join_lag: int | None = Field(default=None, ge=0, le=3650)
    """Days from a period's end until a joined figure with no announcement date is used; None for a safe lag."""
    undated: bool = False
    """Whether numbers from a joined table without dates may apply to every day."""
    benchmark: Table | None = None
