"""Cutting a request into clauses, and taking out what is only layout: numbering, brackets, markup, parameters."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_HAN = "[\u3400-\u9fff]"
_MARKS = str.maketrans('’‘−–“”"「」', "''--'''''") | str.maketrans({"²": "^2", "³": "^3", "—": ", ", "→": ", then "})
_BREAK = re.compile(
    r"(?P<stop>[。!?](?!=)|(?<![ .][a-z])(?<!\bvs)(?<!\bstd)\.(?=\s|$))|(?P<colon>(?<!\d):(?!=)|:(?![\d=]))"
    rf"|(?P<and>(?<![a-z])and(?![a-z])|&&?(?![a-z]\b)|[并並而]?且|同[时時](?![期间間])|以及|再加上|还要|還要)"
    rf"|(?P<comma>[;\n、]|,(?!\d{{3}}(?![\d日天个]))|(?<={_HAN})(?<![或者])\s+(?={_HAN})(?!或)|\s(?=(?:but|while)\s))",
    re.IGNORECASE,
)
_LINKS = {"stop": ". ", "colon": ": ", "and": " and ", "comma": ", "}
_ONE_PHRASE = re.compile(
    r"(?:between|corr\w*|covariance|both|(?:larger|smaller|max\w*|min\w*|difference) of)"
    r"(?:(?! and )[^,.;]|\.\d){0,50} and "
    r"|(?<![\w.]{2})(?<!above )(?<!below )(?<!than )(?<![<>=] )\b\d+-? and \d+[- ](?:week|month|year)"
    r"|(?<![\d.])(?:\d+(?:、\d+)+|\d+(?:, ?\d+){2,}(?: and \d+)?|\d+, \d+ and \d+)(?=[- ]?(?:day|d\b|[日天]|.条))"
    r"|hundred and|and a half|(?<![a-z])'[^'\n]{1,40}'(?![a-z])",
    re.IGNORECASE,
)
_NUMBERING = re.compile(
    r"(?:^|(?<=[\s,;:。]))(?:(?:条件|條件|step|rule|condition) ?(\d)[:.)、]?|\(?(\d)(?:[)、]|\.(?!\d)|\.(?=\d+[日天]))"
    r"|([一二三四五六])、|\(?(i{1,3}|iv|v|[a-f])(?:\)|\.(?= )))",
    re.IGNORECASE,
)
# Each of "3, 6 and 12 months" is months, and the model does no arithmetic.
_SHARED_PERIOD = re.compile(r"(?<![\w.>=<])((?:\d+-?, ){1,4})(?=\d+-?,? (?:and|or) \d+[- ](week|month|year))")
# Quotation marks around the whole request, or around a percentage, enclose no label.
_QUOTED_WORDS = re.compile(r"^\s*'([^']*)'\s*$|(?<![A-Za-z\d])'([^'\n]*\d%[^'\n]*)'(?![A-Za-z\d])")
_PARAMETER = re.compile(
    r"(?:(?:\bwhere|\bwith|\bhere|\bdefault|其中|参数|參數|默认|預設)[ :]*)?(?<![a-z\d_])"
    r"(?P<name>[a-z]\d?|fast|slow|short|long|window|lookback|period|length|span|threshold|mult)"
    r" ?(?:=|默认为?|預設為?|[为為取]|(?<= )(?:is|defaults to) ) ?(?P<value>\d++(?:\.\d+)?+[%万亿]?+)"
    r"(?! ?[-+*/^×]\s*[\w(])",
    re.IGNORECASE,
)


class Clause(NamedTuple):
    text: str
    link: str
    """What joins it to the one before."""


def tidied(request: str) -> str:
    """The request in plain characters, without the markup around its numbers and formulas."""
    text = re.sub("[①-⑨]", lambda mark: f" ({int(unicodedata.digit(mark[0]))}) ", request).translate(_MARKS)
    text = unicodedata.normalize("NFKC", text).translate(_MARKS)
    text = _QUOTED_WORDS.sub(lambda m: m[1] or m[2] or "", text)
    text = re.sub(r"[\[【](-?\d+(?:\.\d+)?[%日天]?)[\]】]", r"\1", text)
    text = re.sub(r"\\[dt]?frac\{((?:[^{}]|\{[^{}]*\})*)\}\{((?:[^{}]|\{[^{}]*\})*)\}", r"(\1)/(\2)", text)
    text = _SHARED_PERIOD.sub(lambda m: re.sub(r"(\d+)-?", rf"\1 {m[2]}", m[1]), text)
    text = re.sub(r"(?<=[_^])\{([^{}]*)\}", r"\1", text)
    text = re.sub(
        r"\\(?:left|right|text|mathrm|operatorname)|`|\*\*(?=[a-zA-Z])|\$(?![ a]?(?:vol|dv|traded|\d))", "", text
    )
    text = re.sub(r"(?m)^\s*(?:[-*•]\s|[#/]+\**)|\*/\s*$|\\|[^\S\n]+|[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    return text.translate(str.maketrans("[]{}【】", "()()()"))


def with_parameters(text: str) -> str:
    """ "The last N days, N=20" becomes "The last 20 days". An N or d that stands nowhere else is a window."""
    for given in list(_PARAMETER.finditer(text)):
        rest = text.replace(given[0], "\0", 1)
        letter = rf"(?<![A-Za-z\d_']){given['name']}(?![A-Za-z\d_]|线|線|值|'s)"
        if len(given["name"]) > 2 or given["name"] == "a":  # Also words, so only where they stand as a number would.
            counted = rf"{letter}(?=-day| (?:days|bars)\b|[日天])"
            letter = rf"(?:(?<=[(,*/] )|(?<=[(,*/])){letter}(?! [a-z])|{counted}"
        filled, uses = re.subn(letter, given["value"], rest, flags=re.IGNORECASE if given["name"] not in "aA" else 0)
        if uses:
            text = re.sub(r"\( *[\0,; ]*\)", "", filled.replace("%%", "%")).replace("\0", "")
        elif given["name"].lower() in ("d", "n") and given["value"].isdecimal() and not _has_unit(text, given[0]):
            text = text.replace(given[0], f" {given['value']} days", 1)
    return re.sub(r"\([,; ]*\)(?<![a-z_]\(\))", "", text)


def _has_unit(text: str, setting: str) -> bool:
    return bool(re.search(rf"{re.escape(setting)} ?([a-z]|{_HAN})", text))


def clauses_of(text: str) -> Iterator[Clause]:
    text = _without_numbering(text)
    shielded = _ONE_PHRASE.sub(lambda phrase: "_" * len(phrase[0]), _outside_brackets(text))
    start, link = 0, ""
    for mark in _BREAK.finditer(shielded):
        if clause := text[start : mark.start()].strip():
            yield Clause(clause, link)
            link = ""
        start = mark.end()
        if link in ("", ", "):
            link = _LINKS[str(mark.lastgroup)]
    if clause := text[start:].strip():
        yield Clause(clause, link)


def _without_numbering(text: str) -> str:
    """Only marks that count up from 1 are numbering."""
    marks: list[re.Match[str]] = []
    for mark in _NUMBERING.finditer(text):
        inside = text.count("(", 0, mark.start()) > text.count(")", 0, mark.start())
        if not inside and _place(mark[mark.lastindex or 0]) == len(marks) + 1:
            marks.append(mark)
    for mark in reversed(marks) if len(marks) > 1 or (marks and marks[0].start() == 0) else ():
        text = f"{text[: mark.start()]};{text[mark.end() :]}"
    return text


def _place(mark: str) -> float:
    for order in (("i", "ii", "iii", "iv", "v"), tuple("abcdef")):
        if mark.lower() in order:
            return order.index(mark.lower()) + 1
    return unicodedata.numeric(mark)


def _outside_brackets(text: str) -> str:
    """Of the same length, with whatever is bracketed blanked out."""
    while (blanked := re.sub(r"\([^()]*\)", lambda group: "_" * len(group[0]), text)) != text:
        text = blanked
    return text
