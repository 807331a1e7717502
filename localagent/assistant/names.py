"""The names that a model writes, and what they stand for on this panel."""

import re
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from localagent.catalogue.entries import CATALOGUE, Entry
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.template import Template
from localagent.formula.tree import Call, Name, Node, Number, call, parts, substitute
from localagent.panel.panel import Panel
from localagent.request.quantities import Unit
from localagent.request.reading import Reading

USUAL_COLUMNS = ("amount", "turnover", "cap", "float_cap", "pe", "pb", "ps")
EARLIER = "last"
# These are a single operator or two, and occur in too many requests to be worth a name each.
SPELT_OUT = frozenset(
    "momentum reversal volatility sma ema wma win_rate skewness kurtosis dollar_volume average_volume trend_slope "  # noqa: SIM905
    "trend_rsquare up_streak down_streak average_turnover log_return overnight_return intraday_return golden_cross "
    "death_cross breakout high_52_week low_52_week intermediate_momentum skip_momentum size listing_age".split()
)
_IN_TEN_THOUSANDS = ("total_mv", "circ_mv")
_HIGHEST_USUAL_SHARE = 0.2


def stand_ins(reading: Reading, panel: Panel) -> dict[str, Node]:
    """The usual names, where the panel calls a column something else, or counts it in other units than the request."""
    scope, bound = Scope.of(panel), dict[str, Node]()
    for name in USUAL_COLUMNS:
        with suppress(FormulaError):
            node = Template(scope).name(name)
            units = {
                each.unit for part in reading.parts if name.split("_")[-1] in part.words for each in part.quantities
            }
            if isinstance(node, Name) and name == "turnover" and Unit.SHARE in units and _in_percent(panel, node.name):
                node = call("/", node, 100)
            elif isinstance(node, Name) and node.name in _IN_TEN_THOUSANDS and Unit.NUMBER in units:
                node = call("*", node, 10_000)
            if node != Name(name):
                bound[name] = node
    return bound


def called_entries(reading: Reading) -> list[Entry]:
    """The entries that the request names and that a formula would call by name."""
    return [entry for entry in reading.entries if entry.key not in SPELT_OUT]


def callable_entries(reading: Reading) -> list[Entry]:
    """Those that a model may call. Where a name is an operator's too, it is the operator."""
    return [entry for entry in dict.fromkeys((*CATALOGUE, *reading.entries)) if entry.key not in OPERATORS]


def contracted(node: Node, reading: Reading, scope: Scope) -> Node:
    """The formula with the indicators that the request names as calls again. It can be printed, but not computed."""
    numbers = [quantity.value for quantity in reading.quantities]
    present, calls = set(parts(node)), dict[Node, Node]()
    for named in called_entries(reading):
        family = re.sub(r"^(macd|kdj|bollinger)_.*", r"\1", named.key)
        for entry in (
            each for each in CATALOGUE if each is named or each.key.startswith(f"{family}_") or each.key == family
        ):
            for given in _guesses(numbers, len(entry.defaults)):
                with suppress(FormulaError):
                    tree = entry.tree(scope, dict(zip(entry.defaults, given, strict=False)))
                    if tree in present and isinstance(tree, Call):
                        calls.setdefault(tree, Call(entry.key, tuple(map(Number, given))))
    return substitute(node, calls)


def _guesses(numbers: list[float], most: int) -> Iterator[list[float]]:
    for count in range(min(most, len(numbers)), 0, -1):
        yield from (numbers[start : start + count] for start in range(len(numbers) - count + 1))
    yield []


def _in_percent(panel: Panel, column: str) -> bool:
    values = panel.frame[column].drop_nulls()
    return len(values) > 0 and median(values.gather_every(len(values) // 1000 + 1)) > _HIGHEST_USUAL_SHARE
