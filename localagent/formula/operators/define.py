"""The decorator that turns a function into an operator, and the annotations that give its parameters' kinds.

An operator knows nothing of grouping. Written on `Series`, it is a polars expression. Written on `Array`, it is a
kernel, and sees a block of rows (element-wise), of whole stocks end to end (over time) or of dates x stocks (across
stocks). A kernel with a window returns fewer values than it was given: the rest is each stock's warm-up. One that asks
for `bars`, or whose window varies, returns a value for each. A `Shorthand` returns a formula in the other operators.
"""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args

import polars as pl
from numpy.typing import NDArray

from localagent.formula.kernels.floats import Floats, Integers
from localagent.formula.kernels.spans import Spans
from localagent.formula.registry import Axis, Kind, Measure, Operator, Parameter, Reach, Rule, Trait

Series = Annotated[pl.Expr, Kind.SERIES]
Array = Annotated[Floats, Kind.SERIES]
Condition = Annotated[NDArray[Any], Kind.SERIES, "condition"]
Window = Annotated[int, Kind.WINDOW]
VaryingWindow = Annotated[int | Spans, Kind.WINDOW, "may_vary"]
Count = Annotated[int, Kind.COUNT]
VaryingFraction = Annotated[float | Floats, Kind.FRACTION, "may_vary"]
Fraction = Annotated[float, Kind.FRACTION]
Positive = Annotated[float, Kind.POSITIVE]
Group = Annotated[Integers, Kind.GROUP]
Several = Annotated[list[Floats], Kind.SEVERAL]
Regressors = Annotated[list[Any], Kind.REGRESSORS]
Shorthand = str

Function = TypeVar("Function", bound=Callable[..., Any])

OPERATORS: dict[str, Operator] = {}


def operator(
    axis: Axis, units: Rule, *features: Measure | Trait | Reach, symbol: str | None = None, min_window: int = 1
) -> Callable[[Function], Function]:
    """Register a function under its name, less a trailing underscore, or under `symbol` if it is infix."""

    def register(function: Function) -> Function:
        signature = inspect.signature(function)
        name = symbol or function.__name__.removesuffix("_")
        declared = signature.parameters.values()
        parameters = tuple(_parameter(each) for each in declared if each.kind is not each.KEYWORD_ONLY)
        formula = function(*parameters) if signature.return_annotation is Shorthand else ""
        words = re.findall(r"\b(?!and\b|or\b|not\b)[a-z_]+\b(?!\()", formula)
        over_time = Reach.WINDOW if any(p.kind is Kind.WINDOW for p in parameters) else Reach.HISTORY
        usual_reach = over_time if axis is Axis.TIME else Reach.TODAY
        OPERATORS[name] = Operator(
            name=name,
            axis=axis,
            parameters=parameters,
            summary=" ".join((function.__doc__ or "").split()),
            compute=function,
            units=units,
            measures=next((each for each in features if isinstance(each, Measure)), None),
            traits=frozenset(each for each in features if isinstance(each, Trait)),
            reach=next((each for each in features if isinstance(each, Reach)), usual_reach),
            min_window=min_window,
            infix=symbol is not None,
            kernel=signature.return_annotation in (Array, Condition),
            context=tuple(each.name for each in declared if each.kind is each.KEYWORD_ONLY),
            formula=formula,
            columns=tuple(word for word in dict.fromkeys(words) if word not in signature.parameters),
            **vars(function),
        )
        return function

    return register


def said(en: str, zh: str, *, aliases: str = "", runs_on: bool = False) -> Callable[[Function], Function]:
    """The operator's wording, and other tools' names for it."""

    def attach(function: Function) -> Function:
        vars(function).update(en=en, zh=zh, aliases=tuple(aliases.split()), runs_on=runs_on)
        return function

    return attach


def named(*features: Axis | Rule | Measure | Trait) -> frozenset[str]:
    """The names of the operators that have any of these."""
    return frozenset(
        name
        for name, each in OPERATORS.items()
        if not {each.axis, each.units, each.measures, *each.traits}.isdisjoint(features)
    )


def _parameter(declared: inspect.Parameter) -> Parameter:
    _, kind, *flags = get_args(declared.annotation)
    return Parameter(declared.name, kind, **dict.fromkeys(flags, True))
