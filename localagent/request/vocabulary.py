"""Restate a request in a small English vocabulary, word by word and in its own order.

Small models know little market jargon, least of all in Chinese, so they are shown a paraphrase.
Only vocabulary is translated: what the words add up to is for the model to say.
"""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from localagent.request.idioms import plainly
from localagent.request.quantities import Quantity, chinese_numerals, in_digits, read_quantities

if TYPE_CHECKING:
    from opencc import OpenCC

UNKNOWN = "~"
"""Stands for a run of Chinese that the vocabulary lacks."""

_HAN = "[\u3400-\u9fff]"
_QUOTED = r"(?<![A-Za-z0-9])'([^'\n]{1,40})'(?![A-Za-z0-9])"
_PRICE = "(?:open|high|low|close|vwap)"
_LONGEST_CHINESE_TERM = 10
_FIRST_PLACEHOLDER = 0xF0000
_OFTEN_MISTYPED = (  # noqa: SIM905
    "absolute average between correlation covariance deviation difference divided exponential highest industry "
    "kurtosis momentum moving negative overnight percentile returns reversal sectional skewness standard "
    "sessions standardize variance volatility volume weighted yesterday"
).split()
_SHORT_TYPOS = {"clsoe": "close", "colse": "close", "cloes": "close", "hihg": "high", "opne": "open", "dyas": "days"}


def is_chinese(text: str) -> bool:
    return bool(re.search(_HAN, text))


def restated(
    clause: str, verbatim: Iterable[str] = (), stated: Collection[int] = (), monthly: bool = False
) -> tuple[str, list[Quantity]]:
    """The clause in the vocabulary's words, and its quantities. Quoted text and `verbatim` names are left alone."""
    text, kept = _set_aside(clause, verbatim)
    text = re.sub(r"\|(\S[^|]*)\|", r" abs(\1)", plainly(simplified(text.lower()))).replace("~", " to ")
    if is_chinese(text):
        text = re.sub(f"{_HAN}+", f" {UNKNOWN} ", chinese_numerals(text, _segmented))
    text = re.sub(r"\b(?:the|an?) ", "", re.sub(r"[a-z]{4,}", lambda word: _respelled(word[0]), text))
    text, quantities = read_quantities(in_digits(_without_hyphens(text), monthly), stated)
    text = re.sub(r" (?=[,.:?)]|'s\b)|(?<=\() ", "", " ".join(_from_english(text).split()))
    text = re.sub(r",(?=\d+(?:d| [a-z]))", ", ", text)
    text = re.sub(r"(\b(?:then|in)|~)(?: \1(?!\w))+", r"\1", text)
    return re.sub(r"^'s ?", "", text.strip(" .,?!:")).translate(kept), quantities


def simplified(text: str) -> str:
    return str(_converter().convert(text)) if is_chinese(text) else text


def _set_aside(text: str, names: Iterable[str]) -> tuple[str, dict[int, str]]:
    """Swap what must not be translated for private-use characters, and say how to swap it back."""
    spelling = {name.lower(): name for name in names}
    kept: dict[int, str] = {}

    def placeholder(match: re.Match[str]) -> str:
        code = _FIRST_PLACEHOLDER + len(kept)
        found = match[1] or match[0]
        kept[code] = spelling.get(found.lower(), f"'{found}'")
        return f" {chr(code)} "

    patterns = [_QUOTED, *(_whole(name) for name in sorted(spelling, key=len, reverse=True))]
    return re.sub("|".join(patterns), placeholder, text, flags=re.IGNORECASE), kept


def _whole(name: str) -> str:
    return rf"(?<![a-z0-9_]){re.escape(name)}(?![a-z0-9_])" if name.isascii() else re.escape(name)


def _segmented(text: str) -> str:
    """Translate by the cut with the fewest terms and lone characters. Longest first would start 其中位数 with 其中."""
    meanings = _meanings(english=False)
    best = [(0, 0, "")]  # For each prefix: its cost, where its last piece starts, and that piece's translation.
    for end in range(1, len(text) + 1):
        cuts = [(best[end - 1][0] + 5, end - 1, text[end - 1])]
        for start in range(max(0, end - _LONGEST_CHINESE_TERM), end):
            if (term := text[start:end]) in meanings:
                cuts.append((best[start][0] + (3 if len(term) == 1 else 2), start, f" {meanings[term]} "))
        best.append(min(cuts))
    pieces, end = [], len(text)
    while end:
        _, end, piece = best[end]
        pieces.append(piece)
    return "".join(reversed(pieces))


def _from_english(text: str) -> str:
    meanings = _meanings(english=True)
    return _english_terms().sub(lambda term: meanings[term[0]], text)


def _without_hyphens(text: str) -> str:
    """`high-low` is a subtraction; `z-score` and `20-day` are not."""
    text = re.sub(rf"\b({_PRICE})-(?={_PRICE}\b|[a-z_]+[\d(])", r"\1 - ", text)
    return re.sub(r"(?<=[a-z])-(?=[a-z])|(?<=\d)-(?=[a-z]| and| to)|(?<=to)-(?=\d)", " ", text)


@cache
def _respelled(word: str) -> str:
    """Mend a dropped, doubled or swapped letter in a common term, and leave real words (`averaged`, `dividend`) be."""
    for term in () if word in _known_words() else get_close_matches(word, _OFTEN_MISTYPED, n=1, cutoff=0.82):
        same_ends = word[0] == term[0] and word[-1] == term[-1]
        if sorted(word) == sorted(term) or (same_ends and abs(len(word) - len(term)) <= 1):
            return term
    return _SHORT_TYPOS.get(word, word)


@cache
def _known_words() -> frozenset[str]:
    return frozenset([*_meanings(english=True), *_meanings(english=True).values(), *_meanings(english=False).values()])


@cache
def _meanings(english: bool) -> dict[str, str]:
    meanings: dict[str, str] = {}
    for line in files(__package__).joinpath("vocabulary.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            meaning, _, terms = line.partition("= ")
            meanings |= {term: meaning.strip() for term in terms.split("|") if _is_english(term) == english}
    return meanings


@cache
def _english_terms() -> re.Pattern[str]:
    alternatives = "|".join(map(re.escape, sorted(_meanings(english=True), key=len, reverse=True)))
    return re.compile(rf"(?<![\w'])(?:{alternatives})(?![\w'])")


def _is_english(term: str) -> bool:
    return term.isascii() and len(term.strip("&;")) > 0


@cache
def _converter() -> "OpenCC":
    from opencc import OpenCC

    return OpenCC("t2s")
