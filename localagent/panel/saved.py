"""A clean panel as Parquet: plain columns for any tool, and what else a Panel knows in the file's metadata."""

from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import BaseModel, ValidationError

from localagent.errors import InputError
from localagent.files import replacing
from localagent.panel.limits import MAX_ROWS, refuse_past
from localagent.panel.panel import Panel

METADATA_KEY = "localagent.panel"


class Saved(BaseModel):
    version: Literal[1] = 1
    fingerprint: str
    warnings: tuple[str, ...]
    simulated: bool
    amount_matches_prices: bool | None


def check_target(path: Path) -> None:
    if path.suffix.lower() != ".parquet":
        raise InputError(f"a panel is saved as Parquet, so {path} must end in .parquet")


def save_panel(panel: Panel, path: Path) -> None:
    check_target(path)
    saved = Saved.model_validate(panel, from_attributes=True)
    with replacing(path) as scratch, scratch.open("wb") as file:
        panel.frame.write_parquet(file, metadata={METADATA_KEY: saved.model_dump_json()})


def saved_panel(path: Path) -> Panel | None:
    """The panel that `save_panel` wrote; None for any other file, or one that was edited since."""
    if path.suffix.lower() != ".parquet":
        return None
    try:
        with path.open("rb") as file:
            saved = Saved.model_validate_json(pl.read_parquet_metadata(file).get(METADATA_KEY, ""))
        scan = pl.scan_parquet(path, glob=False)
        refuse_past(MAX_ROWS, scan.select(pl.len()).collect().item(), "rows")
        frame = scan.collect().rechunk()
    except (OSError, ValidationError, pl.exceptions.PolarsError):
        return None
    panel = Panel(frame, saved.warnings, saved.simulated, saved.amount_matches_prices)
    is_intact = set(frame.dtypes) <= {pl.Date(), pl.String(), pl.Float64()} and panel.fingerprint == saved.fingerprint
    return panel if is_intact else None
