"""What an operator is. One definition drives the parser, checker, grammar, read-back, search, docs and execution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Axis(Enum):
    ELEMENT = "element-wise"
    TIME = "over time, per stock"
    CROSS = "across stocks, per date"


class Kind(Enum):
    """What may stand in a parameter's place."""

    SERIES = "any numeric formula, a constant included"
    WINDOW = "a positive whole number of bars"
    COUNT = "a positive whole number"
    FRACTION = "a number from 0 to 1"
    POSITIVE = "a number above 0"
    GROUP = "a text column"
    SEVERAL = "one or more numeric formulas"
    REGRESSORS = "one or more numeric formulas or text columns"

    @property
    def is_number(self) -> bool:
        return self in (Kind.WINDOW, Kind.COUNT, Kind.FRACTION, Kind.POSITIVE)

    @property
    def repeats(self) -> bool:
        return self in (Kind.SEVERAL, Kind.REGRESSORS)


class Rule(Enum):
    """The result's unit, from those of the operands x and y: the series other than conditions."""

    LEVEL = "x's; adding to x adds to it, as with a mean"
    SPREAD = "x's; adding to x changes nothing, as with a deviation"
    SIZE = "x's, as with a sum or an absolute value"
    SHAPE = "none; neither scaling an operand nor adding to it changes it"
    RATIO = "none; scaling an operand changes nothing"
    NUMBER = "none, and the operands should have none"
    COMPARISON = "none, and the operands must share one"
    CHOICE = "the one that the operands must share"
    SUM = "that of x + y"
    DIFFERENCE = "that of x - y"
    NEGATION = "that of -x"
    PRODUCT = "x's times y's"
    QUOTIENT = "x's over y's"
    LOGARITHM = "the logarithm of x's"
    ROOT = "the square root of x's"
    POWER = "x's to the power y"
    VARIANCE = "the square of x's spread"
    COVARIANCE = "x's spread times y's"
    SLOPE = "x's spread over y's"


class Measure(Enum):
    """The kind of statistic."""

    AVERAGE = "average"
    TOTAL = "total"
    CHANGE = "change"
    LAG = "lag"
    DISPERSION = "dispersion"
    EXTREME = "extreme"
    COMOVEMENT = "co-movement"
    ASYMMETRY = "asymmetry"
    TAILS = "tails"
    FIT = "fit"
    RUN = "run"
    STANDING = "standing"
    CONDITION = "condition"
    CALENDAR = "calendar"


class Trait(Enum):
    """Algebra that holds for the operator."""

    SYMMETRIC = auto()
    """Its first two arguments may be swapped."""
    IDEMPOTENT = auto()
    IDENTITY_OVER_ONE_BAR = auto()
    AFFINE = auto()
    """On each date it is a * x + b."""
    INCREASING = auto()
    """It keeps each date's order of stocks."""
    NEVER_NEGATIVE = auto()
    KEEPS_SIGN = auto()
    """It is never negative unless an argument is."""
    FILLS_MISSING = auto()
    """On one bar, it may have a value although an argument other than a condition has none."""
    CONSTANT_ON_EQUALS = auto()
    """It is constant if its first two arguments are the same."""


class Reach(Enum):
    """Which of a stock's earlier bars a value depends on."""

    TODAY = auto()
    WINDOW = auto()
    """The d - 1 before today."""
    LAG = auto()
    """The d before today, or one if it has no window."""
    HISTORY = auto()


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    condition: bool = False
    """Only whether it is zero matters."""
    may_vary: bool = False
    """A number that may also be a formula, read on each bar."""


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    axis: Axis
    parameters: tuple[Parameter, ...]
    summary: str
    compute: Callable[..., Any]
    units: Rule
    en: str
    zh: str
    """How it is said; braces hold parameters. After a `|` comes the wording for a last argument of 1."""
    reach: Reach
    measures: Measure | None = None
    traits: frozenset[Trait] = frozenset()
    aliases: tuple[str, ...] = ()
    """What other tools call it, in lower case."""
    runs_on: bool = False
    """Its wording would run on into the words around it, and so needs parentheses."""
    min_window: int = 1
    infix: bool = False
    """Written with a symbol or keyword (`+`, `<`, `and`, `not`, unary minus) and not as a call."""
    kernel: bool = False
    """`compute` works on numpy arrays and not on polars expressions."""
    context: tuple[str, ...] = ()
    """What `compute` takes by name: `bars`, or the `panel`."""
    formula: str = ""
    """For a shorthand, its definition in the other operators."""
    columns: tuple[str, ...] = ()
    """Those that this definition names."""

    @property
    def signature(self) -> str:
        names = (f"{p.name}, ..." if p.kind.repeats else p.name for p in self.parameters)
        return f"{self.name}({', '.join(names)})"

    def parameters_for(self, count: int) -> tuple[Parameter, ...]:
        """The parameter that each of `count` arguments fills. The length differs if that many cannot fit."""
        if count <= len(self.parameters):
            return self.parameters
        extra = count - len(self.parameters)
        return tuple(each for p in self.parameters for each in [p] * (1 + extra * p.kind.repeats))

    def apply(self, arguments: Sequence[Any], **context: Any) -> Any:
        """`compute` on one value for each argument."""
        given, extra = list(arguments), len(arguments) - len(self.parameters)
        for place, parameter in enumerate(self.parameters):
            if parameter.kind.repeats:
                given[place : place + extra + 1] = [given[place : place + extra + 1]]
            elif parameter.kind in (Kind.WINDOW, Kind.COUNT) and isinstance(given[place], float):
                given[place] = int(given[place])
        return self.compute(*given, **context)
