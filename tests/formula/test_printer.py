import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.registry import Kind
from localagent.formula.tree import Call, Name, Number, Text

SCOPE = Scope(("close", "市盈率", "benchmark_close"), ("sector",))
LEAVES = (
    st.sampled_from([Name("close"), Name("市盈率"), Name("returns")])
    | st.floats(allow_nan=False, allow_infinity=False).map(Number)
    | st.text(max_size=4).map(lambda text: Call("==", (Name("sector"), Text(text))))
)
ANY_OPERATOR = st.sampled_from([name for name in OPERATORS if OPERATORS[name].infix]) | st.sampled_from(list(OPERATORS))
BY_KIND = {
    Kind.WINDOW: st.integers(4, 300).map(float).map(Number),
    Kind.COUNT: st.integers(2, 4).map(float).map(Number),
    Kind.FRACTION: st.floats(0, 1).map(Number),
    Kind.POSITIVE: st.floats(0.1, 9).map(Number),
    Kind.GROUP: st.just(Name("sector")),
}
PYTHON_SYMBOLS = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.USub: "neg"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.And: "and", ast.Or: "or", ast.Not: "not"},
}


@st.composite
def trees(draw):
    def grow(depth):
        if depth == 0:
            return draw(LEAVES)
        name = draw(ANY_OPERATOR)
        kinds = [parameter.kind for parameter in OPERATORS[name].parameters]
        arguments = tuple(draw(BY_KIND[kind]) if kind in BY_KIND else grow(depth - 1) for kind in kinds)
        return arguments[0] if name == "neg" and isinstance(arguments[0], Number) else Call(name, arguments)

    return grow(draw(st.integers(1, 3)))


def as_python_reads(node):
    match node:
        case ast.Constant(value):
            return Text(value) if isinstance(value, str) else Number(float(value))
        case ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return Number(-float(value))
        case ast.Name(name):
            return Name(name)
        case ast.Call(ast.Name(name), arguments):
            return Call(name, tuple(map(as_python_reads, arguments)))
        case ast.UnaryOp(symbol, operand):
            operands = [operand]
        case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]):
            operands = [left, right]
        case ast.BoolOp(symbol, [*others, last]):
            operands = [ast.BoolOp(symbol, others) if len(others) > 1 else others[0], last]
    return Call(PYTHON_SYMBOLS[type(symbol)], tuple(map(as_python_reads, operands)))


@settings(max_examples=200)
@given(trees())
def test_printed_text_is_the_same_tree_to_us_and_to_python(tree):
    text = to_text(tree)
    assert parse(text, SCOPE) == tree
    assert as_python_reads(ast.parse(text, mode="eval").body) == tree


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("((1 - close) - 2)", "1 - close - 2"),
        ("1-(close-2)", "1 - (close - 2)"),
        ("(-2)**close", "(-2) ** close"),
        ("-(2**close)", "-2 ** close"),
        ("2**(3**close)", "2 ** 3 ** close"),
        ("(2**3)**close", "(2 ** 3) ** close"),
        ("--close", "-(-close)"),
        ("not (close > 1) or (1 and close)", "not close > 1 or 1 and close"),
        ("0.000000000001 + 1e22", "1e-12 + 1e+22"),
    ],
)
def test_keeps_only_the_parentheses_that_matter(typed, canonical):
    assert to_text(parse(typed, SCOPE)) == canonical
