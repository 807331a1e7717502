"""Named factors and indicators, as formulas with parameters, and finding them by name."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache
from importlib.resources import files

from localagent.formula.checker import FormulaError, Invocation, Scope
from localagent.formula.native import worked_out
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import to_text
from localagent.formula.template import Template
from localagent.formula.tree import Name, Node, Number, parts, substitute

_JOINED = ("turnover", "cap", "pe", "pb", "ps", "benchmark_open", "benchmark_close", "mkt", "smb", "hml")
FULL_SCOPE = Scope(("open", "high", "low", "close", "volume", "amount", "vwap", *_JOINED), ("sector",))
"""Every column that some entry uses."""
CLOSE = Name("close")
LEAST_LIKENESS = 0.6
LONGEST_QUERY = 200
# In `words_of` a request: "Alpha191 #28", "GTJA alpha 28", "国泰君安191的第28个因子".
_REPORT = "(?:alpha 191|(?:gtja|guotai junan|国 泰 君 安|国 君)(?: 的)?(?: alpha)?(?: 191)?+)"
NUMBERED = re.compile(
    rf" {_REPORT}(?: (?:alpha|factor|number|no|的|中|里|第|因|子))*+ (\d{{1,3}})(?= )(?! (?:day|日|天) )"
)


@dataclass(frozen=True)
class Entry:
    key: str
    english: tuple[str, ...]
    chinese: tuple[str, ...]
    meaning: str
    template: str
    defaults: dict[str, float] = field(default_factory=dict, hash=False)
    follows: dict[str, str] = field(default_factory=dict, hash=False)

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
        followers = {name: parameters[leader] for name, leader in self.follows.items() if leader in parameters}
        blanks = {name: Number(float(value)) for name, value in {**self.defaults, **followers, **parameters}.items()}
        try:
            return _EntryTemplate(scope, blanks).read(self.template)
        except FormulaError as error:
            raise FormulaError(f"{self.signature}: {error.cause}") from None


class _EntryTemplate(Template):
    """Lets one entry use another."""

    def __init__(self, scope: Scope, blanks: Mapping[str, Node]) -> None:
        super().__init__(scope, blanks)
        self.scope = replace(self.scope, indicators=indicator)

    def name(self, name: str) -> Node:
        if name in ENTRIES and name not in self.scope.defined:
            return _EntryTemplate(self.scope, self.blanks).read(ENTRIES[name].template)
        return super().name(name)


def _alpha191() -> Iterator[Entry]:
    for line in files(__package__).joinpath("alpha191.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            number, template, *reading = line.split(" | ")
            meaning = " ".join([f"Factor {number} of Guotai Junan's Alpha191.", *reading])
            yield Entry(
                f"alpha191_{number:0>3}", (f"Alpha191 #{number}",), (f"国泰君安191因子{number}",), meaning, template
            )


_DATA = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
CATALOGUE = tuple(
    Entry(key, tuple(fields.pop("english")), tuple(fields.pop("chinese")), **fields)
    for key, fields in _DATA["entries"].items()
)
ALPHA191 = tuple(_alpha191())
"""Kept apart, since they are found by number and not by likeness."""
ENTRIES = {entry.key: entry for entry in (*CATALOGUE, *ALPHA191)}


def named_in(request: str, scope: Scope) -> list[Entry]:
    """The entries that the request names and the panel can compute, longest name first."""
    rest = words_of(request)
    found = [ENTRIES.get(f"alpha191_{number:0>3}") for number in NUMBERED.findall(rest)]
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


def indicator(typed: Invocation, scope: Scope) -> Node | None:
    """For `Scope.indicators`: `rsi(6)`, `rsi(volume, 6)`, `macd(fast=8)` or `MACD(12, 26, 9).DEA` as a formula."""
    name, arguments = typed.name.casefold(), [worked_out(argument) for argument in typed.arguments]
    series = arguments.pop(0) if arguments and not isinstance(arguments[0], Number) else None
    # ema(20) is the entry, and ema(close, 20) the operator.
    if name in OPERATORS and (series or len(arguments) > 1 or typed.line):
        return None
    entry = _line(name, typed.line) if typed.line or not entry_called(name) else entry_called(name)
    if entry is None:
        return None
    given = [*zip(entry.defaults, arguments, strict=False), *typed.keywords.items()]
    parameters = {name: number.value for name, each in given if isinstance(number := worked_out(each), Number)}
    if len(parameters) != len(arguments) + len(typed.keywords):
        raise FormulaError(f"write it as {entry.signature}: a catalogue entry takes only its own numbers, once each")
    node = entry.tree(scope, parameters)
    if series is None:
        return node
    columns = {part.name for part in parts(node) if isinstance(part, Name)}
    if not (columns <= {"close", "returns"} if series == CLOSE else columns == {"close"} and series != Name("returns")):
        raise FormulaError(f"write it as {entry.signature}: it reads {' and '.join(sorted(columns))} itself")
    return substitute(node, {CLOSE: series})


def entry_called(name: str) -> Entry | None:
    if numbered := re.fullmatch(r"(?i)(?:alpha191_|gtja(?:191_|_alpha_?|_)?)(\d{1,3})", name):
        return ENTRIES.get(f"alpha191_{numbered[1]:0>3}")
    return _spellings().get(name.casefold())


def _line(name: str, line: str | None) -> Entry | None:
    """One line of an indicator that has several, as an entry of its own."""
    family = next((each for each in _DATA["indicators"] if name in each["names"]), None)
    if family is None:
        if line and (entry := entry_called(name)) and line.casefold() != name:
            raise FormulaError(f"{entry.signature} has one line only, so leave out .{line[:60]}")
        return entry_called(name)
    for spellings, template in family["lines"].items():
        if line is None or line.casefold() in spellings.split():
            return replace(ENTRIES[family["like"]], key=name.upper(), template=template)
    lines = ", ".join(spellings.split()[0].upper() for spellings in family["lines"])
    raise FormulaError(f"{name.upper()} has no line {str(line)[:60]!r}; it has {lines}")


@cache
def _spellings() -> dict[str, Entry]:
    return {name.casefold(): entry for entry in reversed(CATALOGUE) for name in entry.names} | ENTRIES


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
