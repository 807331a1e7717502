"""Random edits that a researcher might try on a formula."""

from functools import cache
from random import Random

from localagent.combine.trees import places, replaced, with_windows
from localagent.formula.checker import Scope
from localagent.formula.operators import named
from localagent.formula.parser import parse
from localagent.formula.registry import Kind, Measure, Rule, Trait
from localagent.formula.tree import Call, Name, Node, Number, parts, substitute

WINDOWS = (1, 2, 3, 5, 10, 15, 20, 30, 40, 60, 90, 120, 250)
USUAL_WINDOWS = (5, 10, 20, 20, 40, 60)

# In these patterns x and y stand for any formula and d for its window; n is a new window, c a new condition
# and g a column of groups. Each family's members can take one another's place.
OPERATOR_FAMILIES = (
    ("ts_mean(x, d)", "wma(x, d)"),
    ("ts_std(x, d)", "ts_mad(x, d)"),
    ("ts_corr(x, y, d)", "ts_cov(x, y, d)", "ts_beta(x, y, d)"),
    ("pct_change(x, d)", "delta(x, d)", "ts_slope(x, d)", "ts_zscore(x, d)", "ts_rank(x, d)", "x / ts_mean(x, d)"),
)
# No edit brings in an exponential average, a median or a quantile: each costs ten times what its neighbour does.
OPERATOR_CHANGES = {
    "pct_change(close, d)": ("ts_mean(returns, d)", "wma(returns, d)", "ts_mean_if(returns, c, d)"),
    "x / ts_mean(x, d)": ("x / ts_min(x, d)", "x / ts_max(x, d)", "wma(x, d) / ts_mean(x, d)"),
    "ts_sum(x, d)": ("wma(x, d)", "ts_mean_if(x, c, d)"),
    "ts_mean(x, d)": (
        *("ts_mean_if(x, c, d)", "ts_mean(x, d) / ts_std(x, d)", "ts_mean(x * volume, d) / ts_mean(volume, d)"),
        *("ts_max(x, d)", "ts_min(x, d)"),
    ),
    "ema(x, d)": ("ts_mean(x, d)", "wma(x, d)"),
    "ts_median(x, d)": ("ts_mean(x, d)",),
    "ts_std(x, d)": ("ts_std_if(x, c, d)", "ts_std(x, d) / ts_mean(x, d)", "ts_std(x, d) / ts_std(x, n)"),
    "ts_corr(x, y, d)": ("ts_corr(delay(x, 1), y, d)", "ts_corr(x, delay(y, 1), d)"),
}
RETURNS = ("returns", "close / open - 1", "open / delay(close, 1) - 1", "high / close - 1", "low / close - 1")
INPUT_CHANGES = {
    "close": ("high", "low", "open", "vwap", "high / low", *RETURNS),
    "high": ("close", "open"),
    "low": ("close", "open"),
    "vwap": ("close", "high", "low", "vwap / close"),
    "returns": (*RETURNS, "abs(returns)", "demean(returns)", "high / low - 1", "returns * volume / ts_mean(volume, n)"),
    "volume": ("amount", "log(volume)", "pct_change(volume, 1)", "volume / ts_mean(volume, n)", "rank(amount)"),
    "amount": ("volume", "log(amount)", "pct_change(amount, 1)", "amount / ts_mean(amount, n)", "rank(amount)"),
}
OUTER_STEPS = (
    *("ts_mean(x, n)", "wma(x, n)", "ts_mean(rank(x), n)", "ts_mean_if(x, c, n)"),
    *("ts_max(x, n)", "ts_min(x, n)", "ts_std(x, n)"),
    *("ts_zscore(x, n)", "x - ts_mean(x, n)", "x / ts_std(returns, n)", "neutralize(x, g)", "neutralize(rank(x), g)"),
)
INNER_STEPS = ("rank(x)", "rank(x)", "sign(x)", "abs(x)", "demean(x)", "ts_rank(x, n)", "neutralize(x, g)")
DROPPABLE = {"sign", "abs", "log", *named(Measure.STANDING, Measure.AVERAGE)}
CONDITIONS = ("returns > 0", "returns < 0", "delta(volume, 1) > 0", "delta(volume, 1) < 0")
NEVER_NEGATIVE, KEEPING_SIGN = named(Trait.NEVER_NEGATIVE), named(Trait.KEEPS_SIGN)
REPEATS = (
    *((same, same) for same in ({"ts_max"}, {"ts_min"}, {"ts_mean", "wma"}, {"ts_rank", "ts_zscore"})),
    ({"demean", "neutralize"}, {"demean", "neutralize"}),
    ({"sign", "abs", "rank"}, named(Rule.COMPARISON)),
)
"""Pairs of an outer and an inner operator."""
CONSTANT_ON_EQUALS = named(Trait.CONSTANT_ON_EQUALS)
NEEDING_BARS = named(Measure.COMOVEMENT, Measure.FIT, Measure.ASYMMETRY, Measure.TAILS)
FEWEST_BARS = 5

_BAR = ("open", "high", "low", "close", "vwap", "volume", "amount")
_WINDOW, _NEW_WINDOW = Number(4998.0), Number(4999.0)
_WILDCARDS = (Name("x"), Name("y"), _WINDOW)
_PATTERN_SCOPE = Scope(
    numeric=("x", "y", "c", *_BAR),
    text=("g",),
    defined={"d": _WINDOW, "n": _NEW_WINDOW},
)


class Editor:
    """An edit may name a column the panel lacks, or break a rule; the caller checks."""

    def __init__(self, random: Random, groups: tuple[str, ...], longest_window: int) -> None:
        self.random = random
        self.groups = groups
        self.windows = [window for window in WINDOWS if window <= longest_window]

    def edited(self, node: Node) -> Node:
        edits = {
            self._change_window: 3,
            self._stretch: 1,
            self._change_operator: 3,
            self._change_input: 4,
            self._add_outer_step: 3,
            self._add_inner_step: 2,
            self._drop_step: 1,
        }
        return self.random.choices(list(edits), list(edits.values()))[0](node)

    def _change_window(self, node: Node) -> Node:
        windows = [
            (path, part) for path, part, kind in places(node) if kind is Kind.WINDOW and isinstance(part, Number)
        ]
        if not windows:
            return node
        path, old = self.random.choice(windows)
        return replaced(node, path, Number(self._moved(old.value, self.random.choice((-3, -2, -1, 1, 2, 3)))))

    def _stretch(self, node: Node) -> Node:
        steps = self.random.choice((-2, -1, 1, 2))
        return with_windows(node, lambda window: window if window == 1 else self._moved(window, steps))

    def _moved(self, window: float, steps: int) -> float:
        nearest = min(range(len(self.windows)), key=lambda index: abs(self.windows[index] - window))
        return float(self.windows[max(0, min(nearest + steps, len(self.windows) - 1))])

    def _change_operator(self, node: Node) -> Node:
        rules = [(old, family) for family in OPERATOR_FAMILIES for old in family] + list(OPERATOR_CHANGES.items())
        options = [
            (part, new, found)
            for _, part, _ in places(node)
            for old, news in rules
            if _matches(_pattern(old), part, found := dict[Node, Node]())
            for new in news
        ]
        if not options:
            return node
        part, new, found = self.random.choice(options)
        return substitute(node, {part: self._filled(_pattern(new), found)})

    def _change_input(self, node: Node) -> Node:
        inputs = [
            (path, part) for path, part, _ in places(node) if isinstance(part, Name) and part.name in INPUT_CHANGES
        ]
        if not inputs:
            return node
        path, old = self.random.choice(inputs)
        new = self._filled(_pattern(self.random.choice(INPUT_CHANGES[old.name])), {})
        return substitute(node, {old: new}) if self.random.random() < 0.7 else replaced(node, path, new)

    def _add_outer_step(self, node: Node) -> Node:
        return self._filled(_pattern(self.random.choice(OUTER_STEPS)), {Name("x"): node})

    def _add_inner_step(self, node: Node) -> Node:
        inner = [
            part for path, part, kind in places(node) if path and kind is Kind.SERIES and not isinstance(part, Number)
        ]
        if not inner:
            return node
        part = self.random.choice(inner)
        return substitute(node, {part: self._filled(_pattern(self.random.choice(INNER_STEPS)), {Name("x"): part})})

    def _drop_step(self, node: Node) -> Node:
        steps = [part for _, part, _ in places(node) if isinstance(part, Call) and part.operator in DROPPABLE]
        if not steps:
            return node
        step = self.random.choice(steps)
        return substitute(node, {step: step.arguments[0]})

    def _filled(self, pattern: Node, found: dict[Node, Node]) -> Node:
        if pattern in found:
            return found[pattern]
        if pattern == _NEW_WINDOW:
            return Number(float(min(self.random.choice(USUAL_WINDOWS), self.windows[-1])))
        if pattern == Name("c"):
            return _pattern(self.random.choice(CONDITIONS))
        if pattern == Name("g"):
            return Name(self.random.choice(self.groups or ("",)))
        if isinstance(pattern, Call):
            return Call(pattern.operator, tuple(self._filled(argument, found) for argument in pattern.arguments))
        return pattern


def has_idle_step(node: Node) -> bool:
    """Whether it takes the sign or the size of something that is never negative."""
    steps = (part for part in parts(node) if isinstance(part, Call) and part.operator in ("sign", "abs"))
    return any(_never_negative(step.arguments[0]) for step in steps)


def has_repeated_step(node: Node) -> bool:
    """Whether a step does again what the one inside it did, as a maximum of maxima or the sign of a condition does."""
    for outer in parts(node):
        match outer:
            case Call(operator, (Call(inner, _), *_)) if any(operator in a and inner in b for a, b in REPEATS):
                return True
    return False


def has_cancelling_step(node: Node) -> bool:
    """Whether it sets something against itself, as `close / open` does once `close` is swapped for `open`."""
    steps = (part for part in parts(node) if isinstance(part, Call) and part.operator in CONSTANT_ON_EQUALS)
    if any(step.arguments[0] == step.arguments[1] for step in steps):
        return True
    return any(above & below for above, below in map(_factors, parts(node)))


def _factors(node: Node) -> tuple[set[Node], set[Node]]:
    """What a chain of products and quotients multiplies by, and what it divides by."""
    match node:
        case Call("*" | "/" as symbol, (left, right)):
            (above, below), others = _factors(left), _factors(right)[:: 1 if symbol == "*" else -1]
            return above | others[0], below | others[1]
    return {node}, set()


def has_hasty_step(node: Node) -> bool:
    """Whether it takes a correlation, a fit or a higher moment over too few bars for one."""
    steps = (part for part in parts(node) if isinstance(part, Call) and part.operator in NEEDING_BARS)
    return any(isinstance(window := step.arguments[-1], Number) and window.value < FEWEST_BARS for step in steps)


def _never_negative(node: Node) -> bool:
    if isinstance(node, Call):
        inherited = node.operator in KEEPING_SIGN and all(map(_never_negative, node.arguments))
        return inherited or node.operator in NEVER_NEGATIVE
    return node.value >= 0 if isinstance(node, Number) else isinstance(node, Name) and node.name in _BAR


@cache
def _pattern(text: str) -> Node:
    return parse(text, _PATTERN_SCOPE)


def _matches(pattern: Node, node: Node, found: dict[Node, Node]) -> bool:
    if isinstance(pattern, Call):
        return (
            isinstance(node, Call)
            and node.operator == pattern.operator
            and all(_matches(*pair, found) for pair in zip(pattern.arguments, node.arguments, strict=True))
        )
    return (found.setdefault(pattern, node) if pattern in _WILDCARDS else pattern) == node
