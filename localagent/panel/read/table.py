"""Sheets -> one table with named, typed columns. Bars and joined tables both come through here."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import DATES, KEYS
from localagent.panel.log import PLACE, Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.keys import fill_merged_cells, parse_keys
from localagent.panel.read.names import chosen_columns, name_columns
from localagent.panel.read.sheet import STEM, Sheet
from localagent.panel.read.values import MUST_BE_NUMBERS, parse_values
from localagent.panel.symbols import parse_symbols


def merged(sheets: list[Sheet], options: ReadOptions, log: Log) -> list[Sheet]:
    """Stack sheets that share a header, so that dates and decimal marks are judged on all their rows at once."""
    alike = defaultdict(list)
    for sheet in sheets:
        alike[tuple(sheet.header.fields), sheet.decimal].append(sheet)
    tables = []
    for group in alike.values():
        stems = pl.Series(STEM, ["/".join((*sheet.folders, sheet.stem)) for sheet in group], pl.Categorical)
        lengths = [len(sheet.cells) for sheet in group]
        places = np.arange(len(group), dtype=np.uint32)
        stems = stems.gather(places.repeat(lengths)) if len(group) > 1 else stems.new_from_index(0, lengths[0])
        tables.append(replace(group[0], cells=stacked([sheet.cells for sheet in group]).with_columns(stems)))
    for header, value in options.where.items():
        tables = _rows_where(tables, header, value, log)
    return tables


def _rows_where(sheets: list[Sheet], header: str, value: str, log: Log) -> list[Sheet]:
    """A table in which no row has the value is left whole: the flag is meant for another, such as a benchmark."""
    chosen = {}
    for at, sheet in enumerate(sheets):
        for index in chosen_columns(sheet.header.fields, {"column": header}).values():
            cells = parse_symbols(sheet.cells[str(index)]).str.to_lowercase()
            chosen[at] = cells.is_in([value.strip().lower(), value.strip().removesuffix(".0")]).fill_null(False)
    if not any(rows.any() for rows in chosen.values()):
        return sheets
    log.applied.add(f"{header}={value}")
    return [
        replace(sheet, cells=sheet.cells.filter(chosen[at])) if at in chosen else sheet
        for at, sheet in enumerate(sheets)
    ]


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One below the other. A column whose type differs among them, other than by kind of number, becomes text."""
    if len(frames) == 1:
        return frames[0]
    with suppress(pl.exceptions.SchemaError, pl.exceptions.ShapeError, pl.exceptions.InvalidOperationError):
        return pl.concat(frames, rechunk=False)
    kinds = defaultdict(set)
    for frame in frames:
        for name, dtype in frame.schema.items():
            kinds[name].add("number" if dtype.is_numeric() else str(dtype))
    mixed = {name: pl.String for name, kind in kinds.items() if len(kind - {"Null"}) > 1}
    if mixed:
        frames = [frame.cast({name: pl.String for name in mixed if name in frame.columns}) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def parse_table(sheet: Sheet, found: dict[str, int], options: ReadOptions, log: Log) -> pl.DataFrame:
    """The rows of data, with PLACE. `found` gives the roles' positions; without a symbol, STEM stays and gives one."""
    names = name_columns(sheet, found)
    fields = [field or f"column {number}" for number, field in enumerate(sheet.header.fields, 1)]
    log.mapping += [(fields[index], name) for name, index in names.items() if (fields[index], name) not in log.mapping]
    if counters := [field for index, field in enumerate(fields) if index not in names.values()]:
        log.note(f"Left out as row numbers or blank: {listed(counters)}.")
    frame = _plain_types(sheet.cells.select(PLACE, **{name: str(index) for name, index in names.items()}), log)
    if "symbol" not in found:
        paths = sheet.cells[STEM].unique().cast(pl.String)
        symbols = sheet.cells[STEM].replace_strict(paths, paths.str.extract("([^/]*)$"), return_dtype=pl.String)
        frame = frame.with_columns(sheet.cells[STEM], symbol=symbols)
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
