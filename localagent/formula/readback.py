"""A formula in plain English or Chinese, so that whoever asked for it can see what they got."""

import tomllib
from collections import Counter
from functools import cache
from importlib.resources import files
from typing import Literal

from localagent.formula.checker import parameters_of
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import BINDINGS, Binding, binding_of, operand_bindings, to_text
from localagent.formula.tree import Call, Name, Node, Number, walk

Language = Literal["en", "zh"]

SHORTEST_NAMED_PART = 7
"""A repeated part with at least this many nodes is said once and given a letter."""
LETTERS = "ABCDEFGH"
CLAUSES = ("where", "fill_null", "clip", "signed_power", "residualize", "max", "min")
"""Phrases that would run on into the words around them."""


def read_back(node: Node, language: Language) -> str:
    """A phrase generated from the tree. Parentheses show how its words group."""
    return _Speaker(language).tell(node)


class _Speaker:
    def __init__(self, language: Language) -> None:
        self.words = _phrases()[language]
        self.letters: dict[Node, str] = {}

    def tell(self, node: Node) -> str:
        self.letters = dict(zip(_repeated_parts(node), LETTERS, strict=False))
        meanings = [
            self.words["means"].format(letter=letter, x=self.call(part)) for part, letter in self.letters.items()
        ]
        if not meanings:
            return self.say(node)
        return self.words["given"].format(x=self.say(node), meanings=self.words["semicolon"].join(meanings))

    def say(self, node: Node) -> str:
        if isinstance(node, Name):
            return self.words.get(f"${node.name}", node.name)
        return self.letters.get(node) or self.call(node)

    def call(self, node: Node) -> str:
        if not isinstance(node, Call):
            return to_text(node)
        said: dict[str, list[str]] = {}
        parameters = parameters_of(OPERATORS[node.operator], len(node.arguments))
        for place, (parameter, argument) in enumerate(zip(parameters, node.arguments, strict=True)):
            words = self.say(argument)
            if argument not in self.letters and _needs_parentheses(node, place):
                words = self.words["parentheses"].format(x=words)
            said.setdefault(parameter.name, []).append(words)
        one_day = node.arguments[-1:] == (Number(1),) and self.words.get(f"{node.operator} 1")
        phrase = one_day or self.words[node.operator]
        return phrase.format_map({name: self.words["comma"].join(words) for name, words in said.items()})


def _needs_parentheses(parent: Call, place: int) -> bool:
    part = parent.arguments[place]
    if not isinstance(part, Call) or not part.arguments:
        return False
    if part.operator in CLAUSES:
        return True
    if not _is_infix(parent):
        if part.operator in BINDINGS:
            return (parent.operator, place) != ("where", 0)  # "If" and "otherwise" already set it apart.
        return _operand_count(parent) > 1 and _operand_count(part) > 1
    if not _is_infix(part):
        # "The mean of a plus b" can be heard both ways; "the mean of a is above b" cannot.
        return binding_of(parent) > Binding.COMPARISON or part.operator == "not"
    mixed_logic = (parent.operator, part.operator) == ("or", "and")
    return mixed_logic or binding_of(part) < operand_bindings(parent.operator)[place]


def _is_infix(call: Call) -> bool:
    return call.operator in BINDINGS and len(call.arguments) == 2


def _operand_count(call: Call) -> int:
    return sum(not isinstance(argument, Number) for argument in call.arguments)


def _repeated_parts(node: Node) -> list[Node]:
    """The large parts that occur more often than the parts around them, outermost first."""
    parts: list[Node] = []
    while len(parts) < len(LETTERS):
        counts = Counter(inner for outer in (node, *parts) for inner in _inside(outer, parts))
        repeated = (part for part, count in counts.items() if count > 1)
        largest = max(repeated, key=_size, default=None)
        if largest is None or _size(largest) < SHORTEST_NAMED_PART:
            break
        parts.append(largest)
    return parts


def _inside(node: Node, named: list[Node]) -> list[Node]:
    arguments = node.arguments if isinstance(node, Call) else ()
    return [inner for part in arguments if part not in named for inner in (part, *_inside(part, named))]


def _size(node: Node) -> int:
    return sum(1 for _ in walk(node))


@cache
def _phrases() -> dict[str, dict[str, str]]:
    pairs = tomllib.loads(files(__package__).joinpath("readback.toml").read_text(encoding="utf-8"))
    return {language: {key: pair[place] for key, pair in pairs.items()} for place, language in enumerate(("en", "zh"))}
