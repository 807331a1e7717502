"""Files and frames -> one clean panel."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from localagent.panel.cache import cached
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | Sequence[str | Path] | pl.DataFrame | pd.DataFrame | Panel"
DEFAULTS = ReadOptions()


def load_panel(source: Source, options: ReadOptions = DEFAULTS) -> Panel:
    """Read files, folders or globs, or a frame. A Panel is taken as it is, apart from the tables to join."""
    return load_with_log(source, options)[0]


def load_with_log(source: Source, options: ReadOptions = DEFAULTS) -> tuple[Panel, Log]:
    def built() -> tuple[Panel, Log]:
        from localagent.panel.build import build  # A panel from the cache needs none of the reader's modules.

        return build(source, options)

    return cached(source, options, built)
