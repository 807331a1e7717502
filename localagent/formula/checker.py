"""Whether a tree is a formula that can be computed on a given panel."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from textwrap import shorten

from localagent.errors import InputError
from localagent.formula.limits import MAX_COUNT, MAX_DEPTH, MAX_LENGTH, MAX_REGRESSORS, MAX_WINDOW
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import to_text
from localagent.formula.registry import Axis, Kind, Operator, Parameter
from localagent.formula.tree import Call, Name, Node, Number, Text, parts
from localagent.formula.units import PURE, unit_of
from localagent.panel.panel import Panel
from localagent.panel.trade_units import TradeUnits, trade_units

AXES = {"ts": Axis.TIME, "rolling": Axis.TIME, "moving": Axis.TIME, "cs": Axis.CROSS}
FORMULAS = {
    **dict.fromkeys(("pow", "power"), "write x ** y"),
    "log10": "write log(x) / log(10)",
    "log2": "write log(x) / log(2)",
    "log1p": "write log(1 + x)",
    "tan": "write sin(x) / cos(x)",
    "sma": "the plain mean is ts_mean(x, d); TongDaXin's SMA(X, N, M) is smooth(x, M / N)",
}
"""For other tools' functions that are no single operator here."""
TEXT_RULE = "text can only group stocks, or be compared as in sector == 'Energy'"


class FormulaError(InputError):
    """A formula that cannot be read or computed."""

    def __init__(self, cause: str, place: str = "") -> None:
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause


@dataclass(frozen=True)
class Invocation:
    """A call as it was typed: `MACD(12, slow=26).DEA`."""

    name: str
    arguments: tuple[Node, ...] = ()
    keywords: Mapping[str, Node] = field(default_factory=dict, hash=False)
    line: str | None = None


@dataclass(frozen=True)
class Scope:
    """The names a formula may use, besides `returns`."""

    numeric: tuple[str, ...]
    text: tuple[str, ...] = ()
    defined: Mapping[str, Node] = field(default_factory=dict, hash=False)
    indicators: Callable[[Invocation, "Scope"], Node | None] | None = None
    """Asked about any call that no operator takes. It gives the formula, or None for a name that it does not know."""
    trade_units: TradeUnits | None = None
    """What the volume and the amount count in, where the data tells."""
    estimated: bool = False
    """Whether the level of the close is an estimate, and so is in no whole cents."""

    @classmethod
    def of(cls, panel: Panel) -> "Scope":
        units, estimated = trade_units(panel), "close" in panel.estimated
        return cls(panel.numeric_columns, panel.text_columns, trade_units=units, estimated=estimated)

    def defining(self, names: Mapping[str, Node]) -> "Scope":
        return replace(self, defined={**self.defined, **names})

    def __contains__(self, name: str) -> bool:
        """Whether `name` is a column or `returns`."""
        return name in self.numeric or name in self.text or name == "returns"

    def resolve(self, name: str) -> Node:
        if name in self.defined:
            return self.defined[name]
        if name in self:
            return Name(name)
        if name in OPERATORS and not OPERATORS[name].infix:
            raise FormulaError(f"{name} is an operator: write {OPERATORS[name].signature}")
        if name in ("date", "symbol"):
            raise FormulaError(f"{name} only labels the bars, and cannot be used in a formula")
        if name.startswith("benchmark_"):
            raise FormulaError(f"the data has no column {name[:60]!r}; give the index's bars with --benchmark FILE")
        known = (*self.numeric, "returns", *self.text, *self.defined)
        close = nearest(name, known)
        advice = f"did you mean {close}?" if close else f"it has {shorten(', '.join(known), 160, placeholder=' ...')}"
        raise FormulaError(f"the data has no column {name[:60]!r}; {advice}")


def nearest(name: str, known: Iterable[str]) -> str | None:
    spellings = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), spellings, n=1, cutoff=0.65)
    return spellings[matches[0]] if matches else None


def operator_named(name: str) -> Operator:
    if name in OPERATORS:
        return OPERATORS[name]
    close = meant_by(name.lower())
    elsewhere = "see `localagent operators`, or `localagent catalogue` for named indicators"
    advice = f"did you mean {' or '.join(each.signature for each in close)}?" if close else elsewhere
    raise FormulaError(f"there is no operator {name[:60]!r}; {FORMULAS.get(name.lower(), advice)}")


def meant_by(name: str) -> list[Operator]:
    """Only another name for the same thing, or one slip of the finger: a mere likeness may mean something else."""
    name = name.replace("_", "")
    prefix = next((each for each in AXES if name.startswith(each)), "")
    on_axis = [each for each in OPERATORS.values() if not each.infix and AXES.get(prefix, each.axis) is each.axis]
    spellings = {each: [word.replace("_", "") for word in (each.name, *each.aliases)] for each in on_axis}
    bare = name.removeprefix(prefix)
    for guesses in ({name}, {bare}, {f"ts{bare}", f"cs{bare}"}):
        if found := [each for each in on_axis if guesses.intersection(spellings[each])]:
            return found
    return [each for each in on_axis if name.isalpha() and is_slip(name, spellings[each][0])]


def is_slip(typed: str, word: str) -> bool:
    """Two neighbours swapped or, in a longer word, one letter added, dropped or changed."""
    start = next(
        (place for place, (a, b) in enumerate(zip(typed, word, strict=False)) if a != b), min(len(typed), len(word))
    )
    typed_rest, rest = typed[start:], word[start:]
    if typed_rest == rest[:2][::-1] + rest[2:]:
        return True
    return len(word) > 4 and (typed_rest[1:] in (rest, rest[1:]) or typed_rest == rest[1:])


def check(node: Node, scope: Scope) -> None:
    """Raise FormulaError unless the whole tree is a numeric formula within the limits."""
    check_size(node)
    for part in parts(node):
        match part:
            case Call():
                check_call(part, scope)
            case Name(name) if name not in scope:
                Scope(scope.numeric, scope.text).resolve(name)
            case Number(value) if not math.isfinite(value):
                raise FormulaError(f"{value} is not a finite number")
    if _is_text(node, scope):
        raise FormulaError(f"{_quoted(node)} is text, not a number; {TEXT_RULE}")


def check_size(node: Node) -> None:
    if isinstance(node, Call) and node.depth > MAX_DEPTH:
        raise FormulaError(f"the formula is nested more than {MAX_DEPTH} deep")
    if len(to_text(node)) > MAX_LENGTH:
        raise FormulaError(f"in our own operators, the formula is longer than {MAX_LENGTH:,} characters")


def check_call(call: Call, scope: Scope) -> None:
    """Check one operator against its own arguments, without looking inside them."""
    operator = operator_named(call.operator)
    match call:
        case Call("==" | "!=", (Name(name), Text()) | (Text(), Name(name))) if name in scope.text:
            return
    for parameter, argument in zip(parameters_of(operator, len(call.arguments)), call.arguments, strict=True):
        if wanted := _unmet(operator, parameter, argument, scope):
            subject = f"{parameter.name} in {operator.signature}"
            if operator.infix:
                subject = f"an operand of {operator.name.replace('neg', '-')}"
            advice = f"; {TEXT_RULE}" if parameter.kind is Kind.SERIES else ""
            raise FormulaError(f"{subject} must be {wanted}, not {_quoted(argument)}{advice}")
    _check_window(operator, call)
    for column in operator.columns:
        Scope(scope.numeric, scope.text).resolve(column)


def _check_window(operator: Operator, call: Call) -> None:
    """A window must hold as many bars as are picked from it, or as its regression has coefficients."""
    given = list(zip(operator.parameters_for(len(call.arguments)), call.arguments, strict=True))
    numbers = {parameter.kind: argument.value for parameter, argument in given if isinstance(argument, Number)}
    window, regressors = numbers.get(Kind.WINDOW, math.inf), sum(p.kind is Kind.SEVERAL for p, _ in given)
    if numbers.get(Kind.COUNT, 0) > window:
        raise FormulaError(f"k in {operator.signature} must be at most d, which is {window:g}")
    if regressors > MAX_REGRESSORS:
        raise FormulaError(f"{operator.signature} takes at most {MAX_REGRESSORS} regressors")
    if regressors >= window:
        raise FormulaError(f"d in {operator.signature} must be more than the number of regressors, {regressors}")


def parameters_of(operator: Operator, count: int) -> tuple[Parameter, ...]:
    """The parameter that each of `count` arguments fills."""
    parameters = operator.parameters_for(count)
    if len(parameters) == count:
        return parameters
    open_ended = any(parameter.kind.repeats for parameter in parameters)
    wanted = f"{'at least ' * open_ended}{len(parameters)} argument{'s' * (len(parameters) != 1)}"
    windowed = OPERATORS.get(f"ts_{operator.name}")
    advice = f"; over time it is {windowed.signature}" if windowed else ""
    raise FormulaError(f"{operator.signature} takes {wanted}, not {count}{advice}")


def _unmet(operator: Operator, parameter: Parameter, argument: Node, scope: Scope) -> str | None:
    """What the argument should have been, or None if it fits."""
    value = argument.value if isinstance(argument, Number) else math.nan
    if parameter.may_vary and _varies(argument) and not _is_text(argument, scope):
        return None if unit_of(argument) in (PURE, None) else "a plain number, with no price or volume in its unit"
    least_count = 1 if any(each.kind is Kind.WINDOW for each in operator.parameters) else operator.min_window
    match kind := parameter.kind:
        case Kind.COUNT if not (least_count <= value <= MAX_COUNT and value % 1 == 0):
            return f"a whole number from {least_count} to {MAX_COUNT}"
        case Kind.SERIES | Kind.SEVERAL if _is_text(argument, scope):
            return "a number"
        case Kind.WINDOW if not (operator.min_window <= value <= MAX_WINDOW and value % 1 == 0):
            future = " (no formula can read the future)" if value < 0 else ""
            return f"a whole number of bars from {operator.min_window} to {MAX_WINDOW}{future}"
        case Kind.FRACTION if not 0 <= value <= 1:
            return str(kind.value)
        case Kind.POSITIVE if not value > 0:
            return str(kind.value)
        case Kind.GROUP if not (isinstance(argument, Name) and argument.name in scope.text):
            return f"a text column ({', '.join(scope.text) or 'the data has none'})"
        case Kind.REGRESSORS if isinstance(argument, Text):
            return "a formula or a text column"
    return None


def _varies(node: Node) -> bool:
    return any(
        isinstance(part, Name) or (isinstance(part, Call) and (not part.arguments or _looks_back(part)))
        for part in parts(node)
    )


def _looks_back(call: Call) -> bool:
    return operator_named(call.operator).axis is not Axis.ELEMENT


def _is_text(node: Node, scope: Scope) -> bool:
    return isinstance(node, Text) or (isinstance(node, Name) and node.name in scope.text)


def _quoted(node: Node) -> str:
    check_size(node)
    text = to_text(node)
    return text if len(text) <= 40 else f"{text[:37]}..."
