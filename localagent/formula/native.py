"""Our own notation. The other dialects change its symbols, names and functions."""

import math
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import ClassVar

from localagent.formula.checker import FormulaError, Invocation, Scope, check_call, operator_named, parameters_of
from localagent.formula.printer import BINDINGS, Binding
from localagent.formula.tree import Call, Node, Number, fold
from localagent.panel.aliases import STANDARD, roles_of, vendor_column

ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
    "neg": lambda x: 0.0 - x,
    "abs": abs,
    "sqrt": math.sqrt,
    "max": max,
    "min": min,
    "floor": lambda x: math.floor(round(x, 9)),
    "ceil": lambda x: math.ceil(round(x, 9)),
    "round": lambda x: math.copysign(math.floor(round(abs(x), 9) + 0.5), x),
}


class Native:
    infix: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        symbol: (symbol, binding) for symbol, binding in BINDINGS.items() if symbol not in ("not", "neg")
    }
    """For each symbol, our operator and how tightly it binds."""
    prefix: ClassVar[Mapping[str, tuple[str, Binding]]] = {"-": ("neg", Binding.SIGN), "not": ("not", Binding.NOT)}
    has_ternary: ClassVar[bool] = False

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def name(self, name: str) -> Node:
        if name.startswith("$"):
            raise FormulaError(f"{name[:60]} is Qlib's notation: drop the $, or use --dialect qlib")
        if not (name in self.scope or name in self.scope.defined):
            # Reading a file renames its 收盘价 to close, and its owner may still call it that.
            standard = (role for role in roles_of(name) if role in STANDARD and not name.isascii())
            name = vendor_column(name, (*self.scope.numeric, *self.scope.text)) or next(standard, name)
        try:
            return self.scope.resolve(name)
        except FormulaError as error:
            # Never taken for the indicator: it may be a column that was meant to be joined.
            advice = f"; the catalogue's entry is written {name}()" if self._is_indicator(name) else ""
            raise FormulaError(error.cause + advice) from None

    def _is_indicator(self, name: str) -> bool:
        try:
            return bool(self.scope.indicators and self.scope.indicators(Invocation(name), self.scope))
        except FormulaError:
            return True

    def define(self, name: str, node: Node) -> None:
        """A step, which from here on hides any column or earlier step of that name."""
        self.scope = self.scope.defining({name: node})

    def invoke(self, typed: Invocation) -> Node:
        """One of the notation's functions, or else an indicator."""
        try:
            if typed.keywords:
                raise FormulaError("compare with ==, and give arguments by position")
            if typed.line:
                raise FormulaError(
                    f"there is no {typed.line[:40]!r}; operators are functions, as in ts_mean(close, 20)"
                )
            return self.function(typed.name, *typed.arguments)
        except FormulaError:
            if self.scope.indicators and (node := self.scope.indicators(typed, self.scope)):
                return node
            raise

    def function(self, name: str, *arguments: Node) -> Node:
        return self.apply(name, *arguments)

    def apply(self, name: str, *arguments: Node) -> Node:
        """One of our operators on these arguments, checked."""
        parameters = parameters_of(operator_named(name), len(arguments))
        if name == "neg" and isinstance(arguments[0], Number):
            return Number(0.0 - arguments[0].value)
        settled = (
            worked_out(argument) if parameter.kind.is_number else argument
            for parameter, argument in zip(parameters, arguments, strict=True)
        )
        call = Call(name, tuple(settled))
        check_call(call, self.scope)
        return call


def worked_out(node: Node) -> Node:
    """Arithmetic on plain numbers as one number, so that a window can be written `12 * 21`."""
    return fold(node, _worked_out)


def _worked_out(node: Node, arguments: list[Node]) -> Node:
    numbers = [argument.value for argument in arguments if isinstance(argument, Number)]
    if isinstance(node, Call) and node.operator in ARITHMETIC and len(numbers) == len(arguments):
        with suppress(ArithmeticError, ValueError):
            return Number(float(ARITHMETIC[node.operator](*numbers)))
    return node
