"""What the other notations share: a table that gives each of their functions as a formula of ours."""

import re
from collections.abc import Mapping
from functools import reduce
from typing import ClassVar, NamedTuple

from localagent.formula.checker import FormulaError, Invocation, Scope, is_slip, meant_by
from localagent.formula.native import Native
from localagent.formula.notations.constants import shortcut
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import Binding
from localagent.formula.reader import Reader
from localagent.formula.template import Template
from localagent.formula.tree import Node, Number

C_SIGNS = {**Native.infix, "^": ("**", Binding.POWER), "&&": ("and", Binding.AND), "||": ("or", Binding.OR)}
TRUTHS = {"false": "0", "true": "1"}


class Signature(NamedTuple):
    """`f(x, 0, k=2)`: a number must be given as it stands, and so must a default that the formula does not use."""

    text: str
    parameters: tuple[tuple[str, Number | None], ...]
    used: frozenset[str]

    @classmethod
    def of(cls, text: str, formula: str) -> "Signature":
        pairs = (each.partition("=")[::2] for each in text.removesuffix(")").partition("(")[2].split(", "))
        parameters = tuple((name, Number(float(TRUTHS.get(value, value))) if value else None) for name, value in pairs)
        return cls(text, parameters, frozenset(re.findall(r"\w+", formula)))

    def bind(self, typed: Invocation) -> dict[str, Node] | None:
        later = [name.lower() for name, _ in self.parameters[len(typed.arguments) :]]
        keywords = {name.lower(): value for name, value in typed.keywords.items()}
        if len(typed.arguments) > len(self.parameters) or not keywords.keys() <= set(later):
            return None
        bound: dict[str, Node] = {}
        for place, (name, default) in enumerate(self.parameters):
            value = typed.arguments[place] if place < len(typed.arguments) else keywords.get(name.lower(), default)
            required = Number(float(name)) if name.isdigit() else None if name in self.used else default
            if value is None or required not in (None, value):
                return None
            bound[name] = value
        return bound


class Foreign(Native):
    title: ClassVar[str]
    translations: ClassVar[Mapping[str, str]]
    """From their signature to our formula. The first that fits is taken."""
    lacking: ClassVar[Mapping[str, str]] = {}
    """Their functions that have no translation, and why or what to do."""
    repeating: ClassVar[frozenset[str]] = frozenset()
    """Their functions of two arguments that also take more."""
    simplifies: ClassVar[bool] = False
    has_lines: ClassVar[bool] = False
    """Its reader chooses the result among several outputs, and leaves the choice in `line`."""

    signatures: ClassVar[Mapping[str, list[Signature]]]

    def __init_subclass__(cls) -> None:
        found: dict[str, list[Signature]] = {}
        for text, formula in cls.translations.items():
            found.setdefault(text.partition("(")[0], []).append(Signature.of(text, formula))
        cls.signatures = found

    def __init__(self, scope: Scope, parameters: Mapping[str, Node] | None = None, line: str | None = None) -> None:
        super().__init__(scope)
        self.parameters, self.line = parameters or {}, line
        self.notes: list[str] = []
        """What the user should know about how the formula was read."""
        self.stretched = False
        """It was readable only by leniency, so a notation in which it is proper has the better claim."""
        self.recognised = False
        """It was refused for something that marks it as this notation's."""

    def reader(self, text: str) -> Reader:
        return Reader(text, self)

    def spelling(self, name: str) -> str:
        """A function's name as `translations` has it."""
        return name

    def invoke(self, typed: Invocation) -> Node:
        name = self.spelling(typed.name)
        if name in self.lacking:
            self.recognised = True
            raise FormulaError(f"{name} {self.lacking[name]}")
        if name not in self.signatures or typed.line:
            node = super().invoke(typed)
            self.stretched = True  # It is an entry of the catalogue.
            return node
        if typed.keywords:
            return self.fitting(Invocation(name, typed.arguments, typed.keywords))
        return self.function(name, *typed.arguments)

    def function(self, name: str, *arguments: Node) -> Node:
        if name in self.repeating and len(arguments) > 2:
            return reduce(lambda first, second: self.fitting(Invocation(name, (first, second))), arguments)
        return self.fitting(Invocation(name, arguments))

    def fitting(self, typed: Invocation) -> Node:
        signatures = self.signatures.get(typed.name)
        if not signatures:
            raise FormulaError(f"this dialect has no function {typed.name[:60]!r}; {self.advice(typed.name)}")
        for signature in signatures:
            if (arguments := signature.bind(typed)) is not None:
                return self.translate(signature.text, arguments)
        self.recognised |= bool(typed.keywords)
        raise FormulaError(self.misfit(typed, " or ".join(signature.text for signature in signatures)))

    def misfit(self, typed: Invocation, signatures: str) -> str:
        if typed.keywords or "=" in signatures:
            return f"these arguments have no translation; {typed.name} is read as {signatures}"
        return f"wrong number of arguments ({len(typed.arguments)}) for {signatures}"

    def advice(self, name: str) -> str:
        """Only what means the same, or is a slip of the finger away: a name that is merely alike may mislead."""
        word, known = name.lower().replace("_", ""), self.signatures
        usual = {each.lower().replace("_", ""): signatures[-1].text for each, signatures in known.items()}
        meant = meant_by(name.lower())
        calls = tuple(f"{operator.name}(" for operator in meant)
        close = [usual[word]] if word in usual else []
        close += [text for text, ours in self.translations.items() if ours.startswith(calls) and ours.count("(") == 1]
        close += [text for each, text in usual.items() if each[:1] == word[:1] and is_slip(word, each)]
        advice = [f"did you mean {close[0]}?"] if close else []
        if (ours := OPERATORS.get(name) or (None if close else next(iter(meant), None))) and word not in usual:
            advice.append(f"{ours.signature} is in our own notation, which needs no --dialect")
        return " ".join(advice) or "`localagent operators --dialect` lists them"

    def translate(self, signature: str, arguments: dict[str, Node]) -> Node:
        try:
            return self.written(self.translations[signature], arguments)
        except FormulaError as error:
            raise FormulaError(f"translating {signature}: {error.cause}") from None

    def written(self, formula: str, blanks: Mapping[str, Node] | None = None) -> Node:
        """A formula in our notation."""
        return (_Simplifying if self.simplifies else Template)(self.scope, blanks).read(formula)

    def apply(self, name: str, *arguments: Node) -> Node:
        return (self.simplifies and shortcut(name, *arguments)) or super().apply(name, *arguments)

    def column(self, name: str) -> Node:
        """Every source ignores the case of a column's name."""
        known = (*self.scope.defined, *self.scope.numeric, *self.scope.text)
        spelt = name if name in known else next((each for each in known if each.lower() == name.lower()), None)
        return self.scope.resolve(spelt) if spelt else Template(self.scope).name(name.lower())

    def joined(self, name: str, formula: str, what: str) -> Node:
        """A formula over a column that daily bars do not have."""
        for column in re.findall(r"[a-z]\w*\b(?!\()", formula):
            if column not in self.scope:
                self.recognised = True
                index = re.fullmatch("benchmark_(open|high|low|close)", column)
                how = "give them with --benchmark FILE" if index else f"--join a table with the column {column}"
                raise FormulaError(f"{name[:60]} needs {what}; {how}")
        return self.written(formula)


class _Simplifying(Template):
    def apply(self, name: str, *arguments: Node) -> Node:
        return shortcut(name, *arguments) or super().apply(name, *arguments)


def blanked(text: str, pattern: str) -> str:
    """With spaces for what matches, so that places in the text stay true."""
    return re.sub(pattern, lambda found: re.sub(r"\S", " ", found[0]), text)
