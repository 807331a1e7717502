"""Files and frames -> one clean panel: find the header, map the columns, parse, validate, join, adjust."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import STANDARD
from localagent.panel.join.joins import joined
from localagent.panel.log import PLACE, Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.read.bars import read_bars
from localagent.panel.read.frames import any_frame_sheet
from localagent.panel.read.names import chosen_columns, identifier
from localagent.panel.read.sheet import Sheet
from localagent.panel.read.sources import files_of, read_sheets
from localagent.panel.saved import saved_panel
from localagent.panel.settle.prices import adjusted, price_columns, with_amount, with_vwap

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | pl.DataFrame | pd.DataFrame | Panel"
DEFAULTS = ReadOptions()


def load_panel(source: Source, options: ReadOptions = DEFAULTS) -> Panel:
    """Read a file, a folder or glob of files, or a frame. A Panel is taken as it is, apart from `options.joins`."""
    return load_with_log(source, options)[0]


def load_with_log(source: Source, options: ReadOptions = DEFAULTS) -> tuple[Panel, Log]:
    log = Log()
    if isinstance(source, str | Path) and not options.columns and len(files := files_of(source)) == 1:
        source = saved_panel(files[0]) or source
    joins = {path: read_sheets(path, options, log) for path in options.joins}
    if isinstance(source, Panel):
        log.warnings[:0] = source.warnings
        log.mapping += [(name, name) for name in source.frame.columns]
        if not joins:
            return source, log
        sheets = []
    else:
        sheets = read_sheets(source, options, log) if isinstance(source, str | Path) else [any_frame_sheet(source, log)]
    _check_chosen_columns(sheets + [sheet for tables in joins.values() for sheet in tables], options)

    if isinstance(source, Panel):
        frame = source.frame.with_columns(log.places("the panel", 1, len(source.frame)))
        simulated, amount_matches = source.simulated, source.amount_matches_prices
    else:
        frame = _without_empty_columns(read_bars(sheets, options, log), log)
        frame, amount_matches = with_vwap(with_amount(frame, log), log)
        simulated = False
    prices = price_columns(frame)
    for path, tables in joins.items():
        frame = joined(frame, path, tables, options, log)
    if options.adjust:
        frame, changed = adjusted(frame, prices, log)
        amount_matches = amount_matches and not changed
    first = [name for name in ("date", "symbol", *STANDARD) if name in frame.columns]
    frame = frame.select(*first, pl.exclude(*first, PLACE)).rechunk()
    return Panel(frame, tuple(log.warnings), simulated, amount_matches), log


def _check_chosen_columns(sheets: list[Sheet], options: ReadOptions) -> None:
    for name, header in options.columns.items():
        if not any(identifier(name) in chosen_columns(sheet.header.fields, {name: header}) for sheet in sheets):
            headers = listed(filter(None, sheets[0].header.fields), 12)
            raise InputError(f"--column {name}={header}: {sheets[0].label} has no such column, only {headers}")


def _without_empty_columns(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    if empty := [column.name for column in frame if column.null_count() == len(frame)]:
        log.warn(f"Left out columns that hold no values: {listed(empty)}.")
    return frame.drop(empty)
