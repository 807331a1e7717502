"""One spelling for a request's quantities: `twenty sessions`, `二十日` and `four weeks` all become `20d`."""

import re
from collections.abc import Callable

_DIGITS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_POWERS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = f"[{''.join(_DIGITS)}{''.join(_POWERS)}]+"
_DECIMAL = r"\d+(?:\.\d+)?"
_CHINESE_UNITS = {"周": "week", "星期": "week", "月": "month", "季度": "quarter", "年": "year"}
_CHINESE_SPAN = re.compile(
    rf"({_NUMERAL}|\d+)\s*个?\s*(交易日|日|天|周期|期(?!间)|根k线|周|星期|月|季度|年(?!化))([以之]?前)?"
)
_TENTHS = re.compile(r"(?<![\da-z.十归统之])([1-9一二两三四五六七八九])成(半)?(?![交本长为立]|分(?!位))")  # 三成 is 30%
# 97折 is 0.97 of the price.
_PRICE_FRACTION = re.compile(r"打?(?<![\da-z.十])([1-9]{1,2}|[一二三四五六七八九]{1,2})折(?![价算扣线])")

_ONES = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: n for n, word in enumerate(_ONES)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?: (?:{'|'.join(_ONES[1:10])}))?|{'|'.join(_ONES)})\b"
_SPELLED = re.compile(rf"\b(?:(?:{_BELOW_100} )?hundred\b(?: (?:and )?{_BELOW_100})?|{_BELOW_100})")
_MULTIPLES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "万": 1e4, "千万": 1e7, "百万": 1e6, "亿": 1e8}
_SUFFIXES = {"k": 1e3, "mm": 1e6, "mn": 1e6, "bn": 1e9}  # A lone "m" is a month.
_BARS = {"week": 5, "wk": 5, "w": 5, "month": 21, "mo": 21, "m": 21, "quarter": 63, "year": 252, "yr": 252, "y": 252}
_CALENDAR_SPAN = re.compile(rf"(?<![\w.])(?:(\d+)( and | to |-|/))?({_DECIMAL}) ?({'|'.join(_BARS)})s?(?:'s?)?(?!\w)")
_DAY = r"(?:(?:trading|business) )?(?:day|session|bar|period|d)s?(?:'s?)?(?!\w)"


def chinese_quantities(text: str, translate: Callable[[str], str]) -> str:
    """Write Chinese numerals as digits, around a `translate` that takes the words that only look like one (十字星)."""
    text = re.sub(rf"百分之({_NUMERAL}|{_DECIMAL})", lambda m: f" {_chinese_number(m[1])}% ", text)
    text = re.sub(rf"({_NUMERAL}|{_DECIMAL})\s*个(?:百分)?点(?!位)", lambda m: f" {_chinese_number(m[1])}% ", text)
    text = _TENTHS.sub(lambda m: f" {_chinese_number(m[1])}{5 if m[2] else 0}% ", text)
    text = _PRICE_FRACTION.sub(lambda m: f" 0.{_chinese_number(m[1])} times ", text)
    text = re.sub(r"千万(?=别|不要)", "", text)  # "on no account", not ten million
    text = re.sub(rf"({_DECIMAL})(?=分位|百分位)", lambda m: f"{m[1]}%" if float(m[1]) > 1 else m[1], text)
    text = re.sub(r"上一?个?(?=交易日)|(?<![加乘比以站])上一个?(?=[日天])", "前一个", text)
    text = re.sub(rf"[之以]前的?(?={_NUMERAL}|\d)", "此前", text)  # "the 60 days before", not "ago"
    text = _CHINESE_SPAN.sub(
        lambda m: f" {_chinese_number(m[1])} {_CHINESE_UNITS.get(m[2], 'day')} {'ago ' if m[3] else ''}", text
    )
    text = re.sub(
        rf"({_DECIMAL}|{_NUMERAL})(千万|百万|万|亿)",
        lambda m: f" {_digits(float(_chinese_number(m[1])) * _MULTIPLES[m[2]])} ",
        text,
    )
    return re.sub(_NUMERAL, lambda m: f" {_chinese_number(m[0])} ", translate(text))


def english_quantities(text: str) -> str:
    """Write number words as digits, percentages as fractions, and spans of time in trading days."""
    text = _SPELLED.sub(lambda m: str(_spelled_number(m[0])), " ".join(text.split()))
    text = re.sub(r"(?<![\d,(])\d{1,3}(?:,000)+\b", lambda m: m[0].replace(",", ""), text)
    text = re.sub(rf"({_DECIMAL}) ?(thousand|million|billion)", lambda m: _digits(float(m[1]) * _MULTIPLES[m[2]]), text)
    text = re.sub(
        rf"({_DECIMAL})(?: ?%| per ?cent\b|(?:st|nd|rd|th)(?= percentile| quantile| pct))",
        lambda m: _digits(float(m[1]) / 100),
        text,
    )
    text = re.sub(
        rf"(?<![\w.])({_DECIMAL})({'|'.join(_SUFFIXES)})\b", lambda m: _digits(float(m[1]) * _SUFFIXES[m[2]]), text
    )
    text = re.sub(r"\b(\d+)(?:q| ?qtrs?)\b", r"\1 quarter", text)
    text = re.sub(r"\bqtr(ly)?\b", r"quarter\1", text)
    text = re.sub(r"\b(\d+)(?: ?dma|d?(sma|ema|wma)(?<!dema))s?\b", lambda m: f"{m[1]}d {m[2] or 'ma'}", text)
    text = re.sub(r"\bhalf year\b", "6 month", text)
    text = re.sub(r"\b(week|month|quarter|year)ly\b", r"1 \1", text)
    text = re.sub(r"(?<!\d )(?<!\d)\b(week|month|quarter|year)\b", r"1 \1", text)
    text = re.sub(rf"(?<!\d)(?<!\d\.)(\d+) ?{_DAY}", r"\1d", text)
    stated = [int(days) for days in re.findall(r"(?<![\w.])(\d{1,4})(?:d\b|\))", text)]
    text = _CALENDAR_SPAN.sub(lambda span: _in_bars(span, stated), text)
    text = re.sub(r"\b(ma|average|sma|ema|wma|std|rsi|atr|roc|adv|vol)(?=\d)", r"\1 ", text)
    text = re.sub(r"\b(?:(?:last|past|trailing|most recent|recent|latest|rolling) )+(?=\d+d\b)", "", text)
    return re.sub(r"\b(\d+)d (?:(?:of trading )?\( ?\1d? ?\)|(?:window )?of \1d\b)", r"\1d", text)


def _in_bars(match: re.Match[str], stated: list[int]) -> str:
    """A month is 21 bars, unless the request counts it otherwise: "a month (20 days)"."""

    def bars(count: str) -> int:
        total = round(float(count) * _BARS[match[4]])
        total = {260: 252, 130: 126}.get(total, total)  # 52 weeks are a year
        return next((days for days in stated if abs(days - total) <= 0.05 * total), total)

    return (f"{bars(match[1])}d{match[2]}" if match[1] else "") + f"{bars(match[3])}d"


def _chinese_number(numeral: str) -> str:
    if numeral[0].isdecimal():
        return numeral
    total = digit = 0
    for character in numeral:
        if character in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[character], 0
        else:
            digit = digit * 10 + _DIGITS[character]
    return str(total + digit)


def _spelled_number(words: str) -> int:
    total = 0
    for word in words.split():
        total = (total or 1) * 100 if word == "hundred" else total + _WORDS.get(word, 0)
    return total


def _digits(value: float) -> str:
    return f"{value:.12g}"
