"""Qlib's data folder: a calendar, lists of instruments, and one file of floats for each stock and field."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.panel.limits import MAX_ROWS, refuse_past

SUFFIX = ".day.bin"
FOLDERS = ("calendars", "instruments")


def is_feature(file: Path) -> bool:
    return file.name.lower().endswith(SUFFIX)


def root_of(feature: Path) -> Path:
    return Path(os.path.normpath(feature.absolute() / "../../.."))


def companions(root: Path) -> list[Path]:
    """The calendar, and then the lists of members."""
    calendar = root / "calendars" / "day.txt"
    if not calendar.is_file():
        raise InputError(f"Qlib's features are dated by {calendar}, which does not exist")
    return [calendar, *sorted(path for path in root.glob("instruments/*.txt") if path.stem != "all")]


def read_qlib(features: list[Path]) -> pl.DataFrame:
    """A row for each day on which a stock has a value, and a column of 1 and 0 for each list of members."""
    root = root_of(features[0])
    calendar_file, *lists = companions(root)
    calendar = _days(calendar_file.read_text(encoding="utf-8-sig").strip().splitlines(), calendar_file)
    stocks: dict[str, dict[str, tuple[int, np.ndarray]]] = defaultdict(dict)
    for file in features:
        if feature := _feature(file, len(calendar)):
            stocks[file.absolute().parent.name.upper()][f"${file.name[: -len(SUFFIX)].lower()}"] = feature
    if not stocks:
        raise InputError(f"the features of {root} hold no values")
    codes = sorted(stocks)
    firsts = np.array([min(first for first, _ in stocks[code].values()) for code in codes])
    lengths = np.array([max(first + len(values) for first, values in stocks[code].values()) for code in codes]) - firsts
    rows = int(lengths.sum())
    refuse_past(MAX_ROWS, rows, "rows")
    ends = lengths.cumsum()
    shifts = ends - lengths - firsts  # A calendar line plus this is a row.

    fields = {}
    for name in sorted({name for stock in stocks.values() for name in stock}):
        column = fields[name] = np.full(rows, np.nan, np.float32)
        for code, shift in zip(codes, shifts, strict=True):
            first, values = stocks[code].pop(name, (0, column[:0]))
            column[shift + first : shift + first + len(values)] = values
    days = calendar[np.arange(rows) - shifts.repeat(lengths)]
    spans = {code: slice(end - length, end) for code, end, length in zip(codes, ends, lengths, strict=True)}
    members = {file.stem: _members(file, days, spans) for file in lists if f"${file.stem.lower()}" not in fields}
    symbols = pl.Series(codes).gather(np.arange(len(codes)).repeat(lengths))
    frame = pl.DataFrame({"date": days, "symbol": symbols, **fields, **members}, nan_to_null=True)
    return frame.filter(pl.any_horizontal(pl.col(name).is_not_null() for name in fields))


def _feature(file: Path, days: int) -> tuple[int, np.ndarray] | None:
    """The calendar line of its first value, and the values."""
    raw = file.read_bytes()
    values = np.frombuffer(raw, "<f4", len(raw) // 4)
    if not len(raw) % 4 and len(values) < 2:
        return None
    if len(raw) % 4 or not 0 <= values[0] <= days - len(values) + 1 or values[0] % 1:
        raise InputError(f"{file} is damaged, or runs past the {days:,} days of calendars/day.txt")
    return int(values[0]), values[1:]


def _members(file: Path, days: np.ndarray, spans: dict[str, slice]) -> np.ndarray:
    spells = [line.split() for line in file.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    spells = [[cell for cell in spell if ":" not in cell] for spell in spells]
    if any(len(spell) < 3 for spell in spells):
        raise InputError(f"each line of {file} must hold a code, a first date and a last date")
    limits = _days([day for spell in spells for day in spell[1:3]], file).reshape(-1, 2)
    flags = np.zeros(len(days), np.int8)
    for spell, (first, last) in zip(spells, limits, strict=True):
        if span := spans.get(spell[0].upper()):
            flags[span][days[span].searchsorted(first) : days[span].searchsorted(last, "right")] = 1
    return flags


def _days(written: list[str], file: Path) -> np.ndarray:
    days = pl.Series(written, dtype=pl.String).str.strip_chars().str.head(10).str.to_date("%Y-%m-%d", strict=False)
    if days.has_nulls():
        raise InputError(f"{file}: {written[days.is_null().arg_true()[0]]!r} is not a date such as 2024-01-02")
    return days.to_numpy()
