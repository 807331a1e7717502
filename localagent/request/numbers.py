"""The numbers in a request, however they are written."""

import re
import unicodedata
from dataclasses import dataclass

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_HAN_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2, "兩": 2}
_HAN_PLACES = {"十": 10, "百": 100, "千": 1000}
_MAGNITUDES = {"k": 1e3, "thousand": 1e3, "万": 1e4, "m": 1e6, "million": 1e6, "百万": 1e6, "千万": 1e7, "亿": 1e8}
_MAGNITUDES |= {"billion": 1e9, "bn": 1e9, "mn": 1e6}

# Bars in a period, the usual count first. People count a month as 20 or 21, and a year as 250 or 252.
_BARS = {
    "week|wk|周|週|星期|礼拜": (5,),
    "fortnight": (10,),
    "month|mo|月": (20, 21, 22),
    "quarter|季": (60, 63),
    "year|yr|年": (250, 252, 240),
}
_PERIOD = "|".join(_BARS)
_BELOW_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])})\b)?|{_SMALL.replace(' ', '|')})\b"
)
_COUNT = (
    r"\d{1,3}(?:,\d{3})+(?![\d,])(?=\s|$)|(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:e-?\d+)?"
    rf"|\b(?:(?:{_BELOW_100}[- ])?hundred(?:[- ](?:and[- ])?{_BELOW_100})?|{_BELOW_100})"
    r"|(?:[一二两兩三四五六七八九十][零〇一二两兩三四五六七八九十百千]*|零|百(?=[日天]))"
    r"(?:点[零一二三四五六七八九]+)?"
)
_QUANTITY = re.compile(
    rf"(?P<of_hundred>百分之)?(?P<count>{_COUNT})"
    r"(?:(?P<percent>\s*(?:%|(?:st|nd|rd|th)?[- ]?percentile|per ?cent|pct\b|个百分点|个点))"
    r"|(?P<basis_points>\s*(?:bps?\b|basis points?|个基点))"
    rf"|\s?(?P<magnitude>{'|'.join(sorted(_MAGNITUDES, key=len, reverse=True))})(?![a-z])"
    rf"|[- ]?(?:trading |calendar |个|個)?(?P<period>{_PERIOD})(?!期)(?:s?(?![a-z])))?"
    rf"|(?P<half>half[- ](?:an? )?|semi-?|半个?)?(?P<lone>(?<![a-z])(?:{_PERIOD}|annual)(?!期))"
    r"(?:ly|s|i[sz]\w+)?(?![a-z])"
    r"|(?P<word>\b(?:twice|doubl\w+|squared?|tripl\w+|cubed?|half|dozen|yesterday)\b|平方(?!根)|立方|翻倍|昨)"
)
_NUMBER_WORDS = {"twice|doubl|squar|平方|翻倍": (2,), "tripl|cube|立方": (3,), "half": (0.5, 2), "dozen": (12,)}
_NUMBER_WORDS |= {"yesterday|昨": (1,)}


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    readings: tuple[float, ...]
    """What it may stand for in a formula, the likeliest first."""
    counted: bool
    """Written with a number ("3 months"), not only implied ("monthly", "twice")."""
    unit: str
    """One of "percent", "period", or empty."""


def normalised(request: str) -> str:
    return unicodedata.normalize("NFKC", request).lower()


def quantities_in(request: str) -> list[Quantity]:
    """Positions are those of the normalised request."""
    found = []
    for match in _QUANTITY.finditer(normalised(request)):
        percent, period = match["percent"] or match["of_hundred"], match["period"] or match["lone"]
        unit = "percent" if percent else "period" if period else ""
        readings = tuple(float(f"{value:.12g}") for value in _readings(match))
        if max(readings) < 1e15:
            found.append(Quantity(match[0], *match.span(), readings, bool(match["count"]), unit))
    return found


def _readings(match: re.Match[str]) -> tuple[float, ...]:
    if match["word"]:
        return next(values for words, values in _NUMBER_WORDS.items() if re.match(words, match["word"]))
    if match["lone"]:
        bars = _bars(match["lone"].replace("annual", "year"))
        return tuple(sorted({count // 2 for count in bars})) if match["half"] else bars
    count = _count(match["count"])
    if match["percent"] or match["of_hundred"]:
        return count / 100, count
    if match["basis_points"]:
        return (count / 10_000,)
    if match["period"]:
        bars = _bars(match["period"])
        # Whole years go by the year's count: 52 weeks are not 260 bars to most people, nor are 12 months 240.
        years = count / {5: 52, 20: 12, 60: 4}.get(bars[0], 1)
        in_years = (years * year for year in _bars("year")) if years.is_integer() else ()
        return (*in_years, *(count * size for size in bars))
    if match["magnitude"] == "m":  # "3m" is three months or three million.
        return (*(count * size for size in _bars("month")), count * 1e6)
    return (count * _MAGNITUDES.get(match["magnitude"], 1),)


def _bars(period: str) -> tuple[int, ...]:
    return next(bars for names, bars in _BARS.items() if period in names.split("|"))


def _count(text: str) -> float:
    if text[0].isdigit() or text[0] == ".":
        return float(text.replace(",", ""))
    return _english_count(text) if text.isascii() else _chinese_count(text)


def _english_count(text: str) -> float:
    total = 0
    for word in re.split("[- ]", text):
        total = (total or 1) * 100 if word == "hundred" else total + _WORDS.get(word, 0)
    return float(total)


def _chinese_count(text: str) -> float:
    whole, _, fraction = text.partition("点")
    total = digits = 0
    for character in whole[:15]:
        if character in _HAN_PLACES:
            total, digits = total + (digits or 1) * _HAN_PLACES[character], 0
        else:
            digits = digits * 10 + _HAN_DIGITS[character]
    if len(whole) > 2 and whole[-2] in "百千":  # 一百二 is 120.
        digits *= _HAN_PLACES[whole[-2]] // 10
    return float(f"{total + digits}.{''.join(str(_HAN_DIGITS[digit]) for digit in fraction)}")
