"""Finding the header among a table's first rows: below any titles, and perhaps several rows deep."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from localagent.errors import InputError
from localagent.panel.aliases import DATES, STANDARD, roles_of
from localagent.panel.read.dates import looks_like_date
from localagent.panel.symbols import TICKER

HEAD_ROWS = 100
DATE_COLUMNS = 12  # How far to the right to look for dates; a wide table has thousands of columns.

_PLAIN_DATE = re.compile(r"(19|20)\d\d[-/]?[01]?\d[-/]?[0-3]?\d(?<=.{8})( .*)?")  # A figure can pass for an epoch time.

Row = list[str]


class NoTable(InputError):
    """A file or sheet that holds no table at all, such as a folder's README."""


@dataclass(frozen=True)
class Header:
    fields: Row
    start: int
    """The index of the first row below the header."""
    symbols: Row | None = None
    """Each column's stock, where a second header row names it."""


def find_header(rows: list[Row], wanted: Collection[str]) -> Header:
    """`wanted` holds the headers that the user named, which count as known ones."""
    rows = [[cell.strip() for cell in row] for row in rows]
    first_dated = _first_dated(rows)
    known = [_known(row, wanted) for row in rows[: first_dated + 1 if first_dated else None]]
    if max(known, default=0) >= 2:
        at = max(range(len(known)), key=lambda index: (known[index], _filled(rows[index]), -index))
    elif first_dated is None:
        at = max(range(len(rows)), key=lambda index: _filled(rows[index]), default=0)
        if not rows or not _filled(rows[at]):
            raise NoTable("it is empty")
        if not max(known) and all(len(row) < 2 and TICKER.fullmatch(row[0]) for row in rows if _filled(row)):
            return Header(["symbol"], at)  # A bare list of stocks.
    else:
        needed = max(1, _filled(rows[first_dated]) - 1)
        above = [index for index in range(first_dated) if _filled(rows[index]) >= needed]
        if not above:
            return _dates_across(rows, first_dated) or Header([""] * max(map(len, rows)), first_dated)
        at = above[-1]
    return _with_neighbours(rows, at, wanted)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _known(row: Row, wanted: Collection[str]) -> int:
    """How many different known headers a row holds; none if it holds a date, as "Ticker,AAPL,Date,2024-01-02" does."""
    if any(map(looks_like_date, row[:DATE_COLUMNS])):
        return 0
    return len({cell for cell in row if cell in wanted or roles_of(cell)})


def _first_dated(rows: list[Row]) -> int | None:
    """The first row with a date in the column that has the most, and something beside it."""
    dated = [[at for at, cell in enumerate(row[:DATE_COLUMNS]) if looks_like_date(cell)] for row in rows]
    counts = Counter(column for row, columns in zip(rows, dated, strict=True) if _filled(row) > 1 for column in columns)
    if not counts:
        return None
    column = min(counts, key=lambda column: (-counts[column], column))
    widths = {index: _filled(rows[index]) for index, columns in enumerate(dated) if column in columns}
    # A title such as "Exported,2024-01-05" stands apart from the data: a fuller row without a date follows it.
    for index, width in widths.items():
        following = range(index + 1, min(index + 8, len(rows)))
        if width > 1 and not any(_is_heading(rows[later]) and _filled(rows[later]) > width for later in following):
            return index
    return None


def _is_heading(row: Row) -> bool:
    return not any(map(_is_value, row))


def _is_value(cell: str) -> bool:
    return bool(re.fullmatch(r"[^\w]*\d[\d.,'’\s]*\W*", cell)) or looks_like_date(cell)


def _dates_across(rows: list[Row], at: int) -> Header | None:
    """A header of dates, in a table with one row for each stock."""
    cells = [cell for cell in rows[at][1:DATE_COLUMNS] if cell]
    below = [row for row in rows[at + 1 : at + 3] if _filled(row)]
    if not below or any(_PLAIN_DATE.fullmatch(cell) and looks_like_date(cell) for cell in below[0][1:3]):
        return None  # Spells: a code, a first day and a last day.
    return Header(rows[at], at + 1) if sum(map(looks_like_date, cells)) > max(1, len(cells) / 2) else None


def _with_neighbours(rows: list[Row], at: int, wanted: Collection[str]) -> Header:
    """Join the header at `at` with the rows around it that name stocks, fields or the date column."""
    start = at + 1
    while start < min(len(rows), at + 4) and (_is_heading(rows[start]) or _names_symbols(rows[start])):
        start += 1
    if not any(looks_like_date(cell) for row in rows[start : start + 3] for cell in row[:DATE_COLUMNS]):
        return Header(rows[at], at + 1)  # No dates, so rows of text are data.
    block = [row for row in rows[max(0, at - 6) : start] if _filled(row)]
    fields = rows[at]
    if _known(fields, wanted) < 2 or _names_symbols(fields):
        fields = next((row for row in block if _only_fields(row[1:])), fields)
    others = [row for row in reversed(block) if row is not fields]

    if _only_fields(fields[1:]) and (stocks_row := next(filter(_names_symbols, others), None)):
        used = max(index for index, cell in enumerate(stocks_row) if cell) + 1
        fields = _spread(fields[:used]) + fields[used:]  # Merged cells, as pandas writes them to Excel.
    repeats = Counter(cell for cell in fields if roles_of(cell).keys() & {*STANDARD, "adj_close"})
    stocks = max(repeats.values(), default=0)
    candidates = [row for row in others if len(set(row) - {""}) >= stocks and not _only_fields(row)]
    labelled = [row for row in candidates if _names_symbols(row) and (stocks > 1 or len(set(row[1:]) - {""}) == 1)]
    if stocks == 1 and any("volume" in roles_of(cell) for cell in fields):  # So the row cannot hold a unit.
        labelled += [row for row in candidates if _repeats_a_ticker(row) and len(row) == len(fields)]
    if labelled and not any("symbol" in roles_of(cell) for cell in fields):
        return Header(
            ["", *fields[1:]] if _names_a_field(fields[0]) else fields, start, _spread(["", *labelled[0][1:]])
        )
    if stocks > 1 and candidates:
        codes = min(candidates, key=lambda row: not "".join(row[1:]).isascii())
        return Header(fields, start, _spread(["" if roles_of(codes[0]).keys() & DATES else codes[0], *codes[1:]]))
    if not stocks and (tickers := _tickers_row([fields, *others], rows[start:])):
        return Header(["", *tickers[1:]], start)
    below = rows[at + 1 : start]
    if below and fields and not fields[0] and _filled(below[-1]) == 1:
        fields = [below[-1][0], *fields[1:]]
    return Header(fields, at + 1 if any(_filled(row) > 1 for row in below) else start)


def _repeats_a_ticker(row: Row) -> bool:
    return len(row) > 2 and not row[0] and len(set(row[1:])) == 1 and bool(TICKER.fullmatch(row[1]))


def _tickers_row(heading: list[Row], body: list[Row]) -> Row | None:
    """Above a wide table, the row of codes, and not the one of company names or currencies."""
    if not any(row and looks_like_date(row[0]) for row in body[:3]):
        return None
    best = max(
        heading,
        key=lambda row: (len(set(row[1:]) - {""}), _names_symbols(row), sum(map(bool, map(TICKER.fullmatch, row[1:])))),
    )
    return best if best is not heading[0] or _names_symbols(best) else None


def _names_a_field(cell: str) -> bool:
    return cell.casefold() in ("price", "attributes", "field", "fields")


def _names_symbols(row: Row) -> bool:
    """A row such as "Ticker,AAPL,MSFT"."""
    label = row[0].removesuffix("s") if row else ""
    return (
        "symbol" in roles_of(label)
        and _filled(row) > 1
        and not any(len(cell) > 4 and roles_of(cell) for cell in row[1:])
    )


def _only_fields(cells: Row) -> bool:
    """Whether most of these are prices or volumes. Single letters are as likely to be tickers."""
    filled = [cell for cell in cells if cell]
    fields = [cell for cell in filled if len(cell) > 1 and roles_of(cell).keys() & {*STANDARD, "adj_close"}]
    return 2 * len(fields) > len(filled)


def _spread(row: Row) -> Row:
    """Give each blank cell the value to its left, as a merged cell shows it."""
    spread = row[:1]
    for cell in row[1:]:
        spread.append(cell or spread[-1])
    return spread
