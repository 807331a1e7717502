"""Sheets -> one table with named, typed columns. Bars and joined tables both come through here."""

from collections import defaultdict
from dataclasses import replace

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import DATES, KEYS
from localagent.panel.log import PLACE, Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.keys import fill_merged_cells, parse_keys
from localagent.panel.read.names import name_columns
from localagent.panel.read.sheet import STEM, Sheet
from localagent.panel.read.values import MUST_BE_NUMBERS, parse_values


def merged(sheets: list[Sheet]) -> list[Sheet]:
    """Stack sheets that share a header, so that dates and decimal marks are judged on all their rows at once."""
    alike = defaultdict(list)
    for sheet in sheets:
        alike[tuple(sheet.header.fields), sheet.decimal].append(sheet)
    return [
        replace(group[0], cells=stacked([sheet.cells.with_columns(pl.lit(sheet.stem).alias(STEM)) for sheet in group]))
        for group in alike.values()
    ]


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One below the other. A column whose type differs among them, other than by kind of number, becomes text."""
    if len(frames) == 1:
        return frames[0]
    kinds = defaultdict(set)
    for frame in frames:
        for name, dtype in frame.schema.items():
            kinds[name].add("number" if dtype.is_numeric() else str(dtype))
    mixed = {name: pl.String for name, kind in kinds.items() if len(kind - {"Null"}) > 1}
    if mixed:
        frames = [frame.cast({name: pl.String for name in mixed if name in frame.columns}) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def parse_table(sheet: Sheet, found: dict[str, int], options: ReadOptions, log: Log) -> pl.DataFrame:
    """The rows of data, with PLACE. `found` gives the roles' positions; without a symbol, each file's stem is one."""
    names = name_columns(sheet, found)
    fields = [field or f"column {number}" for number, field in enumerate(sheet.header.fields, 1)]
    log.mapping += [(fields[index], name) for name, index in names.items() if (fields[index], name) not in log.mapping]
    if counters := [field for index, field in enumerate(fields) if index not in names.values()]:
        log.note(f"Left out as row numbers or blank: {listed(counters)}.")
    frame = _plain_types(sheet.cells.select(PLACE, **{name: str(index) for name, index in names.items()}), log)
    if "symbol" not in found:
        frame = frame.with_columns(symbol=sheet.cells[STEM])
        log.note("No column gives the symbol, so the name of the file or sheet does.")
    for name in ("date", "symbol"):
        if found.get(name) == 0 and found.keys() >= {"date", "symbol"}:
            frame = fill_merged_cells(frame, name, log)
    frame = parse_keys(frame, options.date_format, log)
    headers = {name: fields[index] for name, index in names.items() if name in frame.columns and name not in KEYS}
    return parse_values(frame, headers, sheet, options.decimal, log)


def _plain_types(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Everything but a date column of a date type becomes a number or text."""
    if odd := [name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Object, pl.Binary)]:
        if needed := [name for name in odd if name in (*KEYS, *MUST_BE_NUMBERS)]:
            raise InputError(f"the {needed[0]} column holds {frame[needed[0]].dtype}, not plain values")
        log.warn(f"Left out columns that hold neither numbers nor text: {listed(odd)}.")
    frame = frame.drop(odd)
    return frame.with_columns(
        column.dt.to_string() if column.dtype.is_temporal() else column.cast(pl.String)
        for column in frame
        if not column.dtype.is_numeric() and not (column.name in DATES and column.dtype in (pl.Date, pl.Datetime))
    )
