"""From data and keyword arguments to a market, as the shared flags do for the commands."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeGuard, Unpack
from weakref import WeakKeyDictionary

import polars as pl

from localagent.errors import InputError
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.runs.job import Setup, checked, data_or_default, library_fields
from localagent.runs.market import Market, read_panel
from localagent.scoring.analysis import AnalysisOptions
from localagent.scoring.portfolios import Rebalance

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pl.DataFrame | pl.LazyFrame | pd.DataFrame"
Table: TypeAlias = "str | Path | Frame | pd.Series[Any]"
Data: TypeAlias = "str | Path | Sequence[str | Path] | Frame | Panel | None"

# How each loaded panel was read, so that its results name their files, replay, and never overwrite them.
_origins: WeakKeyDictionary[Panel, Setup] = WeakKeyDictionary()


class Reading(TypedDict, total=False):
    """As the flags of the same names."""

    columns: Mapping[str, str]
    where: Mapping[str, str]
    encoding: str | None
    date_format: str | None
    decimal: Literal[".", ","] | None
    sheet: str | None
    adjust: bool
    prices: Literal["traded", "adjusted"] | None
    all_dates: bool
    joins: "Table | Sequence[Table] | Mapping[str, Table]"
    join_lag: int | None
    undated: bool
    benchmark: "Table | None"


class Options(Reading, total=False):
    universe: str | None
    start: date | str | None
    end: date | str | None
    horizon: int
    delay: int
    rebalance: Rebalance
    cost_bps: float
    quantiles: int
    controls: str | Sequence[str]
    top: int | None
    keep: int | None
    trade_at: Literal["close", "open"]
    sell_tax_bps: float
    library: "str | PathLike[str] | None"


def load(data: Data = None, **reading: Unpack[Reading]) -> Panel:
    """Read data once, for many calls."""
    options = checked(ReadOptions, **_reading(dict(reading)))
    if is_path(data):
        origin = Setup(data=data_or_default(data), reading=options)
        panel = read_panel(origin.data, options)
    elif isinstance(data, Panel):
        if late := sorted(set(reading) - {"joins", "join_lag", "undated", "benchmark"}) * (not options.joins):
            raise InputError(f"this panel is read already: give {late[0]} to the `load` that reads its file")
        panel, earlier = load_panel(data, options), _origins.get(data, Setup())
        more = {name: getattr(options, name) for name in reading} | {"joins": earlier.reading.joins + options.joins}
        origin = Setup(data=earlier.data, reading=earlier.reading.model_copy(update=more))
    else:
        frame: Any = data
        panel, origin = load_panel(frame, options), Setup(reading=options)
    _origins[panel] = origin.anchored()
    return panel


def market_of(data: Data, options: Mapping[str, Any], runs: str | Path = "runs") -> Market:
    fields = dict(options)
    reading = _taken(fields, ReadOptions)
    setup = _scoring(fields)
    panel = load(data, **reading)
    origin = _origins[panel]
    return Market(setup.model_copy(update={"data": origin.data, "reading": origin.reading}), panel, Path(runs))


def setup_of(data: Data, options: Mapping[str, Any]) -> Setup:
    """For files, which are not read yet."""
    fields = dict(options)
    reading = checked(ReadOptions, **_reading(_taken(fields, ReadOptions)))
    return _scoring(fields).model_copy(update={"data": data_or_default(data), "reading": reading})  # type: ignore[arg-type]


def is_path(data: object) -> TypeGuard[str | Path | Sequence[str | Path] | None]:
    if isinstance(data, list | tuple):
        return all(isinstance(each, str | Path) for each in data)
    return data is None or isinstance(data, str | Path)


def path_of(path: "str | PathLike[str] | None") -> Path | None:
    return None if path is None else Path(path).expanduser()


def _scoring(fields: dict[str, Any]) -> Setup:
    if isinstance(fields.get("controls"), str):
        fields["controls"] = [fields["controls"]]
    analysis, library = _taken(fields, AnalysisOptions), library_fields(path_of(fields.pop("library", None)))
    if unknown := sorted(set(fields) - set(Setup.model_fields)):
        raise InputError(f"there is no argument {unknown[0]!r}")
    return checked(Setup, **fields, **library, analysis=analysis)


def _reading(fields: dict[str, Any]) -> dict[str, Any]:
    joins = fields.get("joins", ())
    several = list(joins.items()) if isinstance(joins, Mapping) else joins
    return fields | {"joins": several if isinstance(several, list | tuple) else [several]}


def _taken(fields: dict[str, Any], kind: type[ReadOptions | AnalysisOptions]) -> dict[str, Any]:
    return {name: fields.pop(name) for name in kind.model_fields if name in fields}
