"""The pages' words in English or Chinese. The English is the key of its translation, in chinese.toml."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from string import Formatter

from localagent.formula.readback import Language

_PRICE_BASIS = re.compile(r"(as written|as traded)( \(estimated\))?(, adjusted by the vendor|, adjusted from )?(.*)")
_BLANKS = {"n": r"-?[\d,.]+", "m": r"-?[\d,.]+", "date": r"\d{4}-\d\d-\d\d"}


@dataclass(frozen=True)
class Words:
    language: Language = "en"

    def __call__(self, text: str, /, **blanks: object) -> str:
        return (_chinese()[text] if self.language == "zh" else text).format(**blanks)

    def if_known(self, text: str) -> str:
        """For what other parts of the product say, which stays in English unless it has a translation."""
        return _translated(text) if self.language == "zh" else text

    def price_basis(self, text: str) -> str:
        """It is made of set phrases, before the names of the user's columns."""
        if self.language == "en" or not (found := _PRICE_BASIS.fullmatch(text)):
            return text
        *phrases, sources = found.groups()
        return "".join(map(self, filter(None, phrases))) + "、".join(map(_translated, sources.split(" and ")))


def _translated(text: str) -> str:
    for pattern, chinese in _warnings():
        if found := pattern.fullmatch(text):
            return chinese.format_map({name: _translated(part) for name, part in found.groupdict().items()})
    return _chinese().get(text, text) if " " in text else text  # A lone word may be the name of a column.


@cache
def _warnings() -> list[tuple[re.Pattern[str], str]]:
    """Those with the most fixed words come first, so that a sentence is not taken for one of its parts."""
    pairs = sorted(_table("chinese_warnings.toml").items(), key=lambda pair: -len(re.sub(r"{\w+}", "", pair[0])))
    return [(_pattern(english), chinese) for english, chinese in pairs]


def _pattern(template: str) -> re.Pattern[str]:
    pieces = (
        re.escape(words) + (f"(?P<{blank}>{_BLANKS.get(blank, '.+?')})" if blank else "")
        for words, blank, _, _ in Formatter().parse(template)
    )
    return re.compile("".join(pieces))


def _chinese() -> dict[str, str]:
    return _table("chinese.toml")


@cache
def _table(name: str) -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))
