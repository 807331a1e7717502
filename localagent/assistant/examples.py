"""Worked examples (model-labelled). The nearest go into the general prompt, and the specialist is trained on all."""

import hashlib
import json
import math
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable

from localagent.errors import InputError
from localagent.files import cache_folder, write_text
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.request.vocabulary import paraphrase


def read_pairs(*tables: Traversable) -> dict[str, str]:
    """Each line has a request, a tab and its formula."""
    return dict(line.split("\t") for table in tables for line in table.read_text(encoding="utf-8").splitlines())


EXAMPLES = read_pairs(*sorted(files(__package__).joinpath("worked").iterdir(), key=lambda table: table.name))


def nearest_examples(request: str, scope: Scope, count: int) -> list[tuple[str, str]]:
    """Requests and formulas that this panel can compute, nearest first, by the rare words they share."""
    terms, wanted = _index(), set(_terms(request))
    frequency = Counter(term for found in terms.values() for term in found)
    weight = {term: math.log(len(terms) / times) for term, times in frequency.items()}

    def likeness(example: str) -> float:
        shared = math.fsum(weight[term] for term in terms[example] if term in wanted)
        return shared and shared / math.sqrt(math.fsum(weight[term] for term in terms[example]))

    chosen: list[tuple[str, str]] = []
    for example in sorted(EXAMPLES, key=likeness, reverse=True):
        formula = EXAMPLES[example].replace("sector", scope.text[0] if scope.text else "sector")
        with suppress(FormulaError):
            chosen.append((example, to_text(parse(formula, scope))))
        if len(chosen) == count:
            break
    return chosen


def is_chinese(request: str) -> bool:
    return bool(re.search(r"[\u4e00-\u9fff]", request))


@cache
def _index() -> dict[str, list[str]]:
    """Every example's terms. Glossing them all takes seconds, so they are kept on disk."""
    vocabulary = files(__package__).joinpath("vocabulary.txt").read_text(encoding="utf-8")
    key = hashlib.sha256(json.dumps([version("localagent"), vocabulary, *EXAMPLES]).encode()).hexdigest()
    path = cache_folder() / "examples" / f"{key[:16]}.json"
    with suppress(OSError, ValueError):
        return dict(zip(EXAMPLES, json.loads(path.read_bytes()), strict=True))
    terms = {example: _terms(example) for example in EXAMPLES}
    with suppress(InputError):  # Without room for the file, the next run is only slower.
        write_text(path, json.dumps(list(terms.values())))
    return terms


def _terms(text: str) -> list[str]:
    """Word stems. One that is repeated counts again, as in a ratio of two averages."""
    stems = Counter(word[:5] for word in re.findall(r"[a-z]+", paraphrase(text).lower()))
    return [*stems, *(f"{stem} again" for stem, times in stems.items() if times > 1)]
