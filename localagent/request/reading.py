"""The one reading of a request that the prompts, the checks and the search all share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from localagent.catalogue.entries import Entry, named_in, words_of
from localagent.formula.checker import Scope
from localagent.formula.readback import Language
from localagent.request import mentions
from localagent.request.clauses import clauses_of, tidied, with_parameters
from localagent.request.idioms import with_comparisons
from localagent.request.mentions import Mention
from localagent.request.quantities import Quantity, stated_bars
from localagent.request.vocabulary import UNKNOWN, is_chinese, restated, simplified

ORDINARY_COLUMNS = ("open", "high", "low", "close", "volume", "amount", "vwap", "sector", "industry")
MAX_PARTS = 16
# As in "turnover ratio, meaning volume over its average".
_DEFINED = r"(?:{}) ?(?:[=|(]|is|as)[^|]{{0,30}}(volume|close) (divided|over|times|[/*])"


@dataclass(frozen=True)
class Part:
    text: str
    """As the user wrote it."""
    words: str
    """In the small vocabulary, with quantities as plain numbers and bars."""
    link: str
    quantities: tuple[Quantity, ...]

    @property
    def asked(self) -> str:
        """The words, less what they name only to do without it."""
        return mentions.SET_ASIDE.sub("", self.words)

    @property
    def mentions(self) -> tuple[Mention, ...]:
        return tuple(mention for mention in mentions.MENTIONS if mention.made_in(self.asked))


@dataclass(frozen=True)
class Reading:
    text: str
    language: Language
    parts: tuple[Part, ...]
    entries: tuple[Entry, ...]
    """The catalogue's entries that it names."""
    columns: tuple[str, ...]
    """The data's own columns, and the library's factors, that it names letter for letter."""

    @property
    def words(self) -> str:
        return words_of_parts(self.parts)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return tuple(quantity for part in self.parts for quantity in part.quantities)

    @property
    def about_the_future(self) -> str | None:
        """The clause that asks for a value which is not yet known. A motive, such as a hope of gains, does not."""
        if mentions.FORECAST.search(self.words):
            return None
        return next((part.text for part in self.parts if mentions.FUTURE.search(part.asked)), None)

    def is_title(self, part: Part) -> bool:
        """In "volume score: ...", what follows the colon is the request."""
        return len(self.parts) > 1 and part is self.parts[0] and self.parts[1].link == ": "

    def missing_data(self, scope: Scope) -> list[str]:
        """Data that it plainly needs, when no column could be it."""
        if self.columns or mentions.STANDS_IN.search(self.words):
            return []  # It may be explaining what a column holds, or what will do in its place.
        own = {name.lower() for name in scope.numeric if name not in ORDINARY_COLUMNS}
        asked = " | ".join(part.asked for part in self.parts)
        return [
            data.label
            for data in mentions.OTHER_DATA
            if data.made_in(asked) and not data.is_met(own) and not re.search(_DEFINED.format(data.wording), asked)
        ]


def read_request(request: str, scope: Scope) -> Reading:
    text = with_parameters(tidied(request))
    own = [name for name in (*scope.numeric, *scope.text, *scope.defined) if name not in ORDINARY_COLUMNS]
    entries = named_in(with_comparisons(simplified(text)), scope)
    parts = list(_parts(text, own, entries))
    if len(parts) > MAX_PARTS:  # The grammar of thoughts grows with the square of their number.
        rest = parts[MAX_PARTS - 1 :]
        quantities = tuple(quantity for part in rest for quantity in part.quantities)
        parts[MAX_PARTS - 1 :] = [Part(text_of_parts(rest), words_of_parts(rest), rest[0].link, quantities)]
    words = words_of_parts(parts)
    columns = [name for name in own if len(name) > 1 and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words)]
    return Reading(request, "zh" if is_chinese(request) else "en", tuple(parts), tuple(entries), tuple(columns))


def paraphrase(text: str, verbatim: Sequence[str] = ()) -> str:
    """The words alone, for text that is no request: an example to compare with, or a column's name."""
    return words_of_parts(list(_parts(with_parameters(tidied(text)), verbatim, ())))


def words_of_parts(parts: Sequence[Part]) -> str:
    return "".join(part.link * bool(place) + part.words for place, part in enumerate(parts))


def text_of_parts(parts: Sequence[Part]) -> str:
    return "".join(part.link * bool(place) + part.text for place, part in enumerate(parts))


def _parts(text: str, verbatim: Sequence[str], entries: Sequence[Entry]) -> Iterator[Part]:
    stated = stated_bars(
        re.sub(r"(?<=\d) ?(个|個)?(交易日|日|天)", " day", re.sub(r"[^\W\da-z_](?=\d)", " ", text.lower()))
    )
    monthly = bool(re.search("month|月", text, re.IGNORECASE))
    for clause in clauses_of(text):
        named = simplified(clause.text) if entries else clause.text
        for entry in entries:  # The vocabulary need not repeat the catalogue's Chinese.
            for name in sorted(entry.chinese, key=len, reverse=True):
                if words_of(name) in words_of(named) and UNKNOWN in restated(name)[0]:
                    named = named.replace(name, f" {entry.english[0]} ")
        words, quantities = restated(named, verbatim, stated, monthly)
        if words:
            yield Part(clause.text, words, clause.link, tuple(quantities))
