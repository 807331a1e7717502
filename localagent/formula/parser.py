"""From the text of a formula to a checked tree. The text is never executed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.limits import MAX_LENGTH
from localagent.formula.native import Native
from localagent.formula.notations.brain import Brain
from localagent.formula.notations.foreign import Foreign, blanked
from localagent.formula.notations.gtja import Gtja
from localagent.formula.notations.qlib import Qlib
from localagent.formula.notations.tdx.notation import Tdx
from localagent.formula.notations.worldquant import WorldQuant
from localagent.formula.program import LONGEST_STEP, Program
from localagent.formula.reader import Reader
from localagent.formula.tree import Node, Number, size_of

DIALECTS: dict[str, type[Native]] = {
    "native": Native,
    "qlib": Qlib,
    "wq": WorldQuant,
    "brain": Brain,
    "tdx": Tdx,
    "gtja": Gtja,
}
CAPTION = r"(?i)^\s*alpha\s*#\s*\d+\s*[:：]"
"""What the papers print before each formula."""


@dataclass(frozen=True)
class Parsed:
    """A formula, and how it was read."""

    program: Program
    dialect: str = "native"
    line: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def shown(self) -> Node | Program:
        """For people: a long formula in its author's own steps, if it has any."""
        is_long = size_of(self.program.result) > LONGEST_STEP
        return self.program if is_long and self.program.needed() else self.program.result


def notation_of(dialect: str, line: str | None = None) -> str:
    notation = DIALECTS[dialect]
    title = f"{notation.title} (--dialect {dialect})" if issubclass(notation, Foreign) else "our own notation"
    return f"{title}, line {line}" if line else title


def parse(text: str, scope: Scope, dialect: str = "native") -> Node:
    """The formula in our own operators, with its steps and defined names expanded."""
    return parse_program(text, scope, dialect).result


def parse_program(text: str, scope: Scope, dialect: str = "native") -> Program:
    return Attempt(text, scope, dialect).parsed().program


class Attempt:
    """Reading one text in one notation. `parameters` are numbers by name, and `line` names the step to take."""

    def __init__(
        self,
        text: str,
        scope: Scope,
        dialect: str,
        parameters: Mapping[str, float] | None = None,
        line: str | None = None,
    ) -> None:
        if dialect not in DIALECTS:
            raise FormulaError(f"there is no dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
        if len(text) > MAX_LENGTH:
            raise FormulaError(f"the formula is longer than {MAX_LENGTH:,} characters")
        if not text.strip():
            raise FormulaError("the formula is empty")
        numbers = {name: Number(float(value)) for name, value in (parameters or {}).items()}
        if bad := [name for name, number in numbers.items() if not math.isfinite(number.value)]:
            raise FormulaError(f"the parameter {bad[0]} must be a finite number")
        self.dialect, self._scope, self._line, self.parameters = dialect, scope, line, numbers
        notation, scope = DIALECTS[dialect], scope.defining(numbers) if numbers else scope
        self.foreign = notation(scope, numbers, line) if issubclass(notation, Foreign) else None
        self.reader = self.foreign.reader(blanked(text, CAPTION)) if self.foreign else Reader(text, notation(scope))

    def parsed(self) -> Parsed:
        program, line = self.reader.program(), self._line
        if self.foreign and self.foreign.has_lines:
            line = self.foreign.line
        elif fixed := [name for name in self.parameters if name in program.defined]:
            raise FormulaError(f"{fixed[0]} is a step of the formula, so --param cannot set it; remove that step")
        elif line is not None:
            if line not in program.defined:
                steps = ", ".join(program.defined) or "none"
                raise FormulaError(f"the formula has no step {line[:60]!r} for --line; it has {steps}")
            program = Program(program.steps, program.defined[line])
        check(program.result, self._scope)
        words = {token.text.upper() for token in self.reader.tokens} if self.parameters else set()
        unused = [f"the formula has no parameter {name}" for name in self.parameters if name.upper() not in words]
        notes = dict.fromkeys(self.foreign.notes if self.foreign else ())
        return Parsed(program, self.dialect, line, (*notes, *unused))
