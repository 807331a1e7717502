"""The way from a source to a panel: read, join, settle."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from localagent.panel.join.joins import with_joins
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.read.bars import read_rows
from localagent.panel.read.listing import files_of, paths_in
from localagent.panel.saved import VERSION, saved_panel
from localagent.panel.settle.bars import Bars
from localagent.panel.settle.stage import settle, settle_joins


def build(source: Any, options: ReadOptions) -> tuple[Panel, Log]:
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
    bars = Bars(with_joins(_with_places(panel, log), options, log, settled=version == VERSION), log)
    if version == VERSION:
        return settle_joins(panel, bars, options), log
    # The first version holds prices as they were read or adjusted, with their levels not yet settled.
    return replace(settle(bars, options), simulated=panel.simulated), log


def _saved(source: Any, options: ReadOptions) -> tuple[Panel | None, int]:
    paths = paths_in(source) or []
    found = len(paths) == 1 and not options.columns and not options.where and saved_panel(Path(paths[0]).expanduser())
    return found or (None, 0)


def _with_places(panel: Panel, log: Log) -> pl.DataFrame:
    return panel.frame.with_columns(log.places("the panel", 1, len(panel.frame)))
