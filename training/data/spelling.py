"""One spelling for each formula, close to the words: short operators, named indicators, and no arithmetic."""

from dataclasses import replace

from localagent.assistant.doubts import is_condition
from localagent.assistant.names import contracted
from localagent.catalogue.entries import ENTRIES
from localagent.formula.checker import Invocation, Scope
from localagent.formula.native import Native
from localagent.formula.reader import Reader
from localagent.formula.tree import Call, Name, Node, Number, call, fold
from localagent.request.quantities import Unit
from localagent.request.reading import Reading

_DOLLARS = (call("*", Name("close"), Name("volume")), call("*", Name("volume"), Name("close")))


def as_written(formula: str, scope: Scope) -> Node:
    """The tree with the catalogue's entries left as calls. It can be printed, but not computed."""

    def entry(typed: Invocation, _scope: Scope) -> Node | None:
        numbers = all(isinstance(argument, Number) for argument in typed.arguments)
        return Call(typed.name, typed.arguments) if typed.name in ENTRIES and numbers and not typed.keywords else None

    return Reader(formula, Native(replace(scope, indicators=entry))).program().result


def respelt(node: Node, reading: Reading, scope: Scope) -> Node:
    given = {quantity.value for quantity in reading.quantities}
    shares = {quantity.value for quantity in reading.quantities if quantity.unit is Unit.SHARE}
    bars = {
        other: each.value for each in reading.quantities if each.span for other in each.others if other not in given
    }
    says_dollars = "dollar volume" in reading.words and not any(word in reading.words for word in ("times", "*", " x "))

    def number(value: float) -> Node:
        for symbol, share in (("+", round(value - 1, 9)), ("-", round(1 - value, 9))):
            if value not in given and share in shares:
                return call(symbol, 1, share)
        return Number(value)

    def rewritten(part: Node, arguments: list[Node]) -> Node:
        if not isinstance(part, Call):
            return Number(bars.get(part.value, part.value)) if isinstance(part, Number) else part
        if part.operator in ("*", "<", "<=", ">", ">="):
            arguments = [number(each.value) if isinstance(each, Number) else each for each in arguments]
        part = Call(part.operator, tuple(arguments))
        return Name("amount") if says_dollars and part in _DOLLARS else _shortened(part, given)

    return fold(contracted(node, reading, scope), rewritten)


def _shortened(node: Call, given: set[float]) -> Node:
    match node:
        case Call("cs_mean", (Name("returns"),)):
            return call("market_return")
        case Call("ts_sum", (condition, days)) if is_condition(condition):
            return call("count", condition, days)
        case Call("==", (Call("count", (condition, days)), same)) if same == days:
            return call("every", condition, days)
        case Call("==", (Call("count", counted), Number(0))):
            return call("not", Call("any", counted))
        case Call(">", (Call("count", counted), Number(0))):
            return Call("any", counted)
        case Call("==" | ">=", (x, Call("ts_max", (same, days)))) if same == x and node.operator == "==":
            return call("new_high", x, days)
        case Call("==", (x, Call("ts_min", (same, days)))) if same == x:
            return call("new_low", x, days)
        case Call("and", (Call(">" | "<" as side, (x, y)), Call("<=" | ">=" | "<" | ">", before))) if before == (
            call("delay", x, 1),
            y if isinstance(y, Number) else call("delay", y, 1),
        ) and not node.arguments[1].operator.startswith(side):  # type: ignore[union-attr]
            return call("cross_above" if side == ">" else "cross_below", x, y)
        case Call("delay", (Call("pct_change", (x, Number(days))), Number(skip))) if (
            days not in given and days + skip in given
        ):
            return call("-", call("/", call("delay", x, skip), call("delay", x, days + skip)), 1)
        # -a / b for -(a / b), and a * b / c for a * (b / c): no bracket to foresee.
        case Call("neg", (Call("*" | "/" as operator, (left, right)),)) if not isinstance(left, Number):
            return Call(operator, (_shortened(call("neg", left), given), right))
        case Call("*", (first, Call("*" | "/" as operator, (left, right)))):
            return Call(operator, (_shortened(call("*", first, left), given), right))
    return node
