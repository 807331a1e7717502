"""Requests and ideas that a model wrote one by one. They have the wordings that no rule in phrases/ foresees."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from training.data.slots import Phrase, Slots

_NUMBER = re.compile(r"(?<![\d.])\d+(?:\.\d+)?(?!\d)")
_WINDOW = re.compile(r"(?<=, )\d+(?=\))")
# Their last argument is no window, and a span in words or a figure such as 10k would not change with the digits.
_FIXED = re.compile(
    r"where|clip|winsor|signed_power|fill_null|(?<!ts_)(?<!arg)m(ax|in)\(|"
    r"week|month|quarter|year|annual|half|twice|double|[周月季年半]|\d ?([kmqwy]|mm|mo|wk|yr)\b",
    re.IGNORECASE,
)


def endlessly(pairs: Sequence[tuple[str, str]], random: Random) -> Iterator[Phrase]:
    """Every pair once before any comes again, each time with other windows."""
    while True:
        for request, formula in random.sample(pairs, len(pairs)):
            request, formula = with_other_windows(request, formula, random)
            formula = re.sub(r"\bsector\b", "GROUPS", formula)
            yield Phrase(request, formula if "volume" in formula else re.sub(r"\bamount\b", "DOLLARS", formula))


def with_other_windows(request: str, formula: str, random: Random) -> tuple[str, str]:
    """Only if the request spells out every number, since one may follow from another. Their order is kept."""
    numbers = set(_NUMBER.findall(formula)) - {"0", "1"}
    if _FIXED.search(f"{request} {formula}") or not numbers <= set(_NUMBER.findall(request)):
        return request, formula
    constants = set(_NUMBER.findall(_WINDOW.sub("", formula)))
    old = sorted((number for number in numbers - constants if int(number) > 3), key=int)
    new: set[int] = set()
    while len(new) < len(old):
        window = int(Slots(random, "en").value("n"))
        if window > 3 and str(window) not in constants:
            new.add(window)
    change = dict(zip(old, map(str, sorted(new)), strict=True))
    return tuple(_NUMBER.sub(lambda found: change.get(found[0], found[0]), text) for text in (request, formula))
