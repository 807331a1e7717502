"""Dates however they are spelled. A column has few distinct ones, so each is read once, in Python."""

import re
import unicodedata
from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import key_of
from localagent.panel.log import PLACE, Log, quoted

TIME = "#time"
"""A working column with the time of day, kept only where a date comes with several."""

MAX_DISTINCT = 300_000
YEARS = range(1800, 2200)
EXCEL_EPOCH, UNIX_EPOCH = datetime(1899, 12, 30), datetime(1970, 1, 1)
FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%Y/%m/%d"}

_MONTH_NAMES = (
    "jan ene gen|feb fev|mar mrz maer|apr avr abr|may mai mag mei|jun juin giu|jul juil lug|aug aou ago|sep set|"
    "oct okt ott out|nov|dec dez dic"
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES.split("|"), 1) for name in names.split()}
_WEEKDAY = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?|\(?(?:星期|周)[一二三四五六日天]\)?|(?<=[, ])[一二三四五六日]$"
)
_CLOCK = re.compile(
    r"(?:t|\s+|:|(?<=日))(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?\s*"
    r"(z|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?|[a-z]{2,4})?(?:\s*\[?[a-z]+/[a-z_]+\]?)?$"
)
# Rarer ways to write a time, and the same in the order that _CLOCK reads.
_RESPELLINGS = [
    (re.compile(spelling), usual)
    for spelling, usual in (
        (r" \([\w ]+\)$", ""),  # 00:00:00 GMT+0800 (China Standard Time)
        (r"^(\d{8})[t ](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
        (r"( \d\d:\d\d:\d\d(?: [a-z]{3,4})?)( \d{4})$", r"\2\1"),  # Jan 2 00:00:00 CST 2024
        (r"^((?:19|20))[,. ](\d{3})[,. ](\d{3})$", r"\1\2\3"),  # 20240102 with a spreadsheet's thousands marks
        (r"上午 ?([\d:]+)$", r" \1am"),
        (r"下午 ?([\d:]+)$", r" \1pm"),
    )
]
_SMALL_NUMBER = re.compile(r"-?\d{0,7}([.,]\d*)?")
_UTC = re.compile(r"z|utc|gmt|(?:utc|gmt)?\+00(?::?00)?")
_PERIOD = re.compile(r"((?:19|20)\d\d)(?:[- ]?q([1-4])|[-/年m](0?[1-9]|1[0-2])月?)")  # It stands for its last day.
# Other ways to write a period, and the same as _PERIOD reads it.
_PERIOD_SPELLINGS = [
    (re.compile(spelling), usual)
    for spelling, usual in (
        (r"q([1-4])[-/ ]?(\d{4})", r"\2q\1"),
        (r"([1-4])q[-/ ]?(\d{4})", r"\2q\1"),
        (r"(\d{4})年?(?:第?[一1]季[度报]?)", r"\1q1"),
        (r"(\d{4})(?:[- ]?h1|年?(?:第?[二2]季[度报]?|中报|半年报))", r"\1q2"),
        (r"(\d{4})年?(?:第?[三3]季[度报]?)", r"\1q3"),
        (r"(\d{4})(?:[- ]?(?:h2|fy)|年?(?:第?[四4]季度?|年报|年度))", r"\1q4"),
        (r"fy ?(\d{4})", r"\1q4"),
    )
]
_THREE_PARTS = re.compile(
    r"(\d{1,4}|[^\W\d]{3,10})[-/. ,年]*(?<!\d(?=\d))(\d{1,2}|[^\W\d]{3,10})[-/. ,月]*(?<!\d(?=\d))(\d{1,4})[日号.]?"
)


class Stamp(NamedTuple):
    readings: dict[str, date]
    """By the order of its parts ("dmy", "mdy", "ymd"), or under "" where the spelling leaves no doubt."""
    clock: time = time()
    utc: bool = False


@lru_cache(maxsize=1 << 14)  # The files of a folder share their dates.
def looks_like_date(cell: str) -> bool:
    """Whether a cell is a date on its own evidence, which an Excel day number never is."""
    return not _SMALL_NUMBER.fullmatch(cell) and bool(_read(cell).readings)


def parse_dates(frame: pl.DataFrame, name: str, date_format: str | None, log: Log) -> pl.DataFrame:
    """Turn column `name` into dates, null where a cell is not one."""
    column = frame[name]
    if isinstance(column.dtype, pl.Datetime) and not column.dtype.time_zone:
        whole_days = column.cast(pl.Date)
        if whole_days.cast(column.dtype).equals(column):
            column, frame = whole_days, frame.with_columns(whole_days)
    if column.dtype == pl.Date:
        plausible = column.is_between(date(YEARS[0], 1, 1), date(YEARS[-1], 12, 31))
        return frame if plausible.all() else frame.with_columns(column.set(~plausible, None))
    if name == "period" and not column.dtype.is_temporal():  # A bare year stands for its last quarter.
        column = column.cast(pl.String).str.replace(r"^(\d{4})(\.0)?$", "${1}q4")
        column = column.str.replace(r"^(\d{4})(\d\d)(\.0)?$", "${1}m${2}")
    if not isinstance(column.dtype, pl.Datetime) and not column.dtype.is_numeric():
        column = column.cast(pl.String)
    cells = column.drop_nulls().unique().sort()
    if len(cells) > MAX_DISTINCT:
        raise InputError(f"the {name} column has {len(cells):,} different values; only daily bars can be used")

    def where(index: int) -> str:
        return f"{log.where(frame[PLACE].filter(column == cells[index])[0])}: the date {quoted(cells[index])}"

    if isinstance(column.dtype, pl.Datetime):
        cells = cells.filter(cells.dt.year().is_between(YEARS[0], YEARS[-1]))
        stamps = [_stamp(moment, utc=column.dtype.time_zone == "UTC") for moment in cells.dt.replace_time_zone(None)]
    else:
        stamps = [_read(str(cell), date_format) for cell in cells]
    order = _order(stamps, cells, where)
    days = [stamp.readings.get("") or stamp.readings.get(order) for stamp in stamps]
    days = days if date_format and "%H" in date_format else _local_days(days, stamps, log)
    parsed = [column.replace_strict(cells, pl.Series(days, dtype=pl.Date), default=None).cast(pl.Date)]
    if name == "date" and len({(day, stamp.clock) for day, stamp in zip(days, stamps, strict=True)}) > len(set(days)):
        clocks = pl.Series([stamp.clock for stamp in stamps])
        parsed.append(column.replace_strict(cells, clocks, default=None).alias(TIME))
    return frame.with_columns(parsed)


def _stamp(moment: datetime, *, utc: bool = False) -> Stamp:
    return Stamp({"": moment.date()} if moment.year in YEARS else {}, moment.time(), utc)


def _read(cell: str, date_format: str | None = None) -> Stamp:
    text = unicodedata.normalize("NFKC", cell).strip().strip("'=\"").strip()
    if len(text) > 80:
        return Stamp({})
    bare = _WEEKDAY.sub("", text.lower()).strip(" ,")
    for pattern, usual in _RESPELLINGS:
        bare = pattern.sub(usual, bare)
    clock, utc = time(), False
    if found := _CLOCK.search(bare):
        hour, minute, second = (int(part or 0) for part in found.groups()[:3])
        hour = hour % 12 + 12 * (found[4] == "pm") if found[4] else hour
        clock, utc = time(hour % 24, minute % 60, second % 60), bool(_UTC.fullmatch(found[5] or ""))
        bare = bare[: found.start()].strip(" ,")
    if date_format:
        for spelling, layout in ((text, date_format), (_slashed(bare), _slashed(date_format))):
            with suppress(ValueError, re.error):
                moment = datetime.strptime(spelling, layout)
                return _stamp(moment)._replace(clock=max(clock, moment.time()))
    if re.fullmatch(r"-?\d+(\.\d+)?(e\+?\d\d?)?", bare):
        stamp = _from_number(bare)
        return stamp._replace(clock=clock) if found else stamp
    bare = next(
        (same.expand(usual) for spelling, usual in _PERIOD_SPELLINGS if (same := spelling.fullmatch(bare))), bare
    )
    if period := _PERIOD.fullmatch(bare):
        year, month = int(period[1]), int(period[3] or 3 * int(period[2]))
        return Stamp({"": date(year, month, monthrange(year, month)[1])})
    readings = _from_parts(bare)
    # A stated format replaces the guesswork, but a joined table may still spell its dates in a plain way.
    return Stamp({} if date_format and "" not in readings else readings, clock, utc)


def _slashed(text: str) -> str:
    return re.sub(r"[-.]", "/", text.removesuffix(".0"))


def _from_number(text: str) -> Stamp:
    number = float(text)
    with suppress(ValueError, OverflowError):
        digits = str(int(number))
        if len(digits) in (8, 12, 14) and digits.startswith(("18", "19", "20", "21")) and number.is_integer():
            return _stamp(datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S"))
        if 10_000 <= number < 80_000:
            return _stamp(EXCEL_EPOCH + timedelta(days=number))
        for per_second in (1, 10**3, 10**6, 10**9):
            if 1e8 <= abs(number) / per_second < 4e9:
                return _stamp(UNIX_EPOCH + timedelta(seconds=number // per_second), utc=True)
    return Stamp({})


def _from_parts(text: str) -> dict[str, date]:
    found = _THREE_PARTS.fullmatch(re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if not found:
        return {}
    parts = list(found.groups())
    named = [index for index, part in enumerate(parts) if not part.isdecimal()]
    if (len(parts[0]) == 4 and 0 not in named) or "年" in text:
        orders = {"": "ymd"}
    elif named:
        orders = {"": "mdy" if named[0] == 0 else "dmy"}
    else:
        orders = {order: order for order in FORMATS}
    readings = {}
    for label, order in orders.items():
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        with suppress(ValueError):
            name = key_of(month)
            full_year = int(year) + {2: 1900 if int(year) >= 69 else 2000}.get(len(year), 0)
            if full_year in YEARS:
                readings[label] = date(
                    full_year, _MONTHS.get(name[:4]) or _MONTHS.get(name[:3]) or int(month), int(day)
                )
    return readings


def _order(stamps: list[Stamp], cells: pl.Series, where: Callable[[int], str]) -> str:
    """The one order of day, month and year that fits every date that does not spell it out."""
    doubtful = {index: stamp.readings for index, stamp in enumerate(stamps) if stamp.readings.keys() - {""}}
    if not doubtful:
        return ""
    orders = [order for order in FORMATS if all(order in readings for readings in doubtful.values())]
    if not orders:
        usual = max(FORMATS, key=lambda order: sum(order in readings for readings in doubtful.values()))
        odd = next(index for index, readings in doubtful.items() if usual not in readings)
        raise InputError(f"{where(odd)} has its day and month in another order than the rest")
    # With two-digit years, taking days for years scatters a few weeks of bars over decades.
    spans = {order: _span(readings[order] for readings in doubtful.values()) for order in orders}
    if "ymd" in orders and len(orders) > 1 and len(doubtful) >= 5:
        others = min(span for order, span in spans.items() if order != "ymd")
        if spans["ymd"] > 3 * others:
            orders.remove("ymd")
        elif others > 3 * spans["ymd"]:
            orders = ["ymd"]
    for index, readings in doubtful.items():
        if len({readings[order] for order in orders}) > 1:
            year = "%Y" if re.search(r"\d{4}", str(cells[index])[:10]) else "%y"
            choices = (f"{FORMATS[order].replace('%Y', year)} for {readings[order]}" for order in orders)
            raise InputError(f"{where(index)} is ambiguous; pass --date-format {' or '.join(choices)}")
    return orders[0]


def _span(days: Iterable[date]) -> timedelta:
    ordered = sorted(days)
    return ordered[-1] - ordered[0]


def _local_days(days: list[date | None], stamps: list[Stamp], log: Log) -> list[date | None]:
    """Midnight in Shanghai is 16:00 of the day before in UTC. Bars on Sundays and none on Fridays give that away."""
    weekdays: dict[time, Counter[int]] = defaultdict(Counter)
    for day, stamp in zip(days, stamps, strict=True):
        if day and stamp.clock.hour >= 11:
            weekdays[stamp.clock][day.isoweekday()] += 1
    # Another market in the same file may be stamped with its own close.
    late = {clock: count for clock, count in weekdays.items() if count[7] or not count[5]}
    total: Counter[int] = sum(late.values(), Counter())
    if total[7] > total[5] and not total[6]:
        log.warn(
            "Times fall on the evening before each trading day, Sundays among them, so each bar was dated the next "
            "day; a --date-format with %H keeps the dates as written."
        )
        return [day and day + timedelta(stamp.clock in late) for day, stamp in zip(days, stamps, strict=True)]
    if late and late == weekdays and not total[5] and any(stamp.utc for stamp in stamps):
        log.warn("Times are in UTC and were dated so; for a market east of Greenwich that may be a day early.")
    return days
