"""What a user can say about how a file is to be read."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    """Every field is optional: the reader works each one out, and asks only where a file is ambiguous."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, str] = {}
    """The name in the panel -> the header in the file, such as {"close": "PX_LAST"}."""
    encoding: str | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    adjust: bool = True
    """Whether an adjusted close or an adjustment factor is applied to the prices."""
    joins: tuple[str, ...] = ()
    join_lag: int = Field(default=0, ge=0, le=3650)
    """Calendar days to wait before using a joined value that has no announcement date."""
