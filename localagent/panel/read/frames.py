"""Tables whose columns already have names and types: polars and pandas frames, and Parquet."""

import re
from typing import TYPE_CHECKING

import polars as pl

from localagent.errors import InputError
from localagent.panel.limits import MAX_ROWS, refuse_past
from localagent.panel.log import Log
from localagent.panel.read.header import Header
from localagent.panel.read.sheet import Sheet, numbered

if TYPE_CHECKING:
    import pandas as pd

# How pandas names an unnamed index when it writes Parquet.
_UNNAMED = re.compile(r"__index_level_\d__")


def frame_sheet(frame: pl.DataFrame, label: str, stem: str, log: Log, names: list[str] | None = None) -> Sheet:
    refuse_past(MAX_ROWS, len(frame), "rows")
    fields = ["" if _UNNAMED.fullmatch(name) else name.strip() for name in names or frame.columns]
    cells = numbered(frame, frame.width, log.places(label, 1, len(frame)))
    return Sheet(label, stem, Header(fields, 0), cells, typed=True)


def any_frame_sheet(source: "pl.DataFrame | pl.LazyFrame | pd.DataFrame", log: Log) -> Sheet:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return frame_sheet(source.lazy().collect(), "the frame", "stock", log)
    import pandas as pd

    source = source.to_frame(source.name or "value") if isinstance(source, pd.Series) else source
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"data must be a path or a polars or pandas DataFrame, not {type(source).__name__}")
    levels = [source.index.get_level_values(level).to_series() for level in range(source.index.nlevels)]
    # An index that only counts rows, or that repeats a column, adds nothing.
    if source.index.nlevels == 1 and source.index.name is None and len(source) and source.index.dtype.kind == "i":
        levels = [level for level in levels if level.min() > MAX_ROWS // 2]
    named = [(level.name, level) for level in levels if level.name is None or level.name not in source.columns]
    named += list(source.items())
    columns = [_from_pandas(column).alias(str(index)) for index, (_, column) in enumerate(named)]
    names = [str(tuple(map(str, name))) if isinstance(name, tuple) else str(name or "") for name, _ in named]
    return frame_sheet(pl.DataFrame(columns), "the frame", "stock", log, names)


def _from_pandas(column: "pd.Series") -> pl.Series:
    column = column.convert_dtypes() if column.dtype == object else column
    # Objects can be a mix of numbers, text and dates, and periods have no polars type; as text they read like a file.
    return pl.from_pandas(column.astype("string") if column.dtype.kind == "O" else column)
