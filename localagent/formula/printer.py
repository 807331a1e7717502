"""The one way each formula is written. Parsing the text gives the same tree."""

from collections.abc import Mapping
from enum import IntEnum

from localagent.formula.limits import MAX_LENGTH
from localagent.formula.program import Program
from localagent.formula.registry import Operator
from localagent.formula.tree import Call, Name, Node, Number, Text, size_of

LONGEST_WRITTEN_OUT = 2000
"""Characters. Past this a formula is written in steps, if that is shorter."""


class Binding(IntEnum):
    """How tightly a symbol holds its operands, in Python's order."""

    LOOSEST = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    BIT_OR = 5
    BIT_AND = 6
    SUM = 7
    PRODUCT = 8
    SIGN = 9
    POWER = 10
    ATOM = 11


COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
BINDINGS = {
    "or": Binding.OR,
    "and": Binding.AND,
    "not": Binding.NOT,
    **dict.fromkeys(COMPARISONS, Binding.COMPARISON),
    **dict.fromkeys("+-", Binding.SUM),
    **dict.fromkeys("*/", Binding.PRODUCT),
    "neg": Binding.SIGN,
    "**": Binding.POWER,
}


def to_text(formula: Node | Program) -> str:
    """On one line, standing alone. A program keeps its steps' names."""
    if isinstance(formula, Program) or size_of(formula) > MAX_LENGTH:
        return "; ".join(to_lines(formula))
    whole = _write(formula, {})
    return whole if len(whole) <= LONGEST_WRITTEN_OUT else min(whole, "; ".join(to_lines(formula)), key=len)


def to_lines(formula: Node | Program) -> list[str]:
    """For people: a line for each step, then the result. A short formula is one line."""
    program = formula if isinstance(formula, Program) else Program.of(formula)
    names = program.needed()
    return [*(f"{name} = {_write(node, names)}" for node, name in names.items()), _write(program.result, names)]


def _write(node: Node, names: Mapping[Node, str]) -> str:
    def operand(part: Node, needs: int = Binding.LOOSEST) -> str:
        return names.get(part) or (_write(part, names) if binding_of(part) >= needs else f"({_write(part, names)})")

    match node:
        case Number(value):
            return repr(float(value) + 0.0).removesuffix(".0")  # Adding zero turns -0.0 into 0.0.
        case Text(value):
            return repr(value)
        case Name(name):
            return name
        case Call("neg", (inner,)):
            return f"-{operand(inner, Binding.POWER)}"
        case Call("not", (inner,)):
            return f"not {operand(inner, Binding.NOT)}"
        case Call(symbol, (left, right)) if symbol in BINDINGS:
            left_needs, right_needs = operand_bindings(symbol)
            return f"{operand(left, left_needs)} {symbol} {operand(right, right_needs)}"
    return f"{node.operator}({', '.join(map(operand, node.arguments))})"


def usage_of(operator: Operator) -> str:
    """How the operator is written: `x + y`, `ts_mean(x, d)`."""
    blanks = tuple(Name(parameter.name) for parameter in operator.parameters)
    return to_text(Call(operator.name, blanks)) if operator.infix else operator.signature


def operand_bindings(symbol: str) -> tuple[int, int]:
    """How tightly the left and the right operand must bind to stand without parentheses."""
    binding = BINDINGS[symbol]
    if binding is Binding.POWER:
        return Binding.ATOM, Binding.SIGN
    return binding + (binding is Binding.COMPARISON), binding + 1


def binding_of(node: Node) -> Binding:
    if isinstance(node, Call):
        return BINDINGS.get(node.operator, Binding.ATOM)
    return Binding.SIGN if isinstance(node, Number) and node.value < 0 else Binding.ATOM
