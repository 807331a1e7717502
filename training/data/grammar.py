"""Draws a request and its formula together, from the tables in phrases/.

A rule is a line `KIND weight formula` and, indented below it, lines of its wordings in `en`, `zh` or `both`.
`a|b` and `[a|b|]` are choices. `{KIND}` is a phrase of that kind and stands for its formula; the same slot
is the same phrase throughout a rule, and `{KIND2}` is a different one. In a formula, `x >> y` puts x in y's `@`,
and `{KIND}@{n}` puts n in the phrase's. Lower-case slots are numbers and names: see `slots.py`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from random import Random

from training.data.slots import Language, Phrase, Slots

_SLOT = re.compile(r"\{([A-Z]+\d?)\}|\{([a-z]+)([-_@%^]?)\}")
_AT = re.compile(r"\{([A-Z]+\d?)\}@\{([a-z])\}")
_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_NO_FORMULA = "."


@dataclass(frozen=True)
class Rule:
    weight: float
    formula: str
    wordings: dict[str, str] = field(default_factory=dict)


def read_rules() -> dict[str, list[Rule]]:
    rules: dict[str, list[Rule]] = defaultdict(list)
    for path in sorted(Path(__file__).with_name("phrases").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line[:1].isupper():
                kind, weight, formula = line.split(" ", 2)
                rules[kind].append(Rule(float(weight), formula))
            elif line.startswith("  "):
                tag, wording = line[2:].split(" ", 1)
                wordings = rules[kind][-1].wordings
                for language in ("en", "zh") if tag == "both" else (tag,):
                    wordings[language] = f"{wordings[language]}|{wording}" if language in wordings else wording
    return dict(rules)


class Grammar:
    def __init__(self, random: Random, coded: Mapping[str, Callable[[Random, Language], Phrase]]) -> None:
        """`coded` are the kinds of phrase that a function draws, not a table."""
        self._random = random
        self._coded = coded
        self.shared_window: int | None = None
        """What every `n` is, in a request whose parts have one window."""
        self._rules = {
            (kind, language): [rule for rule in rules if language in rule.wordings]
            for kind, rules in read_rules().items()
            for language in ("en", "zh")
        }

    def draw(self, kind: str, language: Language) -> Phrase:
        if kind in self._coded:
            return self._coded[kind](self._random, language)
        rules = self._rules[kind, language]
        return self.expand(self._random.choices(rules, [rule.weight for rule in rules])[0], language)

    def expand(self, rule: Rule, language: Language) -> Phrase:
        slots, phrases = Slots(self._random, language), dict[str, Phrase]()
        if "{m}" in rule.formula:
            slots.value("m")
        elif self.shared_window:
            slots.fix("n", self.shared_window)

        def filled(slot: re.Match[str]) -> Phrase:
            if slot[2]:
                return slots.phrase(slot[2], slot[3])
            if slot[1] not in phrases:
                phrases[slot[1]] = self._different(slot[1].rstrip("23"), language, phrases)
            return phrases[slot[1]]

        text = _SLOT.sub(lambda slot: filled(slot).text, choose(rule.wordings[language], self._random))
        formula = _AT.sub(lambda at: f"({phrases[at[1]].formula.replace('@', f'{{{at[2]}}}')})", rule.formula)
        stages = [_SLOT.sub(lambda slot: _closed(filled(slot).formula), part) for part in formula.split(" >> ")]
        return Phrase(text, reduce(lambda inner, outer: outer.replace("@", f"({inner})"), stages))

    def _different(self, kind: str, language: Language, others: Mapping[str, Phrase]) -> Phrase:
        taken = {phrase.formula for phrase in others.values()} - {_NO_FORMULA}
        while (phrase := self.draw(kind, language)).formula in taken:
            self.shared_window = None  # Some kinds differ only by their window.
        return phrase


def choose(wording: str, random: Random) -> str:
    wording = f"[{wording}]"
    while "[" in wording:
        wording = _CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), wording)
    return wording


def _closed(formula: str) -> str:
    return f"({formula})" if " " in formula and ";" not in formula else formula
