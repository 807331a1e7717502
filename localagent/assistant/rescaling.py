"""What "halve the window" comes to, so that the model does no arithmetic. Which number is meant is for it to say."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from localagent.request.reading import Reading

_FACTORS = {
    "half": (0.5, r"halv(e|ed|ing)|half(?! life)"),
    "double": (2, r"doubl(e|ed|ing)(?! check| bottom| top)|[12] times"),  # To grow by 一倍 is to double.
    "triple": (3, r"tripl(e|ed|ing)|3 times"),
}
_NUMBER = re.compile(r"(?<![\w.'])(?P<value>\d+(?:\.\d+)?)(?![\w.])(?P<last>(?=[,)]))?")


class Rescaling(NamedTuple):
    word: str
    old: float
    new: float


def rescalings(reading: Reading, earlier: str) -> Iterator[Rescaling]:
    """Of each number in the `earlier` formula, by each factor that the request names."""
    numbers = {
        float(found["value"]): found["last"] is not None and earlier[: found.start()].endswith(", ")
        for found in _NUMBER.finditer(earlier)
    }
    for word, (factor, wording) in _FACTORS.items():
        for old, is_argument in numbers.items() if re.search(rf"\b(?:{wording})\b", reading.words) else ():
            if old not in (0, 1):
                new = int(old * factor + 0.5) if is_argument and old.is_integer() else round(old * factor, 9)
                yield Rescaling(word, old, new)


def rescalings_in_words(reading: Reading, earlier: str) -> str:
    return ", ".join(f"{word} {old:.12g} is {new:.12g}" for word, old, new in rescalings(reading, earlier))
