"""Every column but the keys becomes finite floats or text."""

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import ADJUSTMENTS, GROUPS, INDEXES, SIGNED_PRICES, STANDARD, key_of, roles_of
from localagent.panel.log import PLACE, Log, listed, quoted
from localagent.panel.read.numbers import decimal_marks, is_missing, parse_numbers
from localagent.panel.read.sheet import Sheet
from localagent.panel.symbols import distinct

MUST_BE_NUMBERS = (*STANDARD, *ADJUSTMENTS)
FLAGS = dict.fromkeys(("true", "yes", "y", "是"), 1.0) | dict.fromkeys(("false", "no", "n", "否"), 0.0)
INDEX_CODES = {word for word in INDEXES if word.endswith(("code", "cd", "id", "keyx", "no", "代码"))}
SAMPLE = 5000


def parse_values(
    frame: pl.DataFrame, headers: dict[str, str], sheet: Sheet, decimal: str | None, log: Log
) -> pl.DataFrame:
    """`headers` maps the columns to parse to what the file calls them."""
    extras = (name for name in headers if name not in MUST_BE_NUMBERS)
    settled = {name: read for name in extras if (read := _non_numeric(frame[name], sheet.typed, log)) is not None}
    numeric = [name for name in headers if name not in settled]
    written = [name for name in numeric if frame[name].dtype == pl.String]
    marks = (
        dict.fromkeys(written, decimal) if decimal else decimal_marks(frame.select(PLACE, *written), sheet.decimal, log)
    )
    for name in numeric:
        numbers = _from_text(frame, name, headers[name], marks[name], log) if name in marks else frame[name]
        numbers = numbers.cast(pl.Float64)
        if not (finite := numbers.is_finite()).all():
            log.warn_about(
                frame.filter(numbers.is_infinite()), f"{quoted(headers[name])} is infinite in {{}}, read as missing"
            )
            numbers = numbers.set(~finite, None)
        if name in STANDARD and key_of(headers[name]) in SIGNED_PRICES and (numbers < 0).any():
            log.note(f"Negative values of {quoted(headers[name])} mark quotes, not trades; their sign was removed.")
            numbers = numbers.abs()
        settled[name] = numbers
    return frame.with_columns(**settled)


def _non_numeric(cells: pl.Series, typed: bool, log: Log) -> pl.Series | None:
    """An extra column as text or as a yes-or-no flag; None if it holds numbers."""
    if key_of(cells.name) in GROUPS | INDEX_CODES or (len(cells.name) > 3 and "symbol" in roles_of(cells.name)):
        codes = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells
        return _text(codes.cast(pl.String), log)
    if cells.dtype != pl.String:
        return None
    seen = distinct(cells)
    seen = seen.filter(~is_missing(seen)).head(SAMPLE).str.strip_chars()
    if seen.is_empty():
        return None
    if seen.str.to_lowercase().is_in(list(FLAGS)).all():
        log.note(f"{cells.name} holds yes and no, read as 1 and 0.")
        return cells.str.strip_chars().str.to_lowercase().replace_strict(FLAGS, default=None)
    is_code = seen.str.contains(r"^'?0\d+$").any() or (typed and seen.str.contains(r"^\d+$").all())
    words = parse_numbers(seen, ".").is_null() & parse_numbers(seen, ",").is_null()
    return _text(cells, log) if is_code or 2 * words.sum() > len(seen) else None


def _text(cells: pl.Series, log: Log) -> pl.Series:
    written = distinct(cells)
    clean = written.str.strip_chars().str.normalize("NFC")
    clean = clean.set(is_missing(clean) & ~clean.is_in(["NA", "None", "停牌"]), None)  # These can be real labels.
    plain = clean.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    labels = pl.DataFrame({"written": written, "clean": clean, "plain": plain})
    # In a short code, such as the ratings Aaa and AAA, the case can be meant.
    alike = labels.filter(pl.col("clean").n_unique().over("plain") > 1, pl.col("plain").str.len_bytes() > 4)
    if len(alike):
        counts = alike.join(cells.rename("written").value_counts(), on="written")
        usual = counts.sort("count", "clean", descending=[True, False]).unique("plain", keep="first")
        clean = plain.replace_strict(usual["plain"], usual["clean"], default=clean)
        spellings = listed(alike.sort("plain", "clean")["clean"].unique(maintain_order=True), 4)
        log.warn(f"Labels of {cells.name} that differ only in spelling were given the commonest: {spellings}.")
    return cells if clean.equals(written) else cells.replace_strict(written, clean)


def _from_text(frame: pl.DataFrame, name: str, header: str, mark: str, log: Log) -> pl.Series:
    cells = frame[name]
    numbers = parse_numbers(cells, mark)
    unread = frame.select(PLACE, "symbol", name).filter(numbers.is_null() & cells.is_not_null())
    unread = unread.filter(~is_missing(unread[name]))
    if not unread.is_empty():
        example = quoted(unread[name][0])
        if name in MUST_BE_NUMBERS:
            of_stock = f" of {quoted(unread['symbol'][0])}" if (frame[PLACE] == unread[PLACE][0]).sum() > 1 else ""
            raise InputError(f"{log.where(unread[PLACE][0])}: {example} in {quoted(header)}{of_stock} is not a number")
        log.warn_about(unread, f"In {{}}, {quoted(header)} has text such as {example}, read as missing")
    if cells.head(SAMPLE).str.ends_with("%").any():
        log.note(f"{quoted(header)} holds percentages, read as fractions: 1% is 0.01.")
    return numbers
