"""Files and frames -> one clean panel: read, join, settle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from localagent.panel.cache import cached
from localagent.panel.join.joins import with_joins
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.read.bars import read_rows
from localagent.panel.read.listing import files_of, paths_in
from localagent.panel.saved import VERSION, saved_panel
from localagent.panel.settle.bars import Bars
from localagent.panel.settle.stage import settle, settle_joins

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | Sequence[str | Path] | pl.DataFrame | pd.DataFrame | Panel"
DEFAULTS = ReadOptions()


def load_panel(source: Source, options: ReadOptions = DEFAULTS) -> Panel:
    """Read files, folders or globs, or a frame. A Panel is taken as it is, apart from the tables to join."""
    return load_with_log(source, options)[0]


def load_with_log(source: Source, options: ReadOptions = DEFAULTS) -> tuple[Panel, Log]:
    return cached(source, options, lambda: _load(source, options))


def _load(source: Source, options: ReadOptions) -> tuple[Panel, Log]:
    log = Log()
    tables = [
        join[1] if isinstance(join, tuple) else join for join in (*options.joins, options.benchmark) if join is not None
    ]
    for table in tables:
        if isinstance(table, str):
            files_of(table)  # A mistyped name is refused before the bars are read.
    panel, version = (source, VERSION) if isinstance(source, Panel) else _saved(source, options)
    if panel is None:
        return settle(Bars(with_joins(read_rows(source, options, log), options, log), log), options), log
    log.warnings += panel.warnings
    log.mapping += [(name, name) for name in panel.frame.columns]
    if version == VERSION and not tables:
        return panel, log
    bars = Bars(with_joins(_with_places(panel, log), options, log), log)
    if version == VERSION:
        return settle_joins(panel, bars, options), log
    # The first version holds prices as they were read or adjusted, with their levels not yet settled.
    return replace(settle(bars, options), simulated=panel.simulated), log


def _saved(source: Source, options: ReadOptions) -> tuple[Panel | None, int]:
    paths = paths_in(source) or []
    found = len(paths) == 1 and not options.columns and not options.where and saved_panel(Path(paths[0]).expanduser())
    return found or (None, 0)


def _with_places(panel: Panel, log: Log) -> pl.DataFrame:
    return panel.frame.with_columns(log.places("the panel", 1, len(panel.frame)))
