"""The module's text: `factor(bars)`, then the definitions that it uses."""

import ast
import keyword
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from localagent.formula.export.writer import Exported
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import Binding, binding_of, operand_bindings, to_lines
from localagent.formula.program import Program
from localagent.formula.registry import Axis, Kind
from localagent.formula.shorthands import expanded
from localagent.formula.tree import Call, Name, Node, Number, Text, parts

PIECES = ("frame", "elementwise", "windows", "history", "sections")
"""Modules of this package. They are read as text, so pandas need not be installed here."""
RENAMED = {
    "/": "divide",
    "**": "power",
    "<": "less",
    "<=": "at_most",
    ">": "greater",
    ">=": "at_least",
    "==": "equal",
    "!=": "unequal",
    "and": "both",
    "or": "either",
    "not": "is_zero",
    "round": "nearest_whole",
    "max": "np.maximum",
    "min": "np.minimum",
    "atan": "np.arctan",
    **{name: f"np.{name}" for name in ("abs", "sign", "sqrt", "tanh", "sin", "cos")},
}
IMPORTS = {
    "math": "import math",
    "Callable": "from collections.abc import Callable",
    "NormalDist": "from statistics import NormalDist",
}
MODULE = '''\
"""A stock factor, written out by localagent. It needs only pandas and numpy."""

{formula}

from __future__ import annotations

{imports}from typing import Any

import numpy as np
import pandas as pd

Series = Any  # A pandas Series of floats, indexed by symbol and date; in arithmetic, also a plain number.


@np.errstate(all="ignore")
def factor(bars: pd.DataFrame) -> pd.Series:
    """The factor on the index of `bars`, which has a row for each date and symbol, and adjusted prices."""
    data = prepare(bars)
{body}


{definitions}
'''
LIMITS = (
    "the module reads price limits from the columns up_limit and down_limit, or else from the move, "
    "six-digit codes and is_st"
)


def python_module(node: Node, text_columns: tuple[str, ...]) -> Exported:
    primitive = expanded(node)
    names: dict[Node, str] = {}
    body = []
    for part in parts(primitive):
        if isinstance(part, Name):
            names[part] = part.name if _is_free(part.name) else f"column_{len(names) + 1}"
            body.append(f"{names[part]} = {'labels' if part.name in text_columns else 'column'}(data, {part.name!r})")
    for number, part in enumerate(Program.of(primitive).needed(), 1):
        body.append(f"step_{number} = {_write(part, names)}")
        names[part] = f"step_{number}"
    body.append(f"return restore({_series(primitive, names)}, data, bars)")
    used = _closure({"prepare", *_names_in(ast.parse("\n".join(body)))})
    text = MODULE.format(
        formula="\n".join(f"# {repr(line)[1:-1] if not line.isprintable() else line}" for line in to_lines(node)),
        imports="".join(f"{line}\n" for name, line in IMPORTS.items() if name in used),
        body="\n".join(f"    {line}" for line in body),
        definitions="\n\n\n".join(source for name, (source, _) in definitions().items() if name in used),
    )
    return Exported(text, (LIMITS,) if "at_limit" in used else ())


@cache
def definitions() -> dict[str, tuple[str, set[str]]]:
    """Each function's source, and the names that it uses."""
    found = {}
    for piece in PIECES:
        lines = files(__package__).joinpath(f"{piece}.py").read_text(encoding="utf-8").splitlines()
        for each in ast.parse("\n".join(lines)).body:
            if isinstance(each, ast.FunctionDef):
                found[each.name] = "\n".join(lines[each.lineno - 1 : each.end_lineno]), _names_in(each)
    return found


def _names_in(code: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(code) if isinstance(each, ast.Name)}


def _closure(names: set[str]) -> set[str]:
    more = names.union(*(definitions()[name][1] for name in names if name in definitions()))
    return names if more == names else _closure(more)


def _is_free(name: str) -> bool:
    taken = name in (*definitions(), "data", "bars", "np", "pd") or name.startswith(("step_", "column_"))
    return name.isascii() and name.isidentifier() and not (taken or keyword.iskeyword(name))


def _series(node: Node, names: Mapping[Node, str]) -> str:
    text = _write(node, names)
    return f"constant(data, {text})" if isinstance(node, Number) else text


def _write(node: Node, names: Mapping[Node, str]) -> str:
    def operand(part: Node, needs: int, as_series: bool = False) -> str:
        text = _series(part, names) if as_series else _write(part, names)
        is_atom = part in names or (isinstance(part, Call) and part.operator in RENAMED)
        return text if is_atom or binding_of(part) >= needs else f"({text})"

    match node:
        case _ if node in names:
            return names[node]
        case Number(value):
            return repr(value + 0.0).removesuffix(".0")
        case Text(value):
            return repr(value)
        case Call("neg", (inner,)):
            return f"-{operand(inner, Binding.POWER, True)}"
        case Call("+" | "-" | "*" as symbol, (left, right)):
            left_needs, right_needs = operand_bindings(symbol)
            return f"{operand(left, left_needs, isinstance(right, Number))} {symbol} {operand(right, right_needs)}"
    assert isinstance(node, Call)
    operator, arguments = OPERATORS[node.operator], list[str]()
    # An element-wise operator needs a series in one place, to know the bars; the others, wherever they take one.
    in_one_place = operator.axis is Axis.ELEMENT
    needs_first = node.operator in ("where", "fill_null") or all(isinstance(each, Number) for each in node.arguments)
    given = list(zip(operator.parameters_for(len(node.arguments)), node.arguments, strict=True))
    for place, parameter in enumerate(operator.parameters):
        plain = parameter.kind.is_number or (in_one_place and not (place == 0 and needs_first))
        texts = [(_write if plain else _series)(each, names) for filled, each in given if filled is parameter]
        arguments.append(f"[{', '.join(texts)}]" if parameter.kind in (Kind.SEVERAL, Kind.REGRESSORS) else texts[0])
    return f"{RENAMED.get(node.operator, node.operator)}({', '.join(arguments) or 'data'})"
