"""A request's quantities, each with one spelling: `twenty sessions`, `二十日` and `four weeks` all become `20d`."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum

from text_to_num import alpha2digit

_NUMERAL = "[零〇一二两三四五六七八九十百千]+(?:点[零一二三四五六七八九]+)?"
_DECIMAL = r"\d+(?:\.\d+)?"
_COUNT = f"(?:{_NUMERAL}|{_DECIMAL})"
_CHINESE_UNITS = {"周": "week", "星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "年": "year"}
_NO_ORDINAL = "".join(rf"(?<!第[\d零一二两三四五六七八九十百]{{{length}}})" for length in range(5))
_CHINESE_SPAN = re.compile(
    rf"{_NO_ORDINAL}({_COUNT})\s*个?(半)?\s*"
    r"(交易日|日|天|周期|期(?!间)|根(?:k[线棒]|bar)?|周|星期|礼拜|月|季度|年(?!化))"
    r"(半(?=[前内的]|$))?([以之]?前(?!高|低))?"
)
_TENTHS = re.compile(r"(?<![\da-z.十归统之])([1-9一二两三四五六七八九])成(半)?(?![交本长为立]|分(?!位))")  # 三成 is 30%
# 97折 is 0.97 of the price.
_PRICE_FRACTION = re.compile(r"打?(?<![\da-z.十])([1-9]{1,2}|[一二三四五六七八九]{1,2})折(?![价算扣线])")
_SPLIT = re.compile("(一九|二八|三七|四六|五五|六四|七三|八二|九一)开(?!盘)")  # 七三开 is 70/30.
# "On no account", "many thanks" and "in case".
_NO_NUMBERS = re.compile(r"千万(?=别|不要)|[十万]分(?=感|谢)|(?<![\d一二两三四五六七八九十百千])万一")
_MULTIPLES = {
    **{"k": 1e3, "thousand": 1e3, "万": 1e4, "lakh": 1e5, "千万": 1e7, "crore": 1e7, "亿": 1e8, "万亿": 1e12},
    **dict.fromkeys(("m", "mm", "mn", "mil", "million", "百万"), 1e6),
    **dict.fromkeys(("b", "bn", "billion"), 1e9),
}
# Bars in a period, our own count first. Others count a month as 20, and a year as 250.
_BARS = {"week": (5,), "month": (21, 20, 22), "quarter": (63, 60), "year": (252, 250, 240)}
_PERIODS = {name: name for name in _BARS} | {"wk": "week", "w": "week", "mo": "month", "m": "month", "mth": "month"}
_PERIODS |= {"q": "quarter", "qtr": "quarter", "yr": "year", "y": "year"}
_PARTS = {"half": 0.5, "quarter": 0.25}
_PART_OF_UNIT = re.compile(r"(?<!\d )(?<!and )\b(half|quarter) (?:of )?(million|billion|per ?cent)\b")
_COUNTED_IN_MILLIONS = re.compile(r"volume|share|\$|dollar|cap\b|amount|traded|adv|float")
_USUAL_MONTHS = {*range(1, 13), 18, 24, 36, 48, 60}
_ON_THE_CALENDAR = r"(?<!same )(?<!calendar )(?<!this )(?<!each )(?<!every )(?<!current )(?<!full )(?<!finished )"
_QUANTITY = re.compile(
    rf"(?<![\w.])(?:(?P<first>\d+)(?P<to> and | to | ?[-~/] ?))?(?P<count>{_DECIMAL}) ?(?:trading |calendar )?"
    rf"(?P<period>{'|'.join(_PERIODS)})s?(?:'s?)?(?!\w)"
    rf"|(?:(?<![\w.])(?P<low>{_DECIMAL})(?P<up_to> to |-|~| and ))?(?P<share>{_DECIMAL})"
    r"(?: ?%| ?per ?cent\b| ?pct\b(?! change)|(?:st|nd|rd|th)(?= percentile| quantile| pct)"
    r"|(?P<bps> ?bps?\b| basis points?))"
    r"|(?<![\d.])(?P<bars>\d+) ?(?:(?:trading|business) )?(?:day|session|bar|candle|period|d)s?(?:'s?)?(?!\w)"
    rf"|(?<![\w.])(?<!\^)(?P<number>{_DECIMAL}(?:e-?\d+)?)(?![\d.]*(?:st|nd|rd|th|_)|\d)"
)


class Unit(Enum):
    BARS = "bars"
    SHARE = "share"
    NUMBER = "number"


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: Unit
    others: tuple[float, ...] = ()
    """How else people count it: a month as 20 bars, 5% as 5."""
    span: str = ""
    """The calendar span that was counted in bars, if one was."""

    def __str__(self) -> str:
        return f"{self.value:.12g}{'d' * (self.unit is Unit.BARS)}"


def chinese_numerals(text: str, translate: Callable[[str], str]) -> str:
    """Write Chinese numerals as digits, around a `translate` that takes the words that only look like one (十字星)."""
    text = re.sub(rf"百分之({_COUNT})", lambda m: f" {_digits(m[1])}% ", text)
    text = re.sub(rf"({_COUNT})\s*个(?:百分)?点(?!位)", lambda m: f" {_digits(m[1])}% ", text)
    text = _TENTHS.sub(lambda m: f" {_digits(m[1])}{5 if m[2] else 0}% ", text)
    text = _PRICE_FRACTION.sub(lambda m: f" 0.{_digits(m[1])} times ", text)
    text = re.sub(_NUMERAL, lambda m: _digits(m[0]) if "点" in m[0] else m[0], text)
    text = re.sub("(?<=第)[一二三四五六七八九十百]{2,}", lambda m: _digits(m[0]), text)  # 第二十 is no 第二.
    text = _NO_NUMBERS.sub("", text)
    text = _SPLIT.sub(lambda m: f" {_digits(m[1][0])}0/{_digits(m[1][1])}0 ", text)
    text = re.sub(r"(?<![a-z])t ?- ?(\d+) ?个?(周|月|年)", r"\1\2前", text)
    text = re.sub(rf"({_DECIMAL})(?=分位|百分位)", lambda m: f"{m[1]}%" if float(m[1]) > 1 else m[1], text)
    text = re.sub(r"上一?个?(?=交易日)|(?<![加乘比以站])上一个?(?=[日天])", "前一个", text)
    text = re.sub(r"(?<![加乘比以站])上一?个?(?=(自然|完整的?)?(月|周(?!期)|星期))", " prior calendar ", text)
    text = re.sub(rf"[之以]前的?(?={_COUNT})", "此前", text)  # "the 60 days before", not "ago"
    text = re.sub(rf"({_DECIMAL})(?=[到至~-]{_DECIMAL}(万|亿))", r"\1\2", text)
    text = _CHINESE_SPAN.sub(_english_span, text)
    text = re.sub(
        rf"({_COUNT}?)\s*(万亿|千万|百万|万|亿)",
        lambda m: f" {float(_digits(m[1])) * _MULTIPLES[m[2]]:.0f} ",
        text,
    )
    return re.sub(_NUMERAL, lambda m: f" {_digits(m[0])} ", translate(text))


def in_digits(text: str, monthly: bool) -> str:
    """English counts as digits before their units. In a `monthly` request, t-12 is twelve months ago."""
    # Before the words are read, which would make "25 million" two numbers.
    text = re.sub(rf"(?<![\w.,])({_DECIMAL}) (thousand|million|billion)s?\b", _multiplied, text)
    text = _PART_OF_UNIT.sub(lambda m: f"{_PARTS[m[1]] * _MULTIPLES.get(m[2], 1):.12g}{'%' * ('per' in m[2])}", text)
    text = re.sub(r"\bhalf year\b", "6 month", alpha2digit(" ".join(text.split()), "en", 0))
    text = re.sub(r"(\d+) and half\b", r"\1.5", text)
    text = re.sub(r"\bnext (?=\d|week|month)", "future ", re.sub(r"\bnext (day|session|bar)\b", "tomorrow", text))
    text = re.sub(r"(?<![\d,(])\d{1,3}(?:,\d{3})+\b", lambda m: m[0].replace(",", ""), text)
    text = re.sub(r"(?<![\w.)])\.(?=\d)", "0.", text)
    text = re.sub(r"\b(\d+) ?(?:dma|d?(sma|ema|wma|ma)(?<!dema))s?\b", lambda m: f"{m[1]}d {m[2] or 'ma'}", text)
    suffixes = "|".join(name for name in _MULTIPLES if name.isascii())
    text = re.sub(rf"(?<![\w.])({_DECIMAL})(?: (?![kmb]\b))?({suffixes})\b", _multiplied, text)
    text = re.sub(r"(?<=\d) ?x\b", " times", re.sub(r"\$ ?(?=\d)", "", text))
    text = re.sub(r"\b(ma|average|sma|ema|wma|std|rsi|atr|roc|rps|adv|vol|top)(?=\d)", r"\1 ", text)

    def lag(found: re.Match[str]) -> str:
        return f"{found[2]} {found[1] or ('month' if monthly else 'day')} ago"

    text = re.sub(r"(?:\b(day|week|month|year)s? )?(?<![\w])t ?- ?(\d+)\b(?: months?)?", lag, text)
    lone = rf"(?<!\d )(?<!\d){_ON_THE_CALENDAR}\b(week|month|quarter|qtr|year)\b(?! (?:end|start|to date|of year|t\b))"
    return re.sub(lone, r"1 \1", text)


def read_quantities(text: str, stated: Collection[int]) -> tuple[str, list[Quantity]]:
    """`text` with each quantity in its one spelling. `stated` are the counts of bars that the request itself gives."""
    found: list[Quantity] = []

    def spelt(match: re.Match[str]) -> str:
        if period := match["period"]:
            pair = [_span(count, _PERIODS[period], stated) for count in (match["first"], match["count"]) if count]
        elif match["share"]:
            whole = 10_000 if match["bps"] else 100
            counts = [float(count) for count in (match["low"], match["share"]) if count]
            pair = [Quantity(float(f"{count / whole:.12g}"), Unit.SHARE, (count,)) for count in counts]
        else:
            pair = [Quantity(float(match["bars"] or match["number"]), Unit.BARS if match["bars"] else Unit.NUMBER)]
        found.extend(pair)
        return (match["to"] or match["up_to"] or "").join(map(str, pair))

    text = re.sub(
        r"\b(?:(?:last|past|trailing|most recent|recent|latest|rolling) )+(?=\d+d\b)", "", _QUANTITY.sub(spelt, text)
    )
    return re.sub(r"\b(\d+)d (?:(?:of trading )?\( ?\1d? ?\)|(?:window )?of \1d\b)", r"\1d", text), found


def stated_bars(text: str) -> list[int]:
    return [
        int(count) for count in re.findall(r"(?<![\w.])(\d{1,4})(?:[- ]?(?:trading |d\b|day|bar|session)|\))", text)
    ]


def _span(count: str, period: str, stated: Collection[int]) -> Quantity:
    """A month is 21 bars, unless the request counts it otherwise: "a month (20 days)"."""
    years = float(count) / {"week": 52, "month": 12, "quarter": 4, "year": 1}[period]
    by_year = [years * bars for bars in _BARS["year"]] if (2 * years).is_integer() else []
    usual, *others = (float(int(bars + 0.5)) for bars in (*by_year, *(float(count) * bars for bars in _BARS[period])))
    own = next((float(bars) for bars in stated if abs(bars - usual) <= 0.05 * usual), None)
    span = "" if own else f"{count} {period}{'s' * (count != '1')}"
    return Quantity(own or usual, Unit.BARS, (usual, *others), span)


def _multiplied(found: re.Match[str]) -> str:
    """ "3m" is three million shares, or three months of returns."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    of_money = before.endswith("$") or re.match(r" ?(shares?|dollars?|usd|traded)\b", after) or "." in found[1]
    compared = re.search(r"(above|below|over|under|than|least|most|exceeds?|(volume|float|cap) of|[<>=]) ?$", before)
    names_a_period = re.match(r" (?!or |and |but |daily)[a-z]", after)
    counted = (compared and _COUNTED_IN_MILLIONS.search(before)) or float(found[1]) not in _USUAL_MONTHS
    in_millions = of_money or (counted and not names_a_period) or float(found[1]) > max(_USUAL_MONTHS)
    return found[0] if found[2] == "m" and not in_millions else f"{float(found[1]) * _MULTIPLES[found[2]]:.12g}"


def _english_span(found: re.Match[str]) -> str:
    half = ".5" if found[2] or found[4] else ""
    return f" {_digits(found[1])}{half} {_CHINESE_UNITS.get(found[3], 'day')} {'ago ' if found[5] else ''}"


def _digits(numeral: str) -> str:
    if not numeral or numeral[0].isdecimal():
        return numeral or "1"
    import cn2an  # Late, as it takes a tenth of a second.

    try:
        return f"{cn2an.cn2an('一' * (numeral[0] in '百千') + numeral, 'smart'):.12g}"
    except (ValueError, KeyError, IndexError):
        return ""
