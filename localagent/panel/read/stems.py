"""The symbols that files' names give, where each stock has several files: one a month, or one a download."""

import re

import polars as pl

from localagent.panel.aliases import DATES
from localagent.panel.log import Log, listed
from localagent.panel.read.sheet import STEM
from localagent.panel.symbols import TICKER

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:19|20)\d\d"
_PERIOD = re.compile(
    rf"(?:^|(?<=[-_. (]))(?:{_MONTH}[-_ ]?)?(?P<year>{_YEAR})"
    rf"(?P<rest>[-_.年]\d\d?(?:[-_.月]\d\d?日?|月)?|[01]\d(?:[0-3]\d)?|"
    rf"[-_ ]?(?:q[1-4]|h[12]|{_MONTH}(?![-_ ]{_YEAR}))|年)?"
    r"(?=$|[-_. )])",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?:^|(?<=[-_. ]))(?:1d|d1|1day|daily|day|to|part[-_]?\d+|日线)(?=$|[-_. ])|\(\d*\)")


def with_symbols_of_files(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Where STEM is set, the symbol is a file's name. Names that differ only in their periods become one symbol."""
    if STEM not in frame.columns:
        return frame
    paths = {path: path.split("/") for path in frame[STEM].unique().drop_nulls().cast(pl.String).sort()}
    stems = {path: parts[-1] for path, parts in paths.items()}
    if len(paths) < 2 or not (len(set(stems.values())) == 1 or any(map(_has_period, stems.values()))):
        return frame.drop(STEM)
    day = next((pl.col(name) for name in DATES if name in frame.columns), pl.lit(None, pl.Date))
    spans = frame.group_by(STEM).agg(first=day.min().dt.year(), last=day.max().dt.year()).drop_nulls(STEM)
    years = {path: (first, last) for path, first, last in spans.iter_rows()}
    symbols = {path: _without_periods(stems[path], *years[path]) for path in paths}
    if len(names := set(symbols.values())) == 1 and not TICKER.fullmatch(name := names.pop()):
        folders = {path: _folder(parts[:-1], *years[path]) for path, parts in paths.items()}
        if not name or (len(set(folders.values())) > 1 and all(map(TICKER.fullmatch, folders.values()))):
            return _renamed(frame, folders, "folders", log)
    symbols = {path: symbol or stems[path] for path, symbol in symbols.items()}
    if len(set(symbols.values())) < len(set(stems.values())):
        return _renamed(frame, symbols, "names without their dates", log)
    return frame.drop(STEM)


def _without_periods(stem: str, first: int | None, last: int | None) -> str:
    """2024 and 202401 could be a stock's code, unless the file's rows lie within the years that its name gives."""
    years = [int(found["year"]) for found in _PERIOD.finditer(stem)]
    borne_out = {year for year in years if first and last and first - 1 <= year <= last + 1}
    fits = bool(borne_out) and min(borne_out) <= (first or 0) and (last or 0) <= max(borne_out)

    def kept(found: re.Match[str]) -> str:
        may_be_code = found[0].isdecimal() and len(found[0]) < 8
        return found[0] if may_be_code and not (fits and int(found["year"]) in borne_out) else ""

    return re.sub(r"([-_. ])[-_. ]+", r"\1", _FILLER.sub("", _PERIOD.sub(kept, stem))).strip("-_. ")


def _has_period(stem: str) -> bool:
    return bool(_PERIOD.search(stem) or _FILLER.search(stem))


def _folder(folders: list[str], first: int | None, last: int | None) -> str:
    """The innermost one that is not named after a period or an interval."""
    named = (name for name in reversed(folders) if _without_periods(name, first, last))
    return next((name for name in named if not re.fullmatch(r"\d\d?", name)), "stock")


def _renamed(frame: pl.DataFrame, symbols: dict[str, str], by: str, log: Log) -> pl.DataFrame:
    log.warn(f"Files were grouped into stocks by their {by}: {listed(sorted(set(symbols.values())), 3)}.")
    return frame.with_columns(
        symbol=pl.col(STEM).cast(pl.String).replace_strict(symbols, default=pl.col("symbol"))
    ).drop(STEM)
