"""Reading each row's symbol and dates, and telling rows of data from footers, totals and repeated headers."""

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import DATES, TOTALS, key_of
from localagent.panel.log import PLACE, ROW_BITS, Log, counted, quoted
from localagent.panel.read.dates import parse_dates
from localagent.panel.read.numbers import NUMBER_LIKE, is_missing
from localagent.panel.read.sheet import STEM
from localagent.panel.symbols import distinct, parse_symbols

_OPEN_ENDED = r"^(0|9999|2[2-9]\d\d)"  # How databases write "no end date".


def fill_merged_cells(frame: pl.DataFrame, name: str, log: Log) -> pl.DataFrame:
    """A first column that is written once for each run of rows, as in a pivot table."""
    if not frame[name].has_nulls():
        return frame
    used = frame.filter(_holds_number(frame))
    if not 2 * used[name].null_count() >= len(used) > 3:
        return frame
    log.warn(f"The {name} is blank on most rows, which were given the one above.")
    return used.with_columns(pl.col(name).forward_fill())


def parse_keys(written: pl.DataFrame, date_format: str | None, log: Log) -> pl.DataFrame:
    """The rows that have a symbol and, if the table has dates, a date. Any other row must plainly not be data."""
    written = written.with_columns(parse_symbols(written["symbol"]))
    dates = [name for name in DATES if name in written.columns]
    frame = written
    for name in dates:
        frame = parse_dates(frame, name, date_format, log)
    keyed = pl.col("symbol").is_not_null()
    # A total's dates may have been summed into something that reads as one. SUM is a ticker.
    symbols = distinct(frame["symbol"]).drop_nulls()
    if totals := [name for name in symbols if name.lower() in TOTALS and not name.isupper()]:
        keyed &= ~pl.col("symbol").is_in(totals) | (pl.len().over("symbol") > 1)
    if dates:
        keyed &= pl.any_horizontal(pl.col(dates).is_not_null())
    is_data = frame.select(keyed).to_series()
    for name in dates:
        unread = written.filter(is_data & frame[name].is_null()).select(PLACE, cell=pl.col(name).cast(pl.String))
        unread = unread.filter(~is_missing(unread["cell"]), ~pl.col("cell").str.contains(_OPEN_ENDED))
        if not unread.is_empty():
            raise InputError(f"{log.where(unread[PLACE][0])}: {quoted(unread['cell'][0])} is not a date")
    if is_data.all():
        return frame

    data, others = frame.filter(is_data), written.filter(~is_data)
    last_rows = dict(data.group_by(source=pl.col(PLACE) // (1 << ROW_BITS)).agg(pl.col(PLACE).max()).iter_rows())
    numeric = others.filter(_holds_number(others))
    for row in numeric.iter_rows(named=True):
        day = str(row[dates[0]] or "").strip() if dates else ""
        is_footer = row[PLACE] > last_rows.get(row[PLACE] >> ROW_BITS, row[PLACE]) and day[:1].isalpha()
        if not (is_footer and not day[-1].isdigit()) and not any(key_of(str(cell)) in TOTALS for cell in row.values()):
            raise _lacks_key(log.where(row[PLACE]), day, row["symbol"] is None, date_format)
    log.warn_about(numeric, "Skipped {} of totals or remarks")
    remarks = others.filter(~_holds_number(others), pl.col(dates[0] if dates else "symbol").is_not_null())
    if not remarks.is_empty():
        rows = counted(remarks[PLACE].n_unique(), "row")
        log.note(f"Skipped {rows} without data, such as a footer or a second header ({log.first_of(remarks)}).")
    return data


def _holds_number(rows: pl.DataFrame) -> pl.Expr:
    cells = (pl.col(name).cast(pl.String) for name in rows.columns if name not in (*DATES, "symbol", PLACE, STEM))
    return pl.any_horizontal(False, *(cell.str.contains(NUMBER_LIKE) for cell in cells)).fill_null(False)


def _lacks_key(where: str, day: str, lacks_symbol: bool, date_format: str | None) -> InputError:
    if lacks_symbol or not day:
        return InputError(f"{where} has no {'symbol' if lacks_symbol else 'date'}")
    fix = f" in the form {date_format}" if date_format else "; if it is one, pass --date-format"
    return InputError(f"{where}: {quoted(day)} is not a date{fix}")
