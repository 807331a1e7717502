"""Files and frames -> one clean panel."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import polars.selectors as cs

from localagent.errors import InputError
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel

if TYPE_CHECKING:
    import pandas as pd

DEFAULTS = ReadOptions()


def load_panel(source: "str | Path | pl.DataFrame | pd.DataFrame | Panel", options: ReadOptions = DEFAULTS) -> Panel:
    if isinstance(source, Panel):
        return source
    if isinstance(source, str | Path):
        if not Path(source).is_file():
            raise InputError(f"{source} does not exist")
        parquet = Path(source).suffix == ".parquet"
        frame = pl.read_parquet(source) if parquet else pl.read_csv(source, schema_overrides={"symbol": pl.String})
    else:
        frame = source if isinstance(source, pl.DataFrame) else pl.from_pandas(source)
    frame = frame.rename({header: name for name, header in options.columns.items()})
    if missing := [name for name in ("date", "symbol", "close") if name not in frame.columns]:
        raise InputError(f"the data has no {missing[0]} column")
    day = pl.col("date").str.to_date(options.date_format) if frame["date"].dtype == pl.String else pl.col("date")
    frame = frame.with_columns(day.cast(pl.Date), pl.col("symbol").cast(pl.String))
    frame = frame.with_columns(cs.numeric().cast(pl.Float64).fill_nan(None), cs.categorical().cast(pl.String))
    frame = frame.filter(pl.col("close") > 0)
    if "volume" in frame.columns:
        frame = frame.filter(pl.col("volume").ne_missing(0) | (pl.col("volume").max().over("symbol") == 0))
    return Panel(frame.sort("symbol", "date"))
