"""Worked examples (model-labelled), of which the nearest go into the general prompt."""

import math
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.parser import parse
from localagent.mining.glossary import gloss

EXAMPLES = dict(
    line.split("\t") for line in files(__package__).joinpath("examples.tsv").read_text(encoding="utf-8").splitlines()
)


def nearest_examples(request: str, scope: Scope, count: int) -> list[tuple[str, str]]:
    """Requests and formulas that this panel can compute, nearest first, by the rare words they share."""
    terms = {example: _terms(example) for example in EXAMPLES}
    frequency = Counter(term for found in terms.values() for term in found)
    weight = {term: math.log(len(terms) / times) for term, times in frequency.items()}
    wanted = _terms(request)

    def likeness(example: str) -> float:
        shared = math.fsum(weight[term] for term in terms[example] & wanted)
        return shared / math.sqrt(math.fsum(weight[term] for term in terms[example]))

    chosen: list[tuple[str, str]] = []
    for example in sorted(EXAMPLES, key=likeness, reverse=True):
        formula = EXAMPLES[example].replace("sector", scope.text[0] if scope.text else "sector")
        with suppress(FormulaError):
            parse(formula, scope)
            chosen.append((example, formula))
        if len(chosen) == count:
            break
    return chosen


def is_chinese(request: str) -> bool:
    return bool(re.search(r"[\u4e00-\u9fff]", request))


@lru_cache(maxsize=1024)
def _terms(text: str) -> set[str]:
    """Word stems. One that is repeated counts again, as in a ratio of two averages."""
    stems = Counter(word[:5] for word in re.findall(r"[a-z]+", gloss(text).lower()))
    return {*stems, *(f"{stem} again" for stem, times in stems.items() if times > 1)}
