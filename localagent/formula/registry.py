"""What an operator is. One definition drives the parser, checker, grammar, prompt, docs and execution."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Axis(Enum):
    ELEMENT = "element-wise"
    TIME = "over time, per stock"
    CROSS = "across stocks, per date"


class Kind(Enum):
    """What may stand in a parameter's place."""

    SERIES = "any numeric formula, a constant included"
    WINDOW = "a positive whole number of bars"
    FRACTION = "a number from 0 to 1"
    POSITIVE = "a number above 0"
    GROUP = "a text column"
    REGRESSORS = "one or more numeric formulas or text columns"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind


@dataclass(frozen=True)
class Operator:
    name: str
    axis: Axis
    parameters: tuple[Parameter, ...]
    summary: str
    compute: Callable[..., Any]
    min_window: int = 1
    infix: bool = False
    """Written with a symbol or keyword (`+`, `<`, `and`, `not`, unary minus) and not as a call."""
    kernel: bool = False
    """`compute` works on numpy arrays and not on polars expressions."""

    @property
    def signature(self) -> str:
        names = (f"{p.name}, ..." if p.kind is Kind.REGRESSORS else p.name for p in self.parameters)
        return f"{self.name}({', '.join(names)})"
