"""Where a formula seems to differ from the request that it answers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from localagent.assistant.rescaling import rescalings
from localagent.formula.operators import named
from localagent.formula.registry import Measure, Rule
from localagent.formula.tree import Call, Name, Node, Number, parts
from localagent.formula.units import is_sensible
from localagent.request.mentions import UNASKED
from localagent.request.quantities import Quantity, Unit
from localagent.request.reading import Part, Reading

_USUAL_CONSTANTS = {0, 0.1, 0.2, 0.25, 0.5, 0.75, 0.8, 0.9, 1, 2, 3, 4, 100, 250, 252}
_LABELLED = r"(?:s&p|russell|csi|nasdaq|alpha|gtja|wq|market|number|#|log|\^|since|in) ?{}\b(?!\.)"
_SHARED_WINDOW = re.compile(r"\b(both|all|each|same|its|this|window)\b")
# In a conversation, a request may also stand by itself, or strip the earlier factor down.
_REFERS_BACK = re.compile(r"^(and|also|plus|times|divided?|minus)\b|\bit\b")
_REPLACES = re.compile(r"\b(instead|not|no|without|only|raw|drop|remove|forget|exclude|change to)\b")
_RESCALES = re.compile(r"\b(halve|(in|short|use) half|half as|doubled?(?! check| bottom| top))\b")
_AMOUNTS = {"open", "high", "low", "close", "volume", "amount", "vwap", "returns", "cap", "turnover"}
_EVERYDAY_COLUMNS = {"change", "pct_change", "price", "return", "value", "factor", "turnover", "cap", "size", "name"}


@dataclass(frozen=True)
class Doubt:
    thing: str
    clause: str | None = None
    """The words that ask for the thing. None if the formula has it unasked."""

    def __str__(self) -> str:
        if self.clause is None:
            return f"the formula has {self.thing}, but the request does not."
        return f"the request has {self.thing}, but the formula does not."


@dataclass(frozen=True)
class Evidence:
    """What some formulas are made of, both as they were written and with names and indicators written out."""

    names: set[str]
    numbers: set[float]

    @classmethod
    def of(cls, nodes: Iterable[Node], texts: Iterable[str] = ()) -> "Evidence":
        names = {name for text in texts for name in re.findall(r"[^\W\d]\w*|/", text)}
        numbers = {number for text in texts for number in numbers_in(text)}
        for part in parts(*nodes):
            if isinstance(part, Number):
                numbers.add(round(abs(part.value), 9))
                names.update(["neg"] * (part.value < 0))
            elif isinstance(part, Name | Call):
                names.add(part.name if isinstance(part, Name) else part.operator)
        names.update(["near the limit"] * any(0.09 <= number % 1 <= 0.1 for number in numbers))
        return cls(names, numbers)


def numbers_in(formula: str) -> list[float]:
    return [round(float(number), 9) for number in re.findall(r"(?<![\w.'])\d+(?:\.\d+)?(?:e[-+]?\d+)?", formula)]


def missing(reading: Reading, clauses: Sequence[Part], has: Evidence) -> list[Doubt]:
    """What these clauses ask for and the formulas lack."""
    own = [name for name in reading.columns if name.lower() not in _EVERYDAY_COLUMNS]
    found = []
    for part in clauses:
        things = [
            f"{each.value:.12g}" for each in part.quantities if _counts(each, part, reading) and not _has(each, has)
        ]
        things += [name for name in own if name not in has.names and re.search(rf"\b{re.escape(name)}\b", part.asked)]
        if not reading.is_title(part):
            things += [mention.label for mention in part.mentions if not mention.is_met(has.names)]
        found += [Doubt(thing, part.text) for thing in things]
    return list({doubt.thing: doubt for doubt in found}.values())


def inherited(reading: Reading, earlier: Evidence, text: str) -> Evidence:
    return Evidence(earlier.names, earlier.numbers | {each.new for each in rescalings(reading, text)})


def unasked(reading: Reading, text: str, node: Node, earlier: Evidence) -> list[Doubt]:
    """What one step has, as written, that neither the request nor the `earlier` factor does."""
    names = Evidence.of([], [text]).names - earlier.names
    things = [f"{number:.12g}" for number in _unasked_numbers(reading, text) if number not in earlier.numbers]
    if not reading.entries:  # An idea that is only named may come to almost any formula.
        things += [each.label for each in UNASKED if each.is_met(names) and not each.made_in(reading.words)]
    return [Doubt(thing) for thing in dict.fromkeys([*things, *_slips(reading, text, node)])]


def unedited(reading: Reading, node: Node, earlier: Node | None) -> list[Doubt]:
    """Whether the answer to a follow-up keeps what it was to change, or has nothing of the earlier factor."""
    if earlier is None:
        return []
    if node == earlier:
        return [Doubt("a change to the earlier factor", reading.text)]
    old, new = Evidence.of([earlier]), Evidence.of([node])
    if new.numbers == old.numbers and _RESCALES.search(reading.words):
        return [Doubt("a halving or doubling", reading.text)]
    operators = {part.operator for part in parts(earlier) if isinstance(part, Call)}
    lost = old.numbers - {0, 1} and new.numbers.isdisjoint(old.numbers - {0, 1}) and not operators <= new.names
    builds_on_it = _REFERS_BACK.search(reading.words) and not _REPLACES.search(reading.words)
    return [Doubt("the earlier factor", reading.text)] if lost and builds_on_it else []


def assumed_numbers(reading: Reading, text: str) -> list[float]:
    """The windows in a step that nothing in the request gave."""
    given = {form for quantity in reading.quantities for form in _forms(quantity)}
    if re.search("week|month", text):
        return []
    windows = map(float, re.findall(r"[(,] ?(\d+)(?=[,)])", text))
    return [
        window
        for window in dict.fromkeys(windows)
        if window > 4 and {window, window - 1}.isdisjoint(_differences(given)) and window not in given
    ]


def _counts(quantity: Quantity, part: Part, reading: Reading) -> bool:
    """Not the "two" of "the two", the 500 of "S&P 500", a year, or a 0, 1 or 100 that changes nothing."""
    value = quantity.value
    if value in (0, 1) or str(quantity) not in part.asked:
        return False
    if any(f"{value:g}" in name for entry in reading.entries for name in entry.names):
        return False
    if quantity.unit is not Unit.NUMBER:
        return True
    labelled = re.search(_LABELLED.format(f"{value:g}"), part.words)
    return not (value in (2, 3, 100) or 1900 < value < 2100 or labelled)


def _has(quantity: Quantity, has: Evidence) -> bool:
    reachable = set(has.numbers)
    if not has.names.isdisjoint(("delay", "delta", "cross_above", "cross_below")):
        # "Over 60 days, skipping the last 5" may be a window of 55 or of 65.
        reachable |= _differences(has.numbers | {1}) if quantity.unit is not Unit.SHARE else set()
    forms = _forms(quantity)
    if quantity.unit is Unit.SHARE and 100 not in has.numbers:
        forms -= set(quantity.others)  # A return is compared with 0.05, not with 5.
    by_calendar = quantity.span and any(re.search("week|month", name) for name in has.names)
    return bool(by_calendar) or not forms.isdisjoint(reachable)


def _forms(quantity: Quantity) -> set[float]:
    """The numbers by which a formula may express the quantity."""
    value = quantity.value
    forms = {value, *quantity.others}
    if value < 2:
        forms |= {1 + value, abs(1 - value), value / 2, 1 - value / 2}
    if quantity.unit is Unit.NUMBER and value:
        forms |= {value / 100, 1 - value / 100, 1 / value, value * 21}  # "12-1 momentum" leaves its months unsaid.
    return {round(form, 9) for form in forms}


def _differences(numbers: set[float]) -> set[float]:
    whole = sorted(number for number in numbers if float(number).is_integer())[:30]
    return {abs(a + sign * b) for a, b in permutations(whole, 2) for sign in (1, -1)}


def _unasked_numbers(reading: Reading, text: str) -> Iterator[float]:
    allowed = _USUAL_CONSTANTS.union(*map(_forms, reading.quantities))
    allowed |= {value for entry in reading.entries for value in entry.defaults.values()}
    allowed |= {5, 21, 12, 52} if re.search(r"\b(week|month)", reading.words) else set()
    if re.search("week|month", text):  # The calendar's operators count periods, not bars.
        spans = [float(quantity.span.split()[0]) for quantity in reading.quantities if quantity.span]
        allowed |= {count * periods for count in spans for periods in (1, 3, 12, 52)}
    if "delay(" in text:
        stated = {quantity.value for quantity in reading.quantities} | {1}
        allowed |= _differences(stated) | {number + 1 for number in _differences(stated)}
    if not any(quantity.unit is Unit.BARS and quantity.value > 1 for quantity in reading.quantities):
        allowed |= set(assumed_numbers(reading, text))  # The request leaves the window to the model.
    return (number for number in numbers_in(text) if number not in allowed)


def is_condition(node: Node) -> bool:
    return isinstance(node, Call) and node.operator in named(Measure.CONDITION, Rule.COMPARISON) | {"and", "or", "not"}


def _is_an_amount(node: Node) -> bool:
    """Whether prices or volumes reach the value without passing through a condition."""
    if isinstance(node, Call):
        return not is_condition(node) and any(map(_is_an_amount, node.arguments))
    return isinstance(node, Name) and node.name in _AMOUNTS


def _slips(reading: Reading, text: str, node: Node) -> Iterator[str]:
    """What hardly anyone asks for: `high - low / close`, which lacks a bracket, or `where(c, x, x)`."""
    bars = {quantity.value for quantity in reading.quantities if quantity.unit is Unit.BARS}
    for call in parts(node):
        match call:
            case Call("/", (_, Number(days))) if days in bars - {2, 252} and numbers_in(text).count(days) == 1:
                yield f"a division by {days:g}"
            case Call("+" | "-" | "/" | "<" | ">" | "and" | "where" | "max" | "min", (*_, left, right)) if (
                left == right
            ):
                yield "the same term twice"
            case Call("and" | "or" | "not" | "any" | "every" | "count", operands) if any(map(_is_an_amount, operands)):
                yield "a quantity where a yes or no belongs"
            case Call("+" | "-" | "<" | ">" | "<=" | ">=", (left, right)) if is_sensible(left) and is_sensible(right):
                if not is_sensible(call):
                    yield "terms of unlike units"
            case Call(outer, (Call(inner, (*_, Number(window))), Number(again))) if window == again > 2:
                once = sum(quantity.value == window for quantity in reading.quantities) == 1
                nested = outer.startswith("ts_") and f"{outer}({inner}(" in text
                if once and nested and not _SHARED_WINDOW.search(reading.words):
                    yield f"a second window of {window:g}"
