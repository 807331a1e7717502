"""Files and frames -> one clean panel: find the header, map the columns, parse, validate, join, adjust."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import STANDARD
from localagent.panel.join.joins import with_joins
from localagent.panel.log import PLACE, Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.read.bars import read_rows
from localagent.panel.read.sources import files_of
from localagent.panel.saved import saved_panel
from localagent.panel.settle.halts import with_close, without_halts, without_zero_prices
from localagent.panel.settle.prices import adjusted, price_columns, with_amount, with_vwap

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | Sequence[str | Path] | pl.DataFrame | pd.DataFrame | Panel"
DEFAULTS = ReadOptions()


def load_panel(source: Source, options: ReadOptions = DEFAULTS) -> Panel:
    """Read a file, a folder or glob of files, or a frame. A Panel is taken as it is, apart from `options.joins`."""
    return load_with_log(source, options)[0]


def load_with_log(source: Source, options: ReadOptions = DEFAULTS) -> tuple[Panel, Log]:
    log = Log()
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | Path) and not options.columns and len(files := files_of(source)) == 1:
        source = saved_panel(files[0]) or source
    if isinstance(source, Panel):
        log.warnings += source.warnings
        log.mapping += [(name, name) for name in source.frame.columns]
        if not options.joins and options.benchmark is None:
            return source, log
        frame = source.frame.with_columns(log.places("the panel", 1, len(source.frame)))
        simulated, amount_matches = source.simulated, source.amount_matches_prices
    else:
        frame = without_halts(with_close(read_rows(source, options, log), log), log)
        if frame.is_empty():
            raise InputError(f"{log.sources[0]} has no rows with a closing price")
        frame = _without_empty_columns(without_zero_prices(frame, log), log)
        frame, amount_matches = with_vwap(with_amount(frame, log), log)
        simulated = False
    prices = price_columns(frame)
    frame = with_joins(frame, options, log)
    if options.adjust:
        frame, changed = adjusted(frame, prices, log)
        amount_matches = amount_matches and not changed
    first = [name for name in ("date", "symbol", *STANDARD) if name in frame.columns]
    frame = frame.select(*first, pl.exclude(*first, PLACE)).rechunk()
    return Panel(frame, tuple(log.warnings), simulated, amount_matches, unusable=log.unusable), log


def _without_empty_columns(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    if empty := [column.name for column in frame if column.null_count() == len(frame)]:
        log.warn(f"Left out columns that hold no values: {listed(empty)}.")
    return frame.drop(empty)
