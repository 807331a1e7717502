"""The pages' words in English or Chinese. The English is the key of its translation, in chinese.toml."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from localagent.formula.readback import Language

_PRICE_PHRASES = re.compile(r"as written|as traded| \(estimated\)|, adjusted by the vendor|, adjusted from ")


@dataclass(frozen=True)
class Words:
    language: Language = "en"

    def __call__(self, text: str, /, **blanks: object) -> str:
        return (_chinese()[text] if self.language == "zh" else text).format(**blanks)

    def if_known(self, text: str) -> str:
        """For what other parts of the product say, which stays in English unless it has a translation."""
        return _chinese().get(text, text) if self.language == "zh" else text

    def price_basis(self, text: str) -> str:
        """It is made of set phrases, around the names of the user's columns."""
        return _PRICE_PHRASES.sub(lambda phrase: self(phrase[0]), text)


@cache
def _chinese() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("chinese.toml").read_text(encoding="utf-8"))
