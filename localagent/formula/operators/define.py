"""The decorator that turns a function into an operator, and the annotations that give its parameters' kinds.

An operator knows nothing of grouping. Written on `Series`, it is a polars expression. Written on `Array`, it is a
kernel, and sees a block of rows (element-wise), of whole stocks end to end (over time) or of dates x stocks (across
stocks). A kernel over time returns fewer values than it was given: the rest is each stock's warm-up.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args

import polars as pl

from localagent.formula.kernels.floats import Floats, Integers
from localagent.formula.registry import Axis, Kind, Operator, Parameter

Series = Annotated[pl.Expr, Kind.SERIES]
Array = Annotated[Floats, Kind.SERIES]
Window = Annotated[int, Kind.WINDOW]
Fraction = Annotated[float, Kind.FRACTION]
Positive = Annotated[float, Kind.POSITIVE]
Group = Annotated[Integers, Kind.GROUP]
Regressor = Annotated[Any, Kind.REGRESSORS]

Function = TypeVar("Function", bound=Callable[..., Any])

OPERATORS: dict[str, Operator] = {}


def operator(axis: Axis, *, symbol: str | None = None, min_window: int = 1) -> Callable[[Function], Function]:
    """Register a function under its name, less a trailing underscore, or under `symbol` if it is infix."""

    def register(function: Function) -> Function:
        signature = inspect.signature(function)
        name = symbol or function.__name__.removesuffix("_")
        OPERATORS[name] = Operator(
            name=name,
            axis=axis,
            parameters=tuple(Parameter(p.name, get_args(p.annotation)[1]) for p in signature.parameters.values()),
            summary=" ".join((function.__doc__ or "").split()),
            compute=function,
            min_window=min_window,
            infix=symbol is not None,
            kernel=signature.return_annotation is Array,
        )
        return function

    return register
