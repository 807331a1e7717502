"""What the formula languages that we write share: lowering a tree to their operators, and printing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NoReturn

import numpy as np

from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.native import Native
from localagent.formula.notations.constants import MISSING, shortcut
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import BINDINGS, Binding, binding_of, operand_bindings
from localagent.formula.program import Program
from localagent.formula.reader import Reader
from localagent.formula.registry import Axis
from localagent.formula.tree import Call, Name, Node, Number, Text, call, parts

IDENTITIES = {
    "delta": "x - delay(x, d)",
    "pct_change": "x / delay(x, d) - 1",
    "clip": "min(max(x, low), high)",
    "signed_power": "sign(x) * abs(x) ** p",
    "sqrt": "x ** 0.5",
    "exp": "2.718281828459045 ** x",
    "tanh": "1 - 2 / (exp(2 * min(x, 20)) + 1)",
    "ceil": "-floor(-x)",
    "mod": "x - y * floor(x / y)",
    "ts_var": "ts_std(x, d) ** 2",
    "ts_zscore": "(x - ts_mean(x, d)) / ts_std(x, d)",
    "ts_beta": "ts_cov(y, x, d) / ts_var(x, d)",
    "ts_weighted_mean": "ts_sum(x * w, d) / ts_sum(w, d)",
    "ts_mean_if": "ts_sum_if(x, c, d) / count(c, d)",
    "ts_std_if": ("n = count(c, d); sqrt(max(ts_sum_if(x * x, c, d) - ts_sum_if(x, c, d) ** 2 / n, 0) / (n - 1))"),
}
"""Operators in terms of others, for an engine that lacks them."""
WARM_UP = "may give values where ours are missing: before a window is full, around gaps, and on dividing by zero"


@dataclass(frozen=True)
class Exported:
    text: str
    notes: tuple[str, ...] = ()
    """Where the other engine's values will differ a little, and what it needs."""

    def to_dict(self) -> dict[str, object]:
        return {"text": self.text, "warnings": list(self.notes)}


class Writer:
    title: ClassVar[str]
    functions: ClassVar[Mapping[str, str]]
    """From our operator to their call, with our parameters' names in braces."""
    symbols: ClassVar[Mapping[str, str]] = {}
    """Those that differ from ours."""
    identities: ClassVar[Mapping[str, str]] = IDENTITIES
    columns: ClassVar[Mapping[str, str]]
    """From our column to their field, or to a formula of ours."""
    missing: ClassVar[str | None] = None
    refusals: ClassVar[Mapping[str, str]] = {}
    """Why a function that looks the same is not used."""
    caveats: ClassVar[Mapping[str, str]] = {}
    varying_windows: ClassVar[bool] = False

    def __init__(self, node: Node) -> None:
        self.node = node
        self.notes = [f"{self.title} {WARM_UP}"]
        self._lowered: dict[Node, Node] = {}
        self._within: list[str] = []

    def exported(self) -> Exported:
        for part in parts(self.node):
            self._within = [part.operator] if isinstance(part, Call) else []
            result = self.lowered(part)
        if isinstance(result, Number):
            self.refuse("it is a constant")
        return Exported(self.program(result), tuple(dict.fromkeys(self.notes)))

    def program(self, node: Node) -> str:
        raise NotImplementedError

    def steps(self, node: Node, prefix: str) -> tuple[list[tuple[str, str]], str]:
        """Each step's name and text, and the result's text."""
        names = {part: f"{prefix}{number}" for number, part in enumerate(Program.of(node).needed(), 1)}
        return [(name, self.write(part, names)) for part, name in names.items()], self.write(node, names)

    def lowered(self, node: Node) -> Node:
        """The same in operators that the engine has."""
        if node not in self._lowered:
            self._lowered[node] = self._lower(node)
        return self._lowered[node]

    def _lower(self, node: Node) -> Node:
        match node:
            case Text():
                self.refuse("it cannot compare a column with text")
            case Name(name):
                return self.column(name)
            case Call(name, given) if node is not MISSING:
                arguments = tuple(map(self.lowered, given))
                return shortcut(name, *arguments) or self.operation(Call(name, arguments), node)
        return node

    def column(self, name: str) -> Node:
        if name == "returns" and name not in self.columns:
            return self.lowered(call("pct_change", Name("close"), 1))
        if name not in self.columns:
            self.refuse(f"it has no field for the column {name}")
        return Name(name)

    def operation(self, node: Call, original: Node) -> Node:
        """`node` has lowered arguments, and `original` is the call as it was."""
        name, operator = node.operator, OPERATORS[node.operator]
        given = zip(operator.parameters_for(len(node.arguments)), node.arguments, strict=True)
        if not self.varying_windows and any(each.may_vary and not isinstance(value, Number) for each, value in given):
            self.refuse(f"{self._subject(name)} has a window or weight that varies from bar to bar")
        if name in self.caveats:
            self.notes.append(self.caveats[name])
        if name in self.functions or name in BINDINGS:
            return node
        if formula := self.identities.get(name) or operator.formula:
            return self.rewritten(node, formula)
        reason = self.refusals.get(name)
        if operator.axis is Axis.CROSS and "rank" not in self.functions:
            reason = "its formulas see one stock at a time"
        return self.refuse(f"it has nothing that means {self._subject(name)}" + (f": {reason}" if reason else ""))

    def rewritten(self, node: Call, formula: str) -> Node:
        operator = OPERATORS[node.operator]
        blanks = {each.name: value for each, value in zip(operator.parameters, node.arguments, strict=True)}
        return self.lowered(Reader(formula, _Unchecked(Scope(("close", *operator.columns), defined=blanks))).read())

    def write(self, node: Node, names: Mapping[Node, str]) -> str:
        def operand(part: Node, needs: int = Binding.LOOSEST) -> str:
            is_atom = isinstance(part, Call) and (part.operator in self.functions or part is MISSING)
            text = names.get(part) or self.write(part, names)
            return text if part in names or is_atom or binding_of(part) >= needs else f"({text})"

        match node:
            case Number(value):
                return np.format_float_positional(value + 0.0, trim="-")
            case Name(name):
                return self.columns.get(name, name)
            case Call() if node is MISSING:
                return self.missing or self.refuse("it has no way to write a missing value")
            case Call(name, arguments) if name in self.functions:
                blanks = (parameter.name for parameter in OPERATORS[name].parameters)
                return self.functions[name].format(**dict(zip(blanks, map(operand, arguments), strict=True)))
            case Call("neg", (inner,)):
                return f"-{operand(inner, Binding.ATOM)}"
            case Call(symbol, (left, right)):
                # Engines differ on how AND, OR and comparisons bind, and on two signs in a row.
                is_logic = symbol in ("and", "or")
                left_needs, right_needs = (Binding.SUM, Binding.SUM) if is_logic else operand_bindings(symbol)
                if is_logic and isinstance(left, Call) and left.operator == symbol:
                    left_needs = Binding.LOOSEST
                if binding_of(right) is Binding.SIGN:
                    right_needs = Binding.ATOM
                return f"{operand(left, left_needs)} {self.symbols.get(symbol, symbol)} {operand(right, right_needs)}"
        raise AssertionError(node)

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"this factor cannot be written for {self.title}: {cause}. `--to python` takes every factor")

    def _subject(self, name: str) -> str:
        return name if self._within in ([], [name]) else f"{name} (for {self._within[0]})"


class _Unchecked(Native):
    """The arguments were checked as part of the user's formula, against columns that this scope does not know."""

    def apply(self, name: str, *arguments: Node) -> Node:
        return shortcut(name, *arguments) or Call(name, arguments)
