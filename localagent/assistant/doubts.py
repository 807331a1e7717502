"""Where a formula seems to differ from the request that it answers. A false doubt costs more than a missed one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from localagent.catalogue.entries import Entry, named_in
from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Kind
from localagent.formula.tree import Call, Name, Node, Number, walk
from localagent.formula.units import is_sensible
from localagent.request.mentions import COLUMNS, OPERATIONS, OTHER_DATA, WITHOUT, Mention, says
from localagent.request.numbers import Quantity, normalised, quantities_in

MAX_DOUBTS = 3

_UNIT = re.compile(
    r"[- ]?(day|bar|session|period|trading|straight|consecutive|times|sigma|standard|个?交易日|[日天倍根])"
)
_DAYS = re.compile(r"[- ]?(day|bar|session|trading|d\b|个?交易日|[日天])")
_USUAL_CONSTANTS = (0, 0.1, 0.2, 0.25, 0.5, 0.75, 0.8, 0.9, 2, 3, 4, 100, 250, 252)
_SHARED = "<(both|all|each|same|its|that|windows)>|都|均为|均取|同期|同一|其"
_LABEL = re.compile(
    r"(s&p|russell|csi|nasdaq|alpha|gtja|wq|沪深|中证|上证|国证|#|\blog|\br\^?|\bf|\bhlc?|ohlc|since|in|from) ?$"
)
# In "volume score: ...", what follows the colon is the request.
_TITLE = re.compile(r"^[^\d:,]{1,24}(:|=|, (that is|which is|meaning|i\.e\.)|,(即|也就是))(?=.{8})")
_REFUSED = re.compile(r"\b(no|not|without)( any)? \w+|(不做|不用|不需要|不要|无需)\w{2,3}")
_ORDINARY_COLUMNS = {"open", "high", "low", "close", "volume", "amount", "vwap"}
_EVERYDAY_WORDS = {"change", "pct_change", "price", "return", "value", "factor", "turnover", "cap", "size"}
_EVERYDAY_WORDS |= {"涨跌幅", "振幅"}


def doubts(request: str, node: Node, scope: Scope) -> list[str]:
    """Short sentences for the model and the user, the surest first."""
    text, entries = normalised(request), named_in(request, scope)
    quantities, parts = quantities_in(request), _parts([node])
    implied = [entry.tree(scope, {}) for entry in entries]
    missing = [
        *_missing_numbers(text, quantities, node, entries),
        *_misplaced_windows(text, quantities, node),
        *_unused_columns(text, parts, scope),
        *_missing(text, COLUMNS + OPERATIONS, parts, scope, entries),
    ]
    extra = [
        *_extra_numbers(text, quantities, node, implied),
        *_reused_windows(text, quantities, node, implied),
        *_slips(node),
        *_extra(text, COLUMNS + OPERATIONS, parts - _parts(implied)),
    ]
    found = [f"the request has {thing}, but the formula does not." for thing in missing]
    found += [f"the formula has {thing}, but the request does not." for thing in extra]
    return list(dict.fromkeys(found))[:MAX_DOUBTS]


def missing_columns(request: str, scope: Scope) -> list[str]:
    """Data that the request plainly needs, when no column could be it."""
    text = normalised(request)
    if says(WITHOUT, text):
        return []
    columns = [normalised(name) for name in scope.numeric if name not in _ORDINARY_COLUMNS]
    if any(_is_named(column, text) for column in columns):
        return []  # It may be explaining what that column holds.
    spelt_out = " ".join(columns).replace("_", " ") + " " + " ".join(columns)
    return [
        name
        for name, (wording, column) in OTHER_DATA.items()
        if says(wording, text) and not says(column, spelt_out) and not _is_defined(wording, text)
    ]


def _is_defined(wording: str, text: str) -> bool:
    """As in "turnover ratio, meaning volume over its average"."""
    bridge = r" ?(=|:|\(|,? ?(as|is|i\.e\.|meaning|defined as|即|用|定义为|等于))"
    return says(rf"({wording}){bridge}[^,.;。]{{0,20}}(volume|close|成交|收盘)", text)


def _parts(trees: Iterable[Node]) -> set[str]:
    """The columns and operators in the trees, and "negative" if there is a negative number."""
    parts = set()
    for node in (node for tree in trees for node in walk(tree)):
        if isinstance(node, Name):
            parts.add(node.name)
        elif isinstance(node, Call):
            parts.add(node.operator)
        elif isinstance(node, Number) and node.value < 0:
            parts.add("negative")
    return parts


def _numbers(trees: Iterable[Node]) -> set[float]:
    return {round(abs(node.value), 9) for tree in trees for node in walk(tree) if isinstance(node, Number)}


def _missing_numbers(text: str, quantities: Sequence[Quantity], node: Node, entries: Sequence[Entry]) -> Iterator[str]:
    used = _numbers([node])
    # "Over 60 days, skipping the last 5" may be a window of 55 or of 65.
    reachable = used | _sums_and_differences(used) if "delay" in _parts([node]) else used
    in_names = {quantity.text for entry in entries for name in entry.names for quantity in quantities_in(name)}
    for quantity in quantities:
        if not _is_parameter(quantity, text) or quantity.text in in_names:
            continue
        value, forms = quantity.readings[0], _forms(quantity, text)
        if quantity.unit == "percent" and 100 not in used:
            forms -= {quantity.readings[1]}  # A return is compared with 0.05, not with 5.
        roughly = quantity.unit == "period" and any(abs(number - value) <= 0.1 * value for number in used)
        if forms.isdisjoint(reachable) and not roughly:
            yield f"{value:g}"


def _is_parameter(quantity: Quantity, text: str) -> bool:
    """Not the "two" of "the two", the 500 of "S&P 500", a year, or a 0, 1 or 100 that changes nothing."""
    value, before = quantity.readings[0], text[max(quantity.start - 10, 0) : quantity.start]
    if not quantity.counted:
        return False
    if quantity.unit:
        return value not in (0, 1)
    if value in (0, 1):
        return False
    if _UNIT.match(text, quantity.end):
        return True
    spelt = not quantity.text[-1].isdigit()
    return not (
        spelt
        or value in (2, 100)
        or 1900 < value < 2100
        or _LABEL.search(before)
        or (says(r"^[.)]\s|^、", text[quantity.end :]) and value < 6 and not before.rstrip().endswith((",", "(")))
    )


def _forms(quantity: Quantity, text: str) -> set[float]:
    """The numbers by which a formula may express the quantity."""
    value, forms = quantity.readings[0], set(quantity.readings)
    if quantity.unit == "percent" or value < 1:
        forms |= {1 + value, abs(1 - value), value / 2, 1 - value / 2}
    if not quantity.unit and not _UNIT.match(text, quantity.end):
        forms |= {value / 100, 1 - value / 100, 1 / value if value else 0}
        if says(
            r"month|quarter|year|week|\d-\d|[月周年]", text
        ):  # The unit may stand elsewhere, as in "3 and 6 months".
            forms |= {value * bars for bars in (5, 20, 21, 22, 250 / 12, 250, 252)}
    return {round(form, 9) for form in forms}


def _sums_and_differences(numbers: set[float]) -> set[float]:
    return {abs(a + sign * b) for a, b in permutations(sorted(numbers)[-40:], 2) for sign in (1, -1)}


def _windows(node: Node) -> list[float]:
    return [
        argument.value
        for call in walk(node)
        if isinstance(call, Call)
        for parameter, argument in zip(OPERATORS[call.operator].parameters, call.arguments, strict=False)
        if parameter.kind is Kind.WINDOW and isinstance(argument, Number)
    ]


def _misplaced_windows(text: str, quantities: Sequence[Quantity], node: Node) -> Iterator[str]:
    """A number of days that the formula only does arithmetic with."""
    if "streak" in _parts([node]) or "bars_since" in _parts([node]) or says("annual|年化", text):
        return
    constants = _numbers([node]) - {window + shift for window in _windows(node) for shift in (-1, 0)} - {1, 2}
    for quantity in quantities:
        if _DAYS.match(text, quantity.end) and quantity.readings[0] in constants and ">=" not in _parts([node]):
            yield f"a window of {quantity.readings[0]:g}"


def _extra_numbers(text: str, quantities: Sequence[Quantity], node: Node, implied: Sequence[Node]) -> Iterator[str]:
    if not any(_is_parameter(quantity, text) and quantity.unit != "percent" for quantity in quantities):
        return  # The request leaves the numbers to the model.
    allowed = _numbers(implied).union({1}, *(_forms(quantity, text) for quantity in quantities))
    allowed |= _sums_and_differences(allowed) if "delay" in _parts([node]) else set()
    allowed |= {number + 1 for number in allowed} if implied else set()  # Aroon(25) looks at 26 bars.
    windows = _windows(node)
    # An entry's constants may follow from its parameters.
    has_constants = any(_numbers([tree]) - {*_windows(tree)} for tree in implied)
    constants = [] if has_constants else sorted(_numbers([node]) - {*windows, *_USUAL_CONSTANTS})
    yield from (f"{number:g}" for number in (*windows, *constants) if number not in allowed)


def _reused_windows(text: str, quantities: Sequence[Quantity], node: Node, implied: Sequence[Node]) -> Iterator[str]:
    """The 9-day mean of 9-day returns, when the request says 9 once."""
    if says(_SHARED, text) or any(len(_windows(tree)) > 1 for tree in implied):
        return
    for call in walk(node):
        if isinstance(call, Call) and call.operator != "delay":
            inner = [days for argument in call.arguments for days in _windows(argument)]
            for days in set(inner) - {1}:
                stated = sum(days in quantity.readings for quantity in quantities)
                if stated == 1 and _windows(call).count(days) > inner.count(days):
                    yield f"a second window of {days:g}"


def _slips(node: Node) -> Iterator[str]:
    """What hardly anyone asks for: `high - low / close`, which lacks a bracket, or `where(c, x, x)`."""
    for call in walk(node):
        match call:
            case Call("+" | "-" | "/" | "where" | "max" | "min", (*_, left, right)) if left == right:
                yield "the same term twice"
            case Call("+" | "-", (left, Call("/") as right)) if is_sensible(left) and is_sensible(right):
                if not is_sensible(call):
                    yield "a sum of unlike units"


def _unused_columns(text: str, parts: set[str], scope: Scope) -> Iterator[str]:
    """The panel's own columns, named letter for letter, when the formula has none of them."""
    own = [name for name in scope.numeric if name not in _ORDINARY_COLUMNS]
    if parts.isdisjoint(own) and not says(WITHOUT, text):
        yield from (name for name in own if name not in _EVERYDAY_WORDS and _is_named(normalised(name), text))


def _is_named(column: str, text: str) -> bool:
    return len(column) > 1 and says(f"<{re.escape(column)}>", text)


def _missing(
    text: str, mentions: Sequence[Mention], parts: set[str], scope: Scope, entries: Sequence[Entry]
) -> Iterator[str]:
    for entry in entries:  # "On-balance volume" asks for what the entry has, whatever its name says.
        for name in entry.names:
            if _names_more_than(entry, name, scope):
                text = text.replace(normalised(name), " ")
    text = _REFUSED.sub("", _TITLE.sub("", text))
    own_column_used = not parts.isdisjoint(set(scope.numeric) - _ORDINARY_COLUMNS)
    for mention in mentions:
        if mention in COLUMNS and own_column_used:
            continue  # adj_close may be the close that is meant.
        if parts.isdisjoint(f"{mention.names} {mention.stand_ins}".split()) and says(mention.plainly, text):
            yield mention.label


def _names_more_than(entry: Entry, name: str, scope: Scope) -> bool:
    has = _parts([entry.tree(scope, {})])
    return any(says(m.plainly, normalised(name)) and has.isdisjoint(m.names.split()) for m in COLUMNS + OPERATIONS)


def _extra(text: str, mentions: Sequence[Mention], parts: set[str]) -> Iterator[str]:
    for mention in mentions:
        used = parts.intersection(mention.names.split())
        if (
            used
            and mention.possibly
            and not says("|".join(filter(None, (mention.possibly, mention.plainly, *used))), text)
        ):
            yield mention.label
