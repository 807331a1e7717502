"""What happened while data was read, and where each row came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

PLACE = "#place"
"""A working column: the row's number in the low ROW_BITS bits, and its source's number above them."""
ROW_BITS = 32


@dataclass
class Log:
    sources: list[str] = field(default_factory=list)
    mapping: list[tuple[str, str]] = field(default_factory=list)
    """(header in the file, name in the panel)"""
    warnings: list[str] = field(default_factory=list)
    """What anyone who uses the panel must hear."""
    notes: list[str] = field(default_factory=list)
    """Routine decisions, which only `localagent data` shows."""
    halted_rows: int = 0
    unusable: dict[str, str] = field(default_factory=dict)
    """Column -> why no formula may read it, and what settles that."""
    joined_columns: set[str] = field(default_factory=set)
    market_columns: set[str] = field(default_factory=set)
    """Joined series that are the same for every stock, such as an index's prices."""
    event_columns: set[str] = field(default_factory=set)
    """Joined from a table with a row for each event, not for each day, and carried forward from there."""
    applied: set[str] = field(default_factory=set)
    """The --column and --where flags that some table answered to."""

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def places(self, source: str, first_row: int, rows: int) -> pl.Series:
        return self.places_in([source], first_row, [rows])

    def places_in(self, sources: list[str], first_row: int, rows: list[int]) -> pl.Series:
        """Those of several sources' rows, one below the other."""
        firsts = [((len(self.sources) + at) << ROW_BITS) + first_row for at in range(len(sources))]
        self.sources += sources
        ranges = [np.arange(first, first + count, dtype=np.int64) for first, count in zip(firsts, rows, strict=True)]
        return pl.Series(PLACE, np.concatenate(ranges) if len(ranges) > 1 else ranges[0])

    def where(self, place: int) -> str:
        source, row = divmod(place, 1 << ROW_BITS)
        return f"{self.sources[source]}, row {row}"

    def first_of(self, rows: pl.DataFrame) -> str:
        return self.where(rows.select(pl.col(PLACE).min()).item())

    def warn_about(self, rows: pl.DataFrame, text: str) -> None:
        """Warn if there are any `rows`; `text` has a {} for their count."""
        if not rows.is_empty():
            count = rows[PLACE].n_unique()
            where = f"{'first: ' if count > 1 else ''}{self.first_of(rows)}"
            self.warn(f"{text.replace('{}', counted(count, 'row'), 1)} ({where}).")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(cell: object) -> str:
    """A cell or header in a message: short, on one line, and without control characters."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Iterable[object], most: int = 5) -> str:
    items = list(items)
    shown = ", ".join(map(quoted, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
