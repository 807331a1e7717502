"""A function's signature and docstring are the tool's schema; the turn grammar is built from them."""

import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, get_type_hints

MAX_TEXT = 200


class Mistake(Exception):
    """The model did something it can put right. The message says what to change, and becomes the observation."""


# An argument is annotated with the grammar rule that spells it.
FreeText = Annotated[str, "TEXT"]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    rules: dict[str, str]
    run: Callable[..., object]
    thought: str = "TEXT?"
    """The grammar of the thoughts that may lead to it."""

    @classmethod
    def of(cls, function: Callable[..., object]) -> "Tool":
        hints = get_type_hints(function, include_extras=True)
        rules = {name: hint.__metadata__[0] for name, hint in hints.items() if name != "return"}
        return cls(function.__name__, inspect.getdoc(function) or "", rules, function)

    @property
    def usage(self) -> str:
        return f"{self.name} {{{', '.join(self.rules)}}}: {self.description}"


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def any_of(words: Iterable[str]) -> str:
    return " | ".join(map(literal, words))


def turn_grammar(tools: Sequence[Tool], argument_rules: str) -> str:
    """A Lark grammar for one turn of compact JSON that calls one of `tools`."""
    opening = literal('{"thought":"')
    lines = [f"start: {opening} ({' | '.join(f'call_{tool.name}' for tool in tools)})"]
    for tool in tools:
        parts, pending = [f"({tool.thought})"], f'","action":"{tool.name}","action_input":{{'
        for index, (argument, rule) in enumerate(tool.rules.items()):
            parts += [literal(f'{pending}{"," if index else ""}"{argument}":"'), f"({rule})"]
            pending = '"'
        lines.append(f"call_{tool.name}: {' '.join(parts)} {literal(pending + '}}')}")
    lines.append(rf'TEXT: /[^"\\\x00-\x1F\x7F]{{1,{MAX_TEXT}}}/')
    return "\n".join([*lines, argument_rules])
