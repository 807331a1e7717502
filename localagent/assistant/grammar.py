"""Lark rules for the formulas a model may write, generated from the operators and the panel's columns.

Formulas are spaced as the printer spaces them. Each rule is repeated for every depth, which bounds the recursion.
"""

import keyword
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Annotated

from localagent.agent.tools import any_of
from localagent.catalogue.entries import Entry
from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import BINDINGS, Binding, operand_bindings
from localagent.formula.registry import Kind, Operator

DEPTH = 10

Formula = Annotated[str, "formula"]
NewName = Annotated[str, "NEW_NAME"]
DefinedName = Annotated[str, "DEFINED_NAME"]

_LEVELS = (*sorted(set(BINDINGS.values())), Binding.ATOM)
_TERMINALS = r"""
NUMBER: /(0|[1-9][0-9]{0,15})(\.[0-9]{1,17})?(e[-+]?[0-9]{1,2})?/
FRACTION: /0(\.[0-9]{1,6})?|1(\.0)?/
POSITIVE: /[1-9][0-9]{0,3}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9]/
COUNTER: "bars_since(" | "streak("
STRING: /'[\p{L}\p{N} !#-&(-\/:-@\[\]-`{-~（）、]{0,40}'/
""".strip()


def formula_rules(scope: Scope, steps: Sequence[str] = (), entries: Sequence[Entry] = ()) -> str:
    """`steps` are the names that a tool may take, and `entries` the indicators that a formula may call."""
    reserved = (*scope.numeric, *scope.text, "returns", *OPERATORS, *keyword.kwlist)
    lines = [
        f"NEW_NAME: /[a-z][a-z0-9_]{{0,23}}/ & ~({any_of(reserved)})",
        f"COLUMN: {any_of((*scope.numeric, 'returns', *scope.defined))}",
    ]
    lines += [f"DEFINED_NAME: {any_of(steps)}", "STEP: DEFINED_NAME"] if steps else ['STEP: "age()"']
    lines.append(f"NAME: COLUMN{''.join(f' | {call}' for call in _entry_calls(entries))}")
    if scope.text:
        lines.append(f"GROUP: {any_of(scope.text)}")
    return "\n".join([*lines, _operator_rules(bool(scope.text), "benchmark_close" in scope)])


def _entry_calls(entries: Sequence[Entry]) -> Iterator[str]:
    """Any of an entry's numbers may be left off from the end."""
    for count in sorted({len(entry.defaults) for entry in entries}):
        names = any_of(f"{entry.key}(" for entry in entries if len(entry.defaults) == count)
        numbers = f' (POSITIVE (", " POSITIVE){{0,{count - 1}}})?' if count > 1 else " POSITIVE?" * count
        yield f'({names}){numbers} ")"'


@cache
def _operator_rules(has_groups: bool, has_benchmark: bool) -> str:
    by_arguments: dict[str, list[str]] = defaultdict(list)
    for operator in OPERATORS.values():
        groups = any(parameter.kind is Kind.GROUP for parameter in operator.parameters)
        if (
            not operator.infix
            and (has_groups or not groups)
            and (has_benchmark or "benchmark_close" not in operator.columns)
        ):
            by_arguments[_arguments(operator)].append(f"{operator.name}(")
    lines = [f"formula: {_rule(Binding.OR, DEPTH)}", _TERMINALS]
    for least in sorted({operator.min_window for operator in OPERATORS.values()}):
        lines.append(f"WINDOW_{least}: /[{least}-9]|[1-9][0-9]{{1,2}}|[1-4][0-9]{{3}}/")
    lines += [f"CALL_{index}: {any_of(names)}" for index, names in enumerate(by_arguments.values())]
    lines += ["atom_0: NAME | NUMBER", 'sign_0: atom_0 | "-" NUMBER']
    for depth in range(1, DEPTH + 1):
        lines += _rules_at(depth, list(by_arguments), has_groups)
    return "\n".join(lines)


def _rules_at(depth: int, argument_lists: list[str], has_groups: bool) -> Iterator[str]:
    """`sum_3` is whatever binds at least as tightly as a sum, to depth 3; `is_sum_3` has + or - on top."""
    inner = _rule(Binding.OR, depth - 1)
    for level, tighter in pairwise(_LEVELS):
        name = _rule(level, depth)
        yield f"{name}: is_{name} | {_rule(tighter, depth)}"
        yield f"is_{name}: {' | '.join(_infix(level, depth - 1, has_groups))}"
    yield f"regressor_{depth}: {inner}{' | GROUP' if has_groups else ''}"
    # A window that varies is a step or a count of bars, so that no bad number can pass for one.
    yield f'varying_{depth}: (STEP | COUNTER {inner} ")") (" + " WINDOW_1)?'
    blanks = {"series": inner, "regressor": f"regressor_{depth}", "varying": f"varying_{depth}"}
    calls = [f'CALL_{index} {arguments.format(**blanks)} ")"' for index, arguments in enumerate(argument_lists)]
    bracketed = " | ".join(f"is_{_rule(level, depth)}" for level in _LEVELS[:-1])
    yield f'atom_{depth}: NAME | NUMBER | "(" ({bracketed}) ")"\n    | ' + "\n    | ".join(calls)


def _infix(level: Binding, below: int, has_groups: bool) -> Iterator[str]:
    symbols = [symbol for symbol, binding in BINDINGS.items() if binding is level]
    if level is Binding.NOT:
        yield f'"not " {_rule(Binding.NOT, below)}'
    elif level is Binding.SIGN:
        yield f'"-" {_rule(Binding.POWER, below)}'
    else:
        left, right = (_rule(binding, below) for binding in operand_bindings(symbols[0]))
        yield f"{left} ({any_of(f' {symbol} ' for symbol in symbols)}) {right}"
    if level is Binding.POWER and not below:
        yield '"(" "-" NUMBER ")" " ** " sign_0'
    if level is Binding.COMPARISON and has_groups:
        yield 'GROUP (" == " | " != ") STRING | STRING (" == " | " != ") GROUP'


def _rule(at_least: int, depth: int) -> str:
    levels = _LEVELS if depth else (Binding.SIGN, Binding.ATOM)
    return f"{next(level for level in levels if level >= at_least).name.lower()}_{depth}"


def _arguments(operator: Operator) -> str:
    spellings = {
        Kind.SERIES: "{series}",
        Kind.WINDOW: f"WINDOW_{operator.min_window}",
        Kind.COUNT: "WINDOW_1"
        if any(p.kind is Kind.WINDOW for p in operator.parameters)
        else f"WINDOW_{operator.min_window}",
        Kind.SEVERAL: '{series} (", " {series})? (", " {series})?',  # Bounded, so that a turn can be wound up.
        Kind.REGRESSORS: '{regressor} (", " {regressor})*',
    }
    fixed = [spellings.get(parameter.kind, parameter.kind.name) for parameter in operator.parameters]
    varying = (
        f"({rule} | {{varying}})" if p.may_vary else rule for p, rule in zip(operator.parameters, fixed, strict=True)
    )
    return ' ", " '.join(varying)
