"""Which column plays which role, and what the others are called in formulas."""

import keyword
import re
import unicodedata
from collections.abc import Collection

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import (
    ADJUSTMENTS,
    ATTRIBUTE_DATES,
    DATES,
    JOIN_DATES,
    NAMES,
    ROW_COUNTERS,
    STANDARD,
    key_of,
    roles_of,
)
from localagent.panel.log import listed
from localagent.panel.read.dates import looks_like_date
from localagent.panel.read.sheet import STEM, Sheet

BAR_ROLES = ("date", "symbol", *STANDARD, *ADJUSTMENTS)
JOIN_ROLES = (*JOIN_DATES, *BAR_ROLES)
SAMPLE_ROWS = 100_000
# Headers that mean other things too, so that their cells must bear them out.
VAGUE_DATES = {"t", "time", "时间", "index", "data", "day", "dt", "start", "from", "end", "to", "left"}
VAGUE_DATES |= {"added", "removed"}
VAGUE_PERIODS = {"period", "month", "月份"}


def identifier(header: str, taken: Collection[str] = ()) -> str:
    """A name that a formula can use: "Change %" -> change_pct, "peTTM" -> pe_ttm, "市盈率(TTM)" -> 市盈率_ttm."""
    text = unicodedata.normalize("NFKC", header).replace("%", "_pct_").replace("P/", "P")
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", text).lower())
    text = "".join(letter if f"x{letter}".isidentifier() else "_" for letter in text)
    name = re.sub(r"_+", "_", text).strip("_") or "column"
    name = name if name.isidentifier() else f"x{name}"
    if keyword.iskeyword(name) or name == "returns":
        name += "_"
    numbered = (f"{name.rstrip('_')}_{number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(other for other in numbered if other not in taken)


def chosen_columns(fields: list[str], columns: dict[str, str]) -> dict[str, int]:
    """The positions that --column picks in this header: by exact name, loosely, or by number from 1."""
    chosen = {}
    for name, header in columns.items():
        matches = [index for index, field in enumerate(fields) if field == header]
        matches += [index for index, field in enumerate(fields) if field and key_of(field) == key_of(header)]
        if header.isdecimal() and 1 <= int(header) <= len(fields):
            matches.append(int(header) - 1)
        if matches:
            chosen[identifier(name)] = matches[0]
    return chosen


def find_roles(sheet: Sheet, roles: tuple[str, ...], columns: dict[str, str]) -> dict[str, int]:
    """Role (or a name that the user gave) -> position."""
    fields = sheet.header.fields
    found = chosen_columns(fields, columns)
    letters_count = {"o", "h", "l", "c"} <= set(map(key_of, fields))
    for role in (role for role in roles if role not in found):
        ranked = sorted(
            (rank, index)
            for index, field in enumerate(fields)
            if (rank := roles_of(field).get(role)) is not None
            and index not in found.values()
            and (letters_count or len(key_of(field).encode()) > 1)
            and _fits(role, key_of(field), sheet.cells[str(index)])
        )
        tied = [index for rank, index in ranked if rank == ranked[0][0]]
        if any(not sheet.cells[str(index)].equals(sheet.cells[str(tied[0])]) for index in tied[1:]):
            raise InputError(
                f"{sheet.label}: columns {listed(fields[index] for index in tied)} could each be the {role}; "
                f"choose one by name or number, as in --column {role}={tied[0] + 1}"
            )
        if tied:
            found[role] = tied[0]
    free = [index for index in range(len(fields)) if index not in found.values()]
    if not found.keys() & DATES:
        dated = (index for index in free if holds_dates(sheet.cells[str(index)], numbers_too=index == 0))
        if (index := next((i for i in dated if key_of(fields[i]) not in ATTRIBUTE_DATES), None)) is not None:
            found["date"] = index
    if "symbol" not in found:
        unnamed = (index for index in free[:3] if _is_unnamed(fields[index]) and index != found.get("date"))
        if (index := next((i for i in unnamed if _holds_codes(sheet.cells[str(i)])), None)) is not None:
            found["symbol"] = index
    if "symbol" not in found:
        named = (index for index in free if key_of(fields[index]) in NAMES)
        if (index := next((i for i in named if _names_stocks(sheet, i, found.get("date"))), None)) is not None:
            found["symbol"] = index
    return found


def name_columns(sheet: Sheet, found: dict[str, int]) -> dict[str, int]:
    """Every column worth keeping, by its name in the panel. Row counters and unnamed blanks are left out."""
    names = dict(found)
    for index, field in enumerate(sheet.header.fields):
        column = sheet.cells[str(index)]
        if index in found.values() or (not field and not len(_sample(column))):
            continue
        # A shuffled index is unnamed and whole too, but it stands first. Further right, such a column is a volume.
        may_be_index = sheet.typed or key_of(field).startswith("unnamed") or index < min(found.values(), default=1)
        counts = _counts_rows if may_be_index or key_of(field) in ROW_COUNTERS else _counts_up
        if not ((_is_unnamed(field) or key_of(field) in ROW_COUNTERS) and counts(column)):
            name = identifier(field or f"column_{index + 1}", {*names, *BAR_ROLES})
            names[f"{name}_" if name in JOIN_DATES else name] = index
    return names


def missing_column(sheet: Sheet, role: str, *, among_others: bool = False) -> InputError:
    if not any(sheet.header.fields):
        return InputError(
            f"{sheet.label} has no header row; name its columns by number, as in --column date=1 --column close=5"
        )
    headers = listed(filter(None, sheet.header.fields), 12)
    other = ", or if it adds columns to other bars, pass it with --join" if among_others else ""
    return InputError(f"{sheet.label} has no {role} column among {headers}; name it with --column {role}=HEADER{other}")


def holds_dates(column: pl.Series, *, numbers_too: bool = True) -> bool:
    """`numbers_too` allows 20240102 and epoch times, which a volume can resemble."""
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    cells = _sample(column)
    dated = [
        cell
        for cell in cells
        if looks_like_date(cell) and (numbers_too or not re.fullmatch(r"[-\d.e+]+(?<!-\d\d)", cell))
    ]
    return 2 * len(dated) > len(cells)


def _sample(column: pl.Series) -> list[str]:
    return [text for cell in column.drop_nulls().head(30) if (text := str(cell).strip())]


def _is_unnamed(field: str) -> bool:
    return bool(re.fullmatch(r"(unnamed\d+|level\d|column\d+|v1|x)?", key_of(field)))


def _fits(role: str, key: str, column: pl.Series) -> bool:
    if role == "period" and key in VAGUE_PERIODS:
        return holds_dates(column) or any(re.fullmatch(r"(19|20)\d\d([01]\d)?", cell) for cell in _sample(column))
    if role in DATES and key in VAGUE_DATES:
        return holds_dates(column) or (role == "left" and not _sample(column))
    return not (role == "symbol" and key in ROW_COUNTERS and _counts_rows(column))


def _counts_rows(column: pl.Series) -> bool:
    """Whole numbers that seldom repeat, though they may start again with each stock."""
    cells = [cell for cell in _sample(column) if re.fullmatch(r"(0|[1-9]\d*)(\.0)?", cell)]
    if 2 * len(cells) <= len(_sample(column)):
        return False
    return 2 * len(set(cells)) > len(cells) or {"0", "1"} <= set(cells)


def _counts_up(column: pl.Series) -> bool:
    steps = pl.Series(_sample(column), dtype=pl.String).cast(pl.Float64, strict=False).diff().abs()
    return 2 * (steps == 1).sum() >= len(steps)


def _holds_codes(column: pl.Series) -> bool:
    cells = _sample(column)
    codes = [cell for cell in cells if re.search(r"[^\W\d]|^\d{6}$", cell)]
    return 2 * len(codes) > len(cells) and not _counts_rows(column)


def _names_stocks(sheet: Sheet, index: int, date_at: int | None) -> bool:
    """A company's name changes over time, so in a file of one stock the file's name is the better symbol."""
    rows = sheet.cells.head(SAMPLE_ROWS).drop_nulls(str(index))
    if (names := _sample(rows[str(index)])) and all(re.fullmatch(r"[A-Z]{1,5}([.-][A-Z]+)?", name) for name in names):
        return True
    day = [name for name in (STEM, str(date_at)) if name in rows.columns]
    return bool(day) and rows.n_unique([*day, str(index)]) > rows.n_unique(day)
