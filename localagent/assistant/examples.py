"""Worked examples (model-labelled). The nearest go into the general prompt, and the specialist is trained on all."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files

from localagent.errors import InputError
from localagent.files import cache_folder, caching, product_digest, write_text
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.parser import parse
from localagent.request.reading import paraphrase


@cache
def examples() -> dict[str, str]:
    """Each line of a table has a request, a tab and its formula."""
    tables = sorted(files(__package__).joinpath("worked").iterdir(), key=lambda table: table.name)
    return dict(line.split("\t") for table in tables for line in table.read_text(encoding="utf-8").splitlines())


def nearest_examples(words: str, scope: Scope) -> Iterator[tuple[str, str]]:
    """Requests and formulas that this panel can compute, nearest first, by the rare words that they share."""
    wanted = set(_terms(words))
    weight, lengths = _weights()

    def likeness(example: str) -> float:
        shared = math.fsum(weight[term] for term in _index()[example] if term in wanted)
        return shared and shared / lengths[example]

    for example in sorted(examples(), key=likeness, reverse=True):
        formula = re.sub(
            r"\b(sector|industry)\b", lambda _: scope.text[0] if scope.text else "sector", examples()[example]
        )
        with suppress(FormulaError):
            parse(formula, scope)
            yield example, formula


@cache
def _weights() -> tuple[dict[str, float], dict[str, float]]:
    """Of each term, and of each example as a whole."""
    frequency = Counter(term for found in _index().values() for term in found)
    weight = {term: math.log(len(_index()) / times) for term, times in frequency.items()}
    return weight, {
        example: math.sqrt(math.fsum(map(weight.__getitem__, terms))) for example, terms in _index().items()
    }


@cache
def _index() -> dict[str, list[str]]:
    """Every example's terms. Paraphrasing them all takes seconds, so they are kept on disk."""
    path = cache_folder() / "examples.json"
    with suppress(OSError, ValueError):
        digest, kept = json.loads(path.read_bytes())
        if caching() and digest == product_digest():
            return dict(zip(examples(), kept, strict=True))
    terms = {example: _terms(paraphrase(example)) for example in examples()}
    with suppress(InputError):  # Without room for the file, the next run is only slower.
        if caching():
            write_text(path, json.dumps([product_digest(), list(terms.values())]))
    return terms


def _terms(words: str) -> list[str]:
    """Word stems, and the kinds of quantity. One that is repeated counts again, as in a ratio of two averages."""
    kinds = re.sub(r"\b0\.\d+", " SHARE ", re.sub(r"\b\d+d\b", " BARS ", words.lower()))
    stems = Counter(word[:5] for word in re.findall(r"[a-zA-Z]+|[<>]", kinds))
    return [*stems, *(f"{stem} again" for stem, times in stems.items() if times > 1)]
