"""Values that were computed elsewhere, set on the bars that they belong to. None is ever carried to another day."""

from dataclasses import replace
from typing import Any

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import roles_of
from localagent.panel.panel import Panel
from localagent.panel.symbols import match_symbols, parse_symbols

COLUMN = "given_values"
SHAPES = "give a Series indexed by date and symbol, a frame of date, symbol and value, or one of dates by symbols"


def with_values(panel: Panel, values: Any, data: object = None) -> Panel:
    """The panel with `values` as COLUMN. `data` is what the panel was read from, whose rows a bare Series follows."""
    table = _long(_frame(values, panel.frame if isinstance(data, Panel) else data))
    matches = match_symbols(table["symbol"].drop_nulls().unique(), panel.frame["symbol"].unique())
    table = table.with_columns(pl.col("symbol").replace_strict(matches, default=None, return_dtype=pl.String))
    table = table.filter(pl.col(COLUMN).is_finite()).drop_nulls().unique()
    if len(twice := table.filter(pl.len().over("date", "symbol") > 1)):
        raise InputError(f"the values give {twice['symbol'][0]} more than one on {twice['date'][0]}")
    frame = panel.frame.drop(COLUMN, strict=False).join(table, on=("date", "symbol"), how="left", maintain_order="left")
    if frame[COLUMN].null_count() == len(frame):
        raise InputError("none of the values falls on a date and a symbol of the data")
    return replace(panel, frame=frame)


def _frame(values: Any, data: Any) -> pl.DataFrame:
    if isinstance(values, pl.DataFrame | pl.LazyFrame):
        return values.lazy().collect()
    if getattr(values, "ndim", 1) == 2 and hasattr(values, "index"):
        return _from_pandas(values)
    if getattr(getattr(values, "index", None), "nlevels", 1) == 2:
        return _from_pandas(values.to_frame(COLUMN))
    if not hasattr(values, "dtype") or not hasattr(data, "columns") or values.shape != (len(data),):
        raise InputError(f"cannot tell which bars these values belong to: {SHAPES}")
    if hasattr(values, "index") and hasattr(data, "index") and not values.index.equals(data.index):
        if not (values.index.is_unique and values.index.isin(data.index).all()):
            raise InputError(f"the values' index is not the data's: {SHAPES}")
        values = values.reindex(data.index)
    bars = data if isinstance(data, pl.DataFrame) else _from_pandas(data)
    keys = [_key(bars, role) for role in ("date", "symbol")]
    if None in keys:
        raise InputError(f"cannot tell which bars these values belong to: {SHAPES}")
    return bars.select(keys).with_columns(pl.Series(COLUMN, values))


def _from_pandas(frame: Any) -> pl.DataFrame:
    counts_rows = frame.index.nlevels == 1 and frame.index.name is None and frame.index.dtype.kind == "i"
    repeats = any(name in frame.columns for name in frame.index.names)
    return pl.DataFrame(frame.reset_index(drop=counts_rows or repeats).rename(columns=str))


def _key(frame: pl.DataFrame, role: str) -> str | None:
    """The column that is named for the role; else the only one of a fitting type."""
    named = {name: roles[role] for name in frame.columns if role in (roles := roles_of(name))}
    if role == "date":
        typed = [name for name, kind in frame.schema.items() if kind.is_temporal()]
    else:
        texts = (name for name, kind in frame.schema.items() if kind in (pl.String, pl.Categorical))
        typed = [name for name in texts if name != "expression"]
    return min(named, key=named.__getitem__) if named else typed[0] if len(typed) == 1 else None


def _long(frame: pl.DataFrame) -> pl.DataFrame:
    if (day := _key(frame, "date")) is None:
        raise InputError(f"the values have no dates: {SHAPES}")
    dates, rest = _dates(frame[day]), frame.drop(day)
    symbol = _key(rest, "symbol")
    # In a wide table every column is a number, and one may be a stock called T or ID.
    if symbol is None or (rest[symbol].dtype.is_float() and dates.is_unique().all()):
        rest = rest.cast(pl.Float64, strict=False).with_columns(dates.alias("\0"))
        long = rest.unpivot(index="\0", variable_name="symbol", value_name=COLUMN)
        return long.rename({"\0": "date"})
    numbers = [name for name, kind in rest.drop(symbol).schema.items() if kind.is_numeric() or kind == pl.Boolean]
    if len(numbers) != 1 and "factor" not in numbers:
        raise InputError(f"the values need one numeric column, or one called factor; they have {len(numbers)}")
    factor = rest[numbers[0] if len(numbers) == 1 else "factor"].cast(pl.Float64)
    return pl.DataFrame({"date": dates, "symbol": parse_symbols(rest[symbol]), COLUMN: factor})


def _dates(column: pl.Series) -> pl.Series:
    if column.dtype.is_temporal():
        return column.dt.date()
    digits = column.cast(pl.String).str.replace_all(r"[-/]", "")
    dates = digits.str.slice(0, 8).str.to_date("%Y%m%d", strict=False)
    if len(unread := column.filter(dates.is_null() | (dates.dt.year() < 1900)).drop_nulls()):
        raise InputError(f"the values' date {unread[0]!r} is not like 2024-01-31: convert the dates first")
    return dates
