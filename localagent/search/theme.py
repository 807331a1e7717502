"""What an idea's words require of every formula in its search. They rule formulas out, and supply none."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from localagent.combine.trees import places
from localagent.formula.checker import Scope
from localagent.formula.operators import named
from localagent.formula.registry import Axis, Kind, Measure
from localagent.formula.tree import Call, Name, Node, Number, parts
from localagent.request.reading import paraphrase

LONGEST_SHORT_TERM = 60

_PRICES = {"open", "high", "low", "close", "vwap", "returns"}
_ACTIVITY = {"volume", "amount", "turnover"}
_SPREADS = {"abs", *named(Measure.DISPERSION)}
_SHAPES = named(Measure.ASYMMETRY, Measure.TAILS, Measure.COMOVEMENT) | {"ts_rsquare"}
_ACROSS_STOCKS = named(Axis.CROSS)
_AGAINST_MARKET = r"\bbeta\b|idiosyncratic|(with|than|against|beats?|outperform) market(?! cap)|market (fall|drop)"
_SET_ASIDE = re.compile(r"\b(without|ignor\w+|regardless of|exclude|not using|instead of|other than|no) \w+( \w+)?")


@dataclass(frozen=True)
class Subject:
    label: str
    wording: str
    """A pattern over the idea's paraphrase, so it serves both languages."""
    is_in: Callable[[Node], bool]
    of_prices: bool = True
    """Whether it speaks of prices, unless the idea names another input."""


def _parts(node: Node) -> set[str]:
    """Columns and operators."""
    return {
        part.name if isinstance(part, Name) else part.operator for part in parts(node) if isinstance(part, Name | Call)
    }


def _uses(*names: str) -> Callable[[Node], bool]:
    return lambda node: not _parts(node).isdisjoint(names)


def _has_spread(node: Node) -> bool:
    used = _parts(node)
    return bool(used & {*_SPREADS, "**"}) or {"high", "low"} <= used or {"ts_max", "ts_min"} <= used


def _has_direction(node: Node, inputs: set[str]) -> bool:
    """Whether an input reaches the top with its sign, and not only as a size or a divisor."""
    match node:
        case Name(name):
            return name in inputs
        case Call("-" | "/", (Name("high"), Name("low"))):
            return False
        case Call("/", (top, _)) if not isinstance(top, Number):
            return _has_direction(top, inputs)
        case Call(operator, arguments) if operator not in _SPREADS | _SHAPES:
            return any(_has_direction(argument, inputs) for argument in arguments)
    return False


def _is_short(node: Node) -> bool:
    windows = (part.value for _, part, kind in places(node) if kind is Kind.WINDOW and isinstance(part, Number))
    return max(windows, default=0) <= LONGEST_SHORT_TERM


_PRICE = Subject("a price", r"\bprice volume|volume price|price and volume|volume and price", _uses(*_PRICES))
_SUBJECTS = (
    _PRICE,
    Subject(
        "volume",
        r"volume|amount|turnover(?! rate)|liquid|money flow|inflow|trading activ|(thinly|heavily) traded",
        _uses(*_ACTIVITY),
        of_prices=False,
    ),
    Subject("a measure of volatility", r"volatil|variance|\bstd\b|amplitude", _has_spread),
    Subject("the open", r"overnight|\bgaps? (up|down|fill)|open gap|^gaps?$", _uses("open")),
    Subject("a part of the bar", r"intraday|candle|shadow|\bwick|doji", _uses("open", "high", "low")),
    Subject(
        "a measure of the tails",
        r"skew|kurt|\btails?\b|lottery",
        _uses(*named(Measure.ASYMMETRY, Measure.TAILS, Measure.EXTREME), "ts_median", "**", "signed_power", ">", "<"),
    ),
    Subject("the market", _AGAINST_MARKET, _uses(*_ACROSS_STOCKS)),
    Subject("short windows", r"short term(?!.*long)", _is_short, of_prices=False),
)
_DIRECTION = r"momentum|revers(al|ion)|oversold|overbought|rebound|winners|losers|bounce|breakout|drawdown|uptrend"
_ORDINARY = {"change", "value", "price", "return", "range", "ratio", "rate", "trend", "factor", "signal", "stock"}
"""Words that an idea may use without meaning a column of that name."""
_GROUPS = r"\b(sector|industry|industries)"


@dataclass(frozen=True)
class Theme:
    subjects: tuple[Subject, ...]
    """Empty if the idea names nothing that can be checked."""
    any_will_do: bool = False
    columns: tuple[str, ...] = ()
    """The user's own columns that the idea names."""

    @classmethod
    def of(cls, idea: str, scope: Scope) -> "Theme":
        own = set(own_columns(scope))
        words = _SET_ASIDE.sub("", paraphrase(_with_column_names(idea, own), verbatim=sorted(own)))
        meant = tuple(sorted(name for name in own if _is_meant(name, words)))
        subjects = [Subject(name, "", _uses(name), of_prices=False) for name in meant]
        # A column called `analyst_momentum` does not ask for momentum.
        words = " ".join(word for word in words.split() if word not in meant)
        for subject in _SUBJECTS:
            if re.search(subject.wording, words):
                # A panel's own column may hold the very thing, as `iv` or `spread` does.
                subjects.append(_or_columns(subject, own))
        other_inputs = bool(meant) or any(subject.label == "volume" for subject in subjects)
        if re.search(_DIRECTION, words):
            inputs = _PRICES | own | (_ACTIVITY if other_inputs else set())
            subjects.append(Subject("the direction of a move", "", lambda node: _has_direction(node, inputs)))
        if scope.text and re.search(_GROUPS, words):
            subjects.append(Subject("groups", "", _uses(*scope.text), of_prices=False))
        any_will_do = len(subjects) > 1 and " or " in words
        if not (other_inputs or any_will_do) and any(subject.of_prices for subject in subjects):
            subjects.append(_or_columns(_PRICE, own))
        return cls(tuple(subjects), any_will_do, meant)

    @property
    def about_groups(self) -> bool:
        return any(subject.label == "groups" for subject in self.subjects)

    def lacking_in(self, node: Node) -> list[str]:
        lacking = [subject.label for subject in self.subjects if not subject.is_in(node)]
        return [] if self.any_will_do and len(lacking) < len(self.subjects) else list(dict.fromkeys(lacking))


def _or_columns(subject: Subject, columns: set[str]) -> Subject:
    return Subject(subject.label, "", lambda node: subject.is_in(node) or _uses(*columns)(node), subject.of_prices)


def own_columns(scope: Scope) -> list[str]:
    """The numbers that a panel has besides its bars and a benchmark's."""
    bars = {*_PRICES, "volume", "amount"}
    return [name for name in scope.numeric if name not in bars and not name.startswith("benchmark_")]


def subjects_missing_from(nodes: Sequence[Node], columns: Iterable[str]) -> tuple[str, ...]:
    subjects = [*_SUBJECTS, *(Subject(name, "", _uses(name)) for name in columns)]
    return tuple(subject.label for subject in subjects if not any(map(subject.is_in, nodes)))


def _with_column_names(idea: str, columns: Iterable[str]) -> str:
    """People write "short interest" for `short_interest`."""
    for name in sorted(columns, key=lambda name: (-len(name), name)):
        spelling = "[ _-]?".join(map(re.escape, name.split("_")))
        idea = re.sub(rf"(?<![A-Za-z0-9_]){spelling}s?(?![A-Za-z0-9_])", f" {name} ", idea, flags=re.IGNORECASE)
    return idea


def _is_meant(column: str, words: str) -> bool:
    return column in words.split() and (column not in _ORDINARY or words.strip() == column or "column" in words)
