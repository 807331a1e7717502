"""Named factors and indicators, as formulas with parameters, and finding them by name."""

import math
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache
from importlib.resources import files

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.native import Native, worked_out
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse_as
from localagent.formula.printer import to_text
from localagent.formula.template import Template
from localagent.formula.tree import Node, Number

FULL_SCOPE = Scope(
    ("open", "high", "low", "close", "volume", "amount", "vwap", "turnover", "cap", "pe", "pb", "ps"), ("sector",)
)
"""Every column that some entry uses."""
LEAST_LIKENESS = 0.6
LONGEST_QUERY = 200


@dataclass(frozen=True)
class Entry:
    key: str
    english: tuple[str, ...]
    chinese: tuple[str, ...]
    meaning: str
    template: str
    defaults: dict[str, float] = field(default_factory=dict, hash=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.english + self.chinese

    @property
    def signature(self) -> str:
        """How to ask for the entry, with its defaults: `rsi(d=14)`."""
        parameters = ", ".join(f"{name}={value:g}" for name, value in self.defaults.items())
        return f"{self.key}({parameters})" if parameters else self.key

    def formula(self, **parameters: float) -> str:
        return to_text(self.tree(FULL_SCOPE, parameters))

    def formula_for(self, scope: Scope, /, **parameters: float) -> str | None:
        """The formula in this panel's columns, or None if it lacks one. A bad parameter is still an error."""
        try:
            return to_text(self.tree(scope, parameters))
        except FormulaError:
            self.tree(FULL_SCOPE, parameters)
            return None

    def tree(self, scope: Scope, parameters: Mapping[str, float]) -> Node:
        if unknown := sorted(parameters.keys() - self.defaults.keys()):
            raise FormulaError(f"{self.signature} has no parameter {unknown[0]!r}")
        blanks = {name: Number(float(value)) for name, value in {**self.defaults, **parameters}.items()}
        try:
            return _EntryTemplate(scope, blanks).read(self.template)
        except FormulaError as error:
            raise FormulaError(f"{self.signature}: {error.cause}") from None


class _EntryTemplate(Template):
    """Lets one entry use another."""

    def name(self, name: str) -> Node:
        return self.read(ENTRIES[name].template) if name in ENTRIES else super().name(name)


_DATA = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
ENTRIES = {
    key: Entry(key, tuple(fields.pop("english")), tuple(fields.pop("chinese")), **fields)
    for key, fields in _DATA["entries"].items()
}
CATALOGUE = tuple(ENTRIES.values())


def named_in(request: str, scope: Scope) -> list[Entry]:
    """The entries that the request names and the panel can compute, longest name first."""
    rest, found = words_of(request), []
    for name, entry in _names():
        if name in rest:
            rest = rest.replace(name, " | ")  # "MACD histogram" does not also name MACD.
            found.append(entry)
    return [entry for entry in dict.fromkeys(found) if entry and entry.formula_for(scope)]


def lookup(query: str, scope: Scope, limit: int = 3) -> list[Entry]:
    """The entries nearest to the query that the panel can compute: those it names, then those spelt like it."""
    found = named_in(query, scope)[:limit]
    wanted, likeness = words_of(query[:LONGEST_QUERY]), dict[Entry, float]()
    for entry in CATALOGUE:
        likeness[entry] = max(_likeness(wanted, words_of(name)) for name in (entry.key, *entry.names))
    for entry in sorted(CATALOGUE, key=lambda entry: -likeness[entry]):
        if len(found) >= limit or likeness[entry] < LEAST_LIKENESS:
            break
        if entry not in found and entry.formula_for(scope):
            found.append(entry)
    return found


def expand_entry(text: str, scope: Scope) -> str:
    """A formula with its entries written out: `-rank(rsi(6))`, or for a lone entry also `rsi` or `rsi(d=6)`."""
    lone = re.fullmatch(r"(\w+) *(?:\(([^()]*=[^()]*)\))?", unicodedata.normalize("NFKC", text).strip())
    entry = _entry_called(lone[1]) if lone and (lone[2] or lone[1] not in scope) else None
    if not (lone and entry):
        return to_text(parse_as(text, _WithEntries(scope)))
    given = [argument.rpartition("=") for argument in (lone[2] or "").split(",") if argument.strip()]
    return to_text(entry.tree(scope, _parameters(entry, [(name.strip(), value) for name, _, value in given])))


class _WithEntries(Native):
    def name(self, name: str) -> Node:
        try:
            return super().name(name)
        except FormulaError as error:
            # Never taken for the entry: it may be a column that was meant to be joined.
            advice = f"; the catalogue's entry is written {name}()" if _entry_called(name) else ""
            raise FormulaError(error.cause + advice) from None

    def function(self, name: str, *arguments: Node) -> Node:
        entry, numbers = _entry_called(name), [worked_out(argument) for argument in arguments]
        # ema(20) is the entry, and ema(close, 20) the operator.
        operands = len(numbers) > 1 or not all(isinstance(number, Number) for number in numbers)
        if entry is None or (name.lower() in OPERATORS and operands):
            return super().function(name, *arguments)
        return entry.tree(self.scope, _parameters(entry, [("", to_text(number)) for number in numbers]))


def _entry_called(name: str) -> Entry | None:
    return _spellings().get(name.casefold())


@cache
def _spellings() -> dict[str, Entry]:
    return {name.casefold(): entry for entry in reversed(CATALOGUE) for name in entry.names} | ENTRIES


def _parameters(entry: Entry, given: Sequence[tuple[str, str]]) -> dict[str, float]:
    """From each argument's name, which is empty if it goes by position, and its text."""
    places = list(entry.defaults)
    with suppress(ValueError, IndexError):
        parameters = {name or places[place]: float(value) for place, (name, value) in enumerate(given)}
        if len(parameters) == len(given) and all(map(math.isfinite, parameters.values())):
            return parameters
    raise FormulaError(f"write it as {entry.signature}: a catalogue entry takes only its own numbers, once each")


def words_of(text: str) -> str:
    """Lower-case words, numbers and Chinese characters, each between spaces; plurals and possessives are dropped."""
    plain = re.sub(r"['’]s\b|(?<=[a-z]{3})s(?![a-z])", "", unicodedata.normalize("NFKC", text).casefold())
    words = re.findall(r"[a-z]+|\d+|%|(?<![a-z0-9])[-+](?=[a-z])|[^\W_]", plain)
    return f" {' '.join(words)} "


@cache
def _names() -> list[tuple[str, Entry | None]]:
    names: list[tuple[str, Entry | None]] = [(words_of(phrase), None) for phrase in _DATA["ordinary"]]
    names += [(words_of(name), entry) for entry in CATALOGUE for name in entry.names]
    return sorted(names, key=lambda pair: -len(pair[0]))


def _likeness(query: str, name: str) -> float:
    if query in name:
        return 0.8 + 0.2 * len(query) / len(name)
    matcher = SequenceMatcher(None, name.replace(" ", ""), query.replace(" ", ""))
    return matcher.ratio() if matcher.real_quick_ratio() >= LEAST_LIKENESS <= matcher.quick_ratio() else 0.0
