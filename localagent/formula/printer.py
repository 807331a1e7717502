"""The one way each formula is written. Parsing the text gives the same tree."""

from enum import IntEnum

from localagent.formula.registry import Operator
from localagent.formula.tree import Call, Name, Node, Number, Text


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


def to_text(node: Node) -> str:
    match node:
        case Number(value):
            return repr(float(value) + 0.0).removesuffix(".0")  # Adding zero turns -0.0 into 0.0.
        case Text(value):
            return repr(value)
        case Name(name):
            return name
        case Call("neg", (operand,)):
            return f"-{_operand(operand, Binding.POWER)}"
        case Call("not", (operand,)):
            return f"not {_operand(operand, Binding.NOT)}"
        case Call(symbol, (left, right)) if symbol in BINDINGS:
            left_needs, right_needs = operand_bindings(symbol)
            return f"{_operand(left, left_needs)} {symbol} {_operand(right, right_needs)}"
    return f"{node.operator}({', '.join(map(to_text, node.arguments))})"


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


def _operand(node: Node, needs: int) -> str:
    return to_text(node) if binding_of(node) >= needs else f"({to_text(node)})"
