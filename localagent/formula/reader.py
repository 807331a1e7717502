"""Reading tokens into a tree by operator precedence, and saying where a formula goes wrong."""

import ast
import math
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any, NoReturn

from localagent.formula.checker import FormulaError, Invocation
from localagent.formula.limits import MAX_DEPTH
from localagent.formula.native import Native
from localagent.formula.printer import Binding
from localagent.formula.program import Program, Step
from localagent.formula.tokens import Token, tokens_of
from localagent.formula.tree import Node, Number, Text
from localagent.panel.aliases import STANDARD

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
    def __init__(self, text: str, dialect: Native, tokens: Iterable[Token] | None = None) -> None:
        self.text, self.dialect = text, dialect
        self.tokens = list(tokens or tokens_of(text))
        self.place = self.nesting = self.brackets = 0
        self.assigning: Token | None = None

    @property
    def ahead(self) -> Token:
        return self.tokens[self.place]

    def read(self) -> Node:
        return self.program().result

    def program(self) -> Program:
        steps: list[Step] = []
        while True:
            first, self.assigning = self.ahead, self.label()
            node = self.expression()
            if self.assigning:
                steps.append(Step(self.assigning.text, node))
                self.dialect.define(*steps[-1])
            if not (self.ahead.text in (";", "") or (self.assigning and self.ahead.opens_line)):
                self.unexpected("an operator")
            while self.accept(";"):
                pass
            if self.ahead.kind == "end":
                meant_as_test = len(steps) == 1 or first.text in (*STANDARD, *self.dialect.scope.text)
                if self.assigning and meant_as_test and first.text in self.dialect.scope:
                    self.fail(f"{first.text} is a column; compare with ==, or give the step another name", first)
                return Program(tuple(steps), node)
            if not self.assigning:
                self.fail("only the last step may go without a name; write name = ... before this one", first)

    def label(self) -> Token | None:
        """The name in `name = ...`, if that comes next."""
        if self.ahead.kind != "name" or self.tokens[self.place + 1].text != "=":
            return None
        name, _ = self.take(), self.take()
        return name

    def step_ends(self) -> bool:
        """Whether a new line opens the next step although it could also continue this one, as `-a` could."""
        token, name = self.ahead, self.assigning
        if not (name and token.opens_line and token.text in ("-", "+", "(")) or self.brackets:
            return False
        rest = takewhile(lambda each: not each.opens_line, self.tokens[self.place + 1 :])
        return self.indent(token) <= self.indent(name) or any(each.text == name.text for each in rest)

    def indent(self, token: Token) -> int:
        line = self.text[self.text.rfind("\n", 0, token.start) + 1 :]
        return len(line) - len(line.lstrip())

    def expression(self, weakest: int = Binding.LOOSEST) -> Node:
        """An operand and every following operator that binds at least as tightly as `weakest`."""
        self.nesting += 1
        if self.nesting > 2 * MAX_DEPTH + 2:  # Each operator may bring a pair of parentheses.
            self.fail(f"the formula is nested more than {MAX_DEPTH} deep", self.ahead)
        node, compared = self.operand(weakest), False
        while self.ahead.text in self.dialect.infix and not self.step_ends():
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
        called = not self.step_ends() and self.accept("(")
        arguments, keywords = self.arguments() if called else ((), {})
        line = None
        if self.ahead.text == "." and self.tokens[self.place + 1].kind == "name":
            _, line = self.take(), self.take().text
        if called or line:
            return self.build(token, self.dialect.invoke, Invocation(token.text, arguments, keywords, line))
        if self.ahead.text == "=" and "=" not in self.dialect.infix:
            self.unexpected("an operator")
        return self.build(token, self.dialect.name, token.text)

    def arguments(self) -> tuple[tuple[Node, ...], dict[str, Node]]:
        arguments, keywords = list[Node](), dict[str, Node]()
        while not self.accept(")"):
            first, keyword = self.ahead, None if "=" in self.dialect.infix else self.label()
            if keywords and (not keyword or keyword.text in keywords):
                self.fail("after an argument given by name, give the rest by name too, once each", first)
            if keyword:
                keywords[keyword.text] = self.expression()
            else:
                arguments.append(self.expression())
            if not self.accept(",") and self.ahead.text != ")":
                self.unexpected("',' or ')'")
        return tuple(arguments), keywords

    def take(self) -> Token:
        token = self.ahead
        self.place += token.kind != "end"
        self.brackets += (token.text == "(") - (token.text == ")")
        return token

    def accept(self, symbol: str) -> bool:
        return self.ahead.text == symbol and bool(self.take())

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.unexpected(repr(symbol))

    def build(self, place: Token, make: Callable[..., Node], *arguments: Any) -> Node:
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
