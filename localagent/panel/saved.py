"""A clean panel as Parquet: plain columns for any tool, and what else a Panel knows in the file's metadata."""

from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, ValidationError

from localagent.files import replacing
from localagent.panel.aliases import PRICES
from localagent.panel.limits import MAX_ROWS, refuse_past
from localagent.panel.panel import AS_WRITTEN, Frequency, Panel
from localagent.panel.read.names import identifier

METADATA_KEY = "localagent.panel"
VERSION = 2
# Headers that mean the same to the reader, should the file be edited and so read like any other.
HEADERS = {
    "price_factor": "adj_factor",
    "share_factor": "adj_share_factor",
    "suspect": "suspect",
    "delisting_returns": "delisting_return",
}


class Saved(BaseModel):
    """Version 1 ends with `amount_matches_prices`."""

    version: Literal[1, 2] = 2
    fingerprint: str
    warnings: tuple[str, ...]
    simulated: bool
    amount_matches_prices: bool | None
    row_columns: dict[str, str] = {}
    """A field of the Panel -> the file's column that holds it."""
    prices: tuple[str, ...] = PRICES
    estimated: tuple[str, ...] = ()
    price_basis: str = AS_WRITTEN
    unusable: dict[str, str] = {}
    frequency: Frequency = "daily"
    partial_last_day: bool = False
    survivors_only: bool = False


def save_panel(panel: Panel, path: Path) -> None:
    saved = Saved.model_validate(panel, from_attributes=True)
    saved.row_columns = {field: identifier(HEADERS[field], panel.frame.columns) for field in panel.row_fields}
    table = panel.frame.with_columns(panel.row_fields[field].alias(name) for field, name in saved.row_columns.items())
    with replacing(path) as scratch, scratch.open("wb") as file:
        table.write_parquet(file, metadata={METADATA_KEY: saved.model_dump_json()})


def saved_panel(path: Path) -> tuple[Panel, int] | None:
    """The panel that `save_panel` wrote, and its version; None for any other file, or one that was edited since."""
    if path.suffix.lower() != ".parquet":
        return None
    try:
        with path.open("rb") as file:
            saved = Saved.model_validate_json(pl.read_parquet_metadata(file).get(METADATA_KEY, ""))
        scan = pl.scan_parquet(path, glob=False)
        refuse_past(MAX_ROWS, scan.select(pl.len()).collect().item(), "rows")
        frame = scan.collect().rechunk()
        rows: dict[str, Any] = {f: frame.drop_in_place(name) for f, name in saved.row_columns.items() if f in HEADERS}
    except (OSError, ValidationError, pl.exceptions.PolarsError):
        return None
    panel = Panel(frame, **rows, **saved.model_dump(exclude={"version", "fingerprint", "row_columns"}))
    is_intact = set(frame.dtypes) <= {pl.Date(), pl.String(), pl.Float64()} and panel.fingerprint == saved.fingerprint
    return (panel, saved.version) if is_intact else None
