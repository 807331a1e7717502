"""Reading tokens into a tree by operator precedence, and saying where a formula goes wrong."""

import ast
import math
from collections.abc import Callable
from typing import NoReturn

from localagent.formula.checker import FormulaError
from localagent.formula.limits import MAX_DEPTH
from localagent.formula.native import Native
from localagent.formula.printer import Binding
from localagent.formula.tokens import Token, tokens_of
from localagent.formula.tree import Node, Number, Text

# For the habits people bring from other languages.
ADVICE = {
    "^": "a power is written **",
    **dict.fromkeys(("&", "&&"), "write and"),
    **dict.fromkeys(("|", "||"), "write or"),
    **dict.fromkeys(("~", "!"), "write not"),
    **dict.fromkeys(("?", "if"), "write where(c, a, b)"),
    **dict.fromkeys("'\"‘’“”", "the quote is never closed"),
    "=": "compare with ==, and give arguments by position",
    "in": "write (x == 'a') or (x == 'b')",
    "%": "write 5% as 0.05",
    "[": "an earlier value is delay(x, d)",
    ".": "operators are functions, as in ts_mean(close, 20)",
    ")": "it closes nothing",
}


class Reader:
    def __init__(self, text: str, dialect: Native) -> None:
        self.text, self.dialect = text, dialect
        self.tokens = tokens_of(text)
        self.ahead = next(self.tokens)
        self.nesting = 0

    def read(self) -> Node:
        node = self.expression()
        if self.ahead.kind != "end":
            self.unexpected("an operator")
        return node

    def expression(self, weakest: int = Binding.LOOSEST) -> Node:
        """An operand and every following operator that binds at least as tightly as `weakest`."""
        self.nesting += 1
        if self.nesting > 2 * MAX_DEPTH + 2:  # Each operator may bring a pair of parentheses.
            self.fail(f"the formula is nested more than {MAX_DEPTH} deep", self.ahead)
        node, compared = self.operand(weakest), False
        while self.ahead.text in self.dialect.infix:
            operator, binding = self.dialect.infix[self.ahead.text]
            if binding < weakest:
                break
            symbol = self.take()
            if compared and binding is Binding.COMPARISON:
                self.fail("comparisons cannot be chained; write (a < b) and (b < c)", symbol)
            compared = binding is Binding.COMPARISON
            right = self.expression(Binding.SIGN if binding is Binding.POWER else binding + 1)
            node = self.build(symbol, self.dialect.apply, operator, node, right)
        if self.dialect.has_ternary and weakest == Binding.LOOSEST and self.ahead.text == "?":
            symbol, chosen = self.take(), self.expression()
            self.expect(":")
            node = self.build(symbol, self.dialect.apply, "where", node, chosen, self.expression())
        self.nesting -= 1
        return node

    def operand(self, weakest: int) -> Node:
        token = self.ahead
        if self.accept("+"):
            return self.expression(Binding.SIGN)
        if token.text in self.dialect.prefix:
            operator, binding = self.dialect.prefix[token.text]
            if binding < weakest:
                self.fail(f"put parentheses around {token.text} and its operand", token)
            return self.build(self.take(), self.dialect.apply, operator, self.expression(binding))
        if self.accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if token.kind not in ("number", "string", "name"):
            self.unexpected("a value")
        self.take()
        if token.kind != "name":
            return self.build(token, _number if token.kind == "number" else _string, token.text)
        if self.accept("("):
            return self.build(token, self.dialect.function, token.text, *self.arguments())
        if self.ahead.text == "=":
            self.unexpected("an operator")
        return self.build(token, self.dialect.name, token.text)

    def arguments(self) -> list[Node]:
        arguments: list[Node] = []
        while not self.accept(")"):
            arguments.append(self.expression())
            if not self.accept(",") and self.ahead.text != ")":
                self.unexpected("',' or ')'")
        return arguments

    def take(self) -> Token:
        token, self.ahead = self.ahead, next(self.tokens)
        return token

    def accept(self, symbol: str) -> bool:
        return self.ahead.text == symbol and bool(self.take())

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.unexpected(repr(symbol))

    def build(self, place: Token, make: Callable[..., Node], *arguments: str | Node) -> Node:
        try:
            return make(*arguments)
        except FormulaError as error:
            self.fail(error.cause, place)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.ahead
        found = "the end of the formula" if token.kind == "end" else repr(token.text[:20])
        advice = ADVICE.get(token.text) if token.text != ")" or wanted == "an operator" else None
        self.fail(f"expected {wanted}, found {found}" + (f"; {advice}" if advice else ""), token)

    def fail(self, cause: str, place: Token) -> NoReturn:
        rest = " ".join(self.text[place.start :].split())
        excerpt = f", {rest if len(rest) <= 24 else rest[:21] + '...'!r}" if rest else ""
        raise FormulaError(cause, f"at character {place.start + 1}{excerpt}") from None


def _number(text: str) -> Number:
    if not math.isfinite(value := float(text)):
        raise FormulaError("the number is too large")
    return Number(value)


def _string(text: str) -> Text:
    try:
        value = ast.literal_eval(text) if text[0].isascii() else text[1:-1]
        return Text(value.encode().decode())  # Half of a surrogate pair fails here and not in the engine.
    except (SyntaxError, ValueError):
        raise FormulaError("the string is not valid text") from None
