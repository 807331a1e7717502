"""From the text of a formula to a checked tree. The text is never executed."""

from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.limits import MAX_LENGTH
from localagent.formula.native import Native
from localagent.formula.notations.qlib import Qlib
from localagent.formula.notations.worldquant import WorldQuant
from localagent.formula.program import Program
from localagent.formula.reader import Reader
from localagent.formula.tree import Node

DIALECTS: dict[str, type[Native]] = {"native": Native, "qlib": Qlib, "wq": WorldQuant}


def parse(text: str, scope: Scope, dialect: str = "native") -> Node:
    """The formula in our own operators, with its steps and defined names expanded."""
    return parse_program(text, scope, dialect).result


def parse_program(text: str, scope: Scope, dialect: str = "native") -> Program:
    if dialect not in DIALECTS:
        raise FormulaError(f"there is no dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
    return read_program(text, DIALECTS[dialect](scope))


def parse_as(text: str, notation: Native) -> Node:
    return read_program(text, notation).result


def read_program(text: str, notation: Native) -> Program:
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"the formula is longer than {MAX_LENGTH:,} characters")
    if not text.strip():
        raise FormulaError("the formula is empty")
    program = Reader(text, notation).program()
    check(program.result, notation.scope)
    return program
