"""Reading TongDaXin's statements, and choosing the line that is the factor."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple, NoReturn

from localagent.formula.checker import FormulaError, Invocation
from localagent.formula.limits import MAX_DEPTH
from localagent.formula.notations.constants import MISSING, shortcut
from localagent.formula.notations.foreign import Foreign
from localagent.formula.notations.tdx.tokens import tokens_of
from localagent.formula.notations.tdx.words import ATTRIBUTE, DECORATIONS, FUTURE, SIGNALS
from localagent.formula.printer import COMPARISONS, Binding
from localagent.formula.program import Program, Step
from localagent.formula.reader import Reader
from localagent.formula.tokens import Token
from localagent.formula.tree import Call, Name, Node, Number, Text
from localagent.formula.units import SHARES, units_of

MOST_LISTED = 12


class ReadsTheFuture(FormulaError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name} reads the future: it {reason}. Nobody could have had this result on its day")
        self.name = name


class Role(IntEnum):
    """The factor is the last line of the highest role."""

    DECORATION = 0
    CONSTANT = 1
    HIDDEN = 2
    SIGNAL = 3
    PARTLY_DRAWN = 4
    OUTPUT = 5


class Line(NamedTuple):
    name: str
    node: Node
    role: Role


class Failure(NamedTuple):
    error: FormulaError
    token: Token
    reached: int
    recognised: bool


class Statements(Reader):
    """What cannot be computed becomes a placeholder, and is refused only if the factor depends on it."""

    dialect: Foreign

    def __init__(self, text: str, dialect: Foreign) -> None:
        super().__init__(text, dialect, tokens_of(text))
        self.failures: dict[Node, Failure] = {}
        self.parameters = {name.upper(): node for name, node in dialect.parameters.items()}

    def program(self) -> Program:
        lines = list(self.lines())
        chosen = self.chosen(lines)
        if failure := self.failures.get(chosen.node):
            self.place, self.dialect.recognised = failure.reached, failure.recognised
            others = [line for line in lines if line.role >= Role.SIGNAL and line.node not in self.failures]
            advice = f" (--line picks another line: {_listed(others)})" if others else ""
            self.fail(failure.error.cause + advice, failure.token)
        self.note_the_rest(lines, chosen)
        named = (line for line in lines if not line.name.isdigit() and line.node not in self.failures)
        return Program(tuple(Step(re.sub(r"\W|^(?=\d)", "_", line.name), line.node) for line in named), chosen.node)

    def lines(self) -> Iterator[Line]:
        number = 0
        while self.ahead.kind != "end":
            if self.accept(";"):
                continue
            if self.ahead.text in ("INPUT", "参数") and self.tokens[self.place + 1].text == ":":
                self.declared_parameters()
            else:
                number += 1
                yield from self.block(str(number))
            self.expect_an_end()

    def expect_an_end(self) -> None:
        closed = self.ahead.text in (";", "") or "END" in (self.ahead.text, self.tokens[self.place - 1].text)
        if not (closed or (self.ahead.opens_line and self.ahead.kind == "name")):
            self.unexpected("an operator or ';'")

    def block(self, name: str) -> list[Line]:
        """One statement, `IF ... THEN ... ELSE ...`, or a branch's `BEGIN ... END`. Unnamed lines take `name`."""
        self.nesting += 1
        if self.nesting > MAX_DEPTH:
            self.fail(f"the formula is nested more than {MAX_DEPTH} deep", self.ahead)
        lines: list[Line] = []
        if self.opens_a_choice():
            lines = self.choice(name)
        elif self.ahead.text == "BEGIN" and self.nesting > 1:
            self.take()
            while not self.accept("END"):
                if self.ahead.kind == "end":
                    self.unexpected("END")
                if not self.accept(";"):
                    lines += self.block(name)
                    self.expect_an_end()
        else:
            lines = [self.statement(name)]
        self.nesting -= 1
        return lines

    def opens_a_choice(self) -> bool:
        """Whether IF comes next with its THEN, and so is not the function."""
        if self.ahead.text != "IF":
            return False
        depth = 0
        for token in islice(self.tokens, self.place + 1, None):
            depth += (token.text == "(") - (token.text == ")")
            if depth < 0 or token.text == ";" or (not depth and token.text in ("THEN", "IF", ":", ":=")):
                return token.text == "THEN"
        return False

    def choice(self, name: str) -> list[Line]:
        """A line that only one branch sets is otherwise what it was before, or missing."""
        opening, condition = self.condition()
        before = self.dialect.scope
        chosen = {line.name: line for line in self.block(name)}
        self.dialect.scope = before
        other = {line.name: line for line in self.block(name)} if self.accept_else() else {}
        self.dialect.scope, lines = before, []
        for each in chosen | other:
            unset = Line(each, before.defined.get(each, MISSING), Role.DECORATION)
            first, second = chosen.get(each, unset), other.get(each, unset)
            node = self.either(opening, condition, first.node, second.node)
            lines.append(Line(each, node, max(first.role, second.role)))
            if not each.isdigit():
                self.dialect.define(each, node)
        return lines

    def condition(self) -> tuple[Token, Node]:
        opening, node = self.take(), self.expression()
        self.expect("THEN")
        return opening, node

    def accept_else(self) -> bool:
        if self.ahead.text == ";" and self.tokens[self.place + 1].text == "ELSE":
            self.take()
        return self.accept("ELSE")

    def either(self, opening: Token, *operands: Node) -> Node:
        return self.build(opening, self.dialect.invoke, Invocation("IF", operands))

    def statement(self, name: str) -> Line:
        role = Role.OUTPUT
        if self.ahead.kind == "name" and self.tokens[self.place + 1].text in (":", ":="):
            name, role = self.take().text, Role.OUTPUT if self.take().text == ":" else Role.HIDDEN
        opening, node = self.ahead.text, self.expression()
        self.skip_attributes()
        in_a_block = self.nesting > 1  # There, a number is no parameter and no guide line.
        if isinstance(node, Number) and not in_a_block:
            node = self.parameters.get(name, node)
        if not name.isdigit():
            self.dialect.define(name, node)
        if opening in DECORATIONS:
            role = Role.DECORATION
        elif (isinstance(node, Number | Text) or node is MISSING) and not in_a_block:
            role = Role.CONSTANT
        elif opening in SIGNALS:
            role = Role.DECORATION if self.is_caption(node) else Role.SIGNAL
        elif name.isdigit() and isinstance(node, Call) and MISSING in node.arguments:
            role = Role.PARTLY_DRAWN
        return Line(name, node, role)

    def is_caption(self, condition: Node) -> bool:
        """Whether it only says to draw on the last bar, as labels do."""
        return condition in self.failures and self.failures[condition].token.text == "ISLASTBAR"

    def declared_parameters(self) -> None:
        """`INPUT: N(9, 1, 60), M(3, 1, 30)`, where the first number is the default."""
        self.take()
        while self.accept(":") or self.accept(","):
            name = self.take()
            self.expect("(")
            numbers, _ = self.arguments()
            if not numbers:
                self.fail("a parameter needs its default, as in N(9, 1, 60)", name)
            self.dialect.define(name.text, self.parameters.get(name.text, numbers[0]))

    def skip_attributes(self) -> None:
        while True:
            after_comma = self.accept(",")
            if re.fullmatch(ATTRIBUTE, self.ahead.text) and (after_comma or not self.ahead.opens_line):
                self.take()
                if self.accept("("):
                    self.arguments()
                elif self.ahead.kind == "number" and not self.ahead.opens_line:
                    self.take()
            elif not after_comma:
                return

    def operand(self, weakest: int) -> Node:
        token = self.ahead
        if token.kind == "unclosed":
            self.fail("the comment is never closed", token)
        if token.kind == "string":
            return Text(self.take().text[1:-1])
        if self.opens_a_choice():
            opening, condition = self.condition()
            chosen = self.expression()
            return self.either(opening, condition, chosen, self.expression() if self.accept("ELSE") else MISSING)
        if token.text == "NOT" and self.tokens[self.place + 1].text != "(":
            return self.build(self.take(), self.dialect.apply, "not", self.expression(Binding.NOT))
        if self.accept("("):
            inside, _ = self.arguments()
            return inside[0] if len(inside) == 1 else self.build(token, _no_function, *inside, None)
        return super().operand(weakest)

    def build(self, place: Token, make: Callable[..., Node], *arguments: Any) -> Node:
        operands: tuple[Any, ...] = arguments
        if isinstance(typed := arguments[0], Invocation):
            operands = typed.arguments
            if typed.name in SIGNALS | DECORATIONS:
                return typed.arguments[0] if operands and typed.name in SIGNALS else MISSING
            if typed.name in ("IF", "IFF") and (branch := shortcut("where", *operands)):
                return branch
        failed: list[Node] = [each for each in operands if each in self.failures]
        if failed and place.text not in FUTURE:
            if operands[0] == "and" and Number(0.0) in operands:  # A parameter has switched it off.
                return Number(0.0)
            return max(failed, key=self.reads_the_future)
        try:
            self.dialect.recognised = False
            return make(*arguments)
        except FormulaError as error:
            placeholder = Name(f"failure {len(self.failures)}")
            self.failures[placeholder] = Failure(error, place, self.place, self.dialect.recognised)
            return placeholder

    def reads_the_future(self, node: Node) -> bool:
        return node in self.failures and isinstance(self.failures[node].error, ReadsTheFuture)

    def chosen(self, lines: list[Line]) -> Line:
        usable, wanted = [line for line in lines if line.role > Role.DECORATION], self.dialect.line
        if not usable:
            raise FormulaError("the formula has no line with a value: it only draws, or is all comment")
        if wanted is None:
            return max(reversed(usable), key=lambda line: line.role)
        if found := [line for line in usable if line.name == wanted.upper()]:
            return found[-1]
        self.dialect.recognised = True
        shown = sorted(usable, key=lambda line: -line.role)
        raise FormulaError(f"the formula has no line {wanted[:60]!r}; it has {_listed(shown)}")

    def note_the_rest(self, lines: list[Line], chosen: Line) -> None:
        others = [line for line in lines if line.role >= Role.SIGNAL and line is not chosen]
        if others and self.dialect.line is None:
            self.dialect.notes.append(f"the factor is the line {chosen.name}; --line picks another: {_listed(others)}")
        if tainted := [line for line in others if self.reads_the_future(line.node)]:
            names = dict.fromkeys(self.failures[line.node].token.text for line in tainted)
            self.dialect.notes.append(f"other lines read the future, through {', '.join(names)}: {_listed(tainted)}")
        if not self.dialect.scope.trade_units and _may_depend_on_lots(chosen.node):
            self.dialect.notes.append("VOL is in lots: it is volume / 100, which is right if the data counts shares")
        self.dialect.line = None if chosen.name.isdigit() and not others else chosen.name

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.ahead
        found = "the end of the formula" if token.kind == "end" else repr(token.text[:20])
        self.fail(f"expected {wanted}, found {found}", token)


def _may_depend_on_lots(node: Node) -> bool:
    units = units_of(node)
    against_a_number = (
        part
        for part in units
        if isinstance(part, Call) and part.operator in COMPARISONS
        if any(isinstance(each, Number) and each.value for each in part.arguments)
        if any(units[each] == SHARES for each in part.arguments)
    )
    with_other_data = Name("amount") in units or Name("float_shares") in units
    return Name("volume") in units and (units[node] == SHARES or with_other_data or any(against_a_number))


def _no_function(*_: object) -> NoReturn:
    raise FormulaError("a function's name is missing before this bracket")


def _listed(lines: list[Line]) -> str:
    names = list(dict.fromkeys(line.name for line in lines))
    return ", ".join(names[:MOST_LISTED]) + ", ..." * (len(names) > MOST_LISTED)
