"""Sheets -> one table with named, typed columns. Bars and joined tables both come through here."""

from collections import defaultdict
from dataclasses import replace

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import ADJUSTMENTS, DATES, GROUPS, KEYS, SIGNED_PRICES, STANDARD, TOTALS, key_of
from localagent.panel.dates import TIME, parse_dates
from localagent.panel.log import PLACE, Log, counted, listed, quoted
from localagent.panel.names import describe, name_columns
from localagent.panel.numbers import FLAGS, decimal_marks, is_missing, parse_numbers
from localagent.panel.options import ReadOptions
from localagent.panel.sheet import Sheet
from localagent.panel.symbols import parse_symbols

STEM = "#stem"
MUST_BE_NUMBERS = (*STANDARD, *ADJUSTMENTS)


def merged(sheets: list[Sheet]) -> list[Sheet]:
    """Stack sheets that share a header, so that dates and decimal marks are judged on all their rows at once."""
    alike = defaultdict(list)
    for sheet in sheets:
        alike[tuple(sheet.header.fields), sheet.decimal].append(sheet)
    return [
        replace(group[0], cells=stacked([sheet.cells.with_columns(pl.lit(sheet.stem).alias(STEM)) for sheet in group]))
        for group in alike.values()
    ]


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One below the other. A column whose type differs among them, other than by kind of number, becomes text."""
    if len(frames) == 1:
        return frames[0]
    kinds = defaultdict(set)
    for frame in frames:
        for name, dtype in frame.schema.items():
            kinds[name].add("number" if dtype.is_numeric() else str(dtype))
    mixed = {name: pl.String for name, kind in kinds.items() if len(kind - {"Null"}) > 1}
    if mixed:
        frames = [frame.cast({name: pl.String for name in mixed if name in frame.columns}) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def parse_table(sheet: Sheet, found: dict[str, int], options: ReadOptions, log: Log) -> pl.DataFrame:
    """The rows of data, with PLACE. `found` gives the roles' positions; without a symbol, each file's stem is one."""
    names = name_columns(sheet, found)
    headers = {name: describe(sheet.header.fields[index], index) for name, index in names.items()}
    log.mapping += [(header, name) for name, header in headers.items() if (header, name) not in log.mapping]
    if counters := [describe(field, at) for at, field in enumerate(sheet.header.fields) if at not in names.values()]:
        log.note(f"Left out as row numbers or blank: {listed(counters)}.")
    frame = sheet.cells.select(PLACE, **{name: str(index) for name, index in names.items()})
    if "symbol" not in found:
        frame = frame.with_columns(symbol=sheet.cells[STEM])
        log.note("No column gives the symbol, so the name of the file or sheet does.")
    keys = [name for name in KEYS if name in found]
    frame = _plain_types(frame, keys, log)
    frame = _parse_keys(_fill_merged_cells(frame, [key for key in keys if found[key] == 0], log), keys, options, log)

    values = [name for name in frame.columns if name not in (*keys, "symbol", PLACE, TIME)]
    texts = [name for name in values if frame[name].dtype == pl.String]
    if options.decimal or not texts:
        marks = dict.fromkeys(texts, options.decimal or ".")
    else:
        marks = decimal_marks(frame.select(*texts, PLACE), sheet.decimal, log)
    columns = {name: _parse_values(frame, name, headers[name], marks.get(name, "."), log) for name in values}
    for name, column in columns.items():
        if key_of(headers[name]) in SIGNED_PRICES and name in STANDARD and (column < 0).any():
            log.note(f"Negative values of {quoted(headers[name])} mark quotes, not trades; their sign was removed.")
            columns[name] = column.abs()
    return frame.with_columns(**columns)


def _plain_types(frame: pl.DataFrame, keys: list[str], log: Log) -> pl.DataFrame:
    """Everything but the keys becomes a number or text."""
    if odd := [name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Object, pl.Binary)]:
        if needed := [name for name in odd if name in (*keys, *MUST_BE_NUMBERS)]:
            raise InputError(f"the {needed[0]} column holds {frame[needed[0]].dtype}, not plain values")
        log.warn(f"Left out columns that hold neither numbers nor text: {listed(odd)}.")
    frame = frame.drop(odd)
    return frame.with_columns(
        column.dt.to_string() if column.dtype.is_temporal() else column.cast(pl.String)
        for column in frame
        if not column.dtype.is_numeric() and not (column.name in DATES and column.dtype in (pl.Date, pl.Datetime))
    )


def _fill_merged_cells(frame: pl.DataFrame, leading: list[str], log: Log) -> pl.DataFrame:
    """A first column that is written once for each run of rows, as in a pivot table."""
    for name in leading:
        used = (
            frame.select(pl.any_horizontal(pl.exclude(PLACE, "symbol", name).is_not_null())).to_series()
            if (frame[name].has_nulls() and frame.width > 3 and name in ("date", "symbol"))
            else None
        )
        if used is not None and 2 * frame[name].filter(used).null_count() >= used.sum() > 3:
            log.warn(f"The {name} is blank on most rows, which were given the one above.")
            frame = frame.filter(used).with_columns(pl.col(name).forward_fill())
    return frame


def _parse_keys(written: pl.DataFrame, keys: list[str], options: ReadOptions, log: Log) -> pl.DataFrame:
    """Read symbols and dates, and set aside the rows without them that are plainly not data."""
    frame = written.with_columns(parse_symbols(written["symbol"]))
    dates = [key for key in keys if key in DATES]
    for name in dates:
        frame = parse_dates(frame, name, options.date_format, log)
    lacking = frame["symbol"].is_null()
    if dates:
        lacking |= frame.select(pl.all_horizontal(pl.col(dates).is_null())).to_series()
    for name in dates if len(dates) > 1 else ():
        cells = written[name].cast(pl.String)
        wrong = written.filter(
            frame[name].is_null() & ~lacking & ~is_missing(cells) & ~cells.str.contains("^(0|9999|2[2-9]\\d\\d)")
        )
        if not wrong.is_empty():
            raise InputError(f"{log.where(wrong[PLACE][0])}: {quoted(wrong[name][0])} is not a date")
    if not lacking.any():
        return frame
    data = frame.filter(~lacking)
    source = pl.col(PLACE) // (1 << 32)
    ends = dict(data.group_by(source.alias("source")).agg(pl.col(PLACE).max()).iter_rows())
    others = written.with_columns(frame["symbol"]).filter(lacking)
    others = others.filter(pl.any_horizontal(pl.col(keys or "symbol").is_not_null()) | _holds_number(others, keys))
    remarks = others.filter(~_holds_number(others, keys))
    for row in others.filter(_holds_number(others, keys)).iter_rows(named=True):
        is_last = row[PLACE] > ends.get(row[PLACE] >> 32, row[PLACE])
        _refuse_unless_summary(row, dates, is_last, options, log)
    log.warn_about(others.filter(_holds_number(others, keys)), "Skipped {} of totals or remarks")
    if not remarks.is_empty():
        count = counted(remarks[PLACE].n_unique(), "row")
        log.note(
            f"Skipped {count} without data, such as a footer or a repeated header (first: {log.first_of(remarks)})."
        )
    return data


def _holds_number(rows: pl.DataFrame, keys: list[str]) -> pl.Expr:
    cells = (pl.col(name).cast(pl.String) for name in rows.columns if name not in (*keys, "symbol", PLACE))
    return pl.any_horizontal(
        pl.lit(False), *(cell.str.contains(r"^\W*\d[\d.,' ]*\S{0,4}\s*$") for cell in cells)
    ).fill_null(False)


def _refuse_unless_summary(
    row: dict[str, object], dates: list[str], is_last: bool, options: ReadOptions, log: Log
) -> None:
    """A row with numbers but no date or symbol is a total if it says so, or if it is a labelled last row."""
    where = log.where(int(str(row.pop(PLACE))))
    day = str(row[dates[0]] or "").strip() if dates else ""
    if any(key_of(str(cell)) in TOTALS for cell in row.values()) or (
        is_last and day and not any(map(str.isdigit, day[:1] + day[-2:]))
    ):
        return
    if row["symbol"] is None and (day or not dates):
        raise InputError(f"{where} has no symbol")
    if not day:
        raise InputError(f"{where} has no date")
    fix = f" in the form {options.date_format}" if options.date_format else "; if it is one, pass --date-format"
    raise InputError(f"{where}: {quoted(day)} is not a date{fix}")


def _parse_values(frame: pl.DataFrame, name: str, header: str, mark: str, log: Log) -> pl.Series:
    """Finite floats, or text for an extra column that is mostly not numbers."""
    cells = frame[name]
    if name not in MUST_BE_NUMBERS and key_of(name) in GROUPS:
        if cells.dtype.is_float():
            cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return _as_text(cells.cast(pl.String))
    if cells.dtype != pl.String:
        return _finite(cells.cast(pl.Float64))
    if name not in MUST_BE_NUMBERS:
        distinct = cells.unique()
        distinct = distinct.filter(~is_missing(distinct)).str.strip_chars()
        if len(distinct) and distinct.str.to_lowercase().is_in(FLAGS).all():
            log.note(f"{quoted(header)} holds yes and no, read as 1 and 0.")
            return cells.str.strip_chars().str.to_lowercase().replace_strict(FLAGS, default=None)
        if distinct.str.contains(r"^'?0\d+$").any() or 2 * parse_numbers(distinct, mark).null_count() > len(distinct):
            return _as_text(cells)
    numbers = parse_numbers(cells, mark)
    unread = frame.select(PLACE, name).filter(numbers.is_null() & cells.is_not_null())
    unread = unread.filter(~is_missing(unread[name]))
    if name in MUST_BE_NUMBERS and not unread.is_empty():
        raise InputError(
            f"{log.where(unread[PLACE][0])}: {quoted(unread[name][0])} in {quoted(header)} is not a number"
        )
    if not unread.is_empty():
        log.warn_about(unread, f"In {{}}, {quoted(header)} has text such as {quoted(unread[name][0])}, read as missing")
    if cells.head(1000).str.ends_with("%").any():
        log.note(f"{quoted(header)} holds percentages, read as fractions: 1% is 0.01.")
    return _finite(numbers)


def _finite(numbers: pl.Series) -> pl.Series:
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite, None)


def _as_text(cells: pl.Series) -> pl.Series:
    written = cells.unique()
    clean = written.str.strip_chars()
    clean = clean.set(is_missing(clean) & ~clean.is_in(["NA", "None", "停牌"]), None)
    return cells if clean.equals(written) else cells.replace_strict(written, clean)
