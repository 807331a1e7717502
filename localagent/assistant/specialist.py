"""The specialist model's prompt, rendered by these functions for training and for use.

It is as short as it can be: the indicators that the request names, the unusual columns that it seems to mean, the
earlier factor, the request, and the steps so far. A change of layout needs a new version and model.
"""

import re
from collections.abc import Sequence

from localagent.agent.turn import Turn
from localagent.assistant.names import EARLIER, USUAL_COLUMNS, called_entries
from localagent.assistant.rescaling import rescalings_in_words
from localagent.assistant.results import call_of
from localagent.formula.checker import Scope
from localagent.request.reading import ORDINARY_COLUMNS, Reading, paraphrase, text_of_parts
from localagent.request.vocabulary import simplified

PROMPT_VERSION = "3"
PROPOSALS = 3
"""How many scored proposals the specialist makes before it refines."""
REASONS = {
    "other": "this is not a stock factor",
    "future": "it needs prices that are not yet known",
    "intraday": "daily bars cannot show it",
    "edit": "no earlier factor is there to change: give one with --from",
}
GIVING_UP = "no formula that it tried has values on this data"

# The model all but erases its first token, so that must not be the request's.
_OPENING = "Task:\n"
_VALUES = re.compile(r'"(?:thought|formula|reason)":"([^"]*)("?)')
VALUE_OPENING = '":"'
_MAX_HINTS = 3
_MAX_COLUMNS = 6
_GROUP_WORDS = r"sector|industry|group|peer|neutral"
_VAGUE_WORDS = {
    *ORDINARY_COLUMNS,
    "return",
    "price",
    "change",
    "percent",
    "daily",
    "day",
    "rate",
    "ratio",
    "to",
    "of",
    "is",
}


def opening(reading: Reading, scope: Scope, earlier: str | None, search: bool, hints: bool = True) -> str:
    entries = called_entries(reading)[:_MAX_HINTS] if hints else []
    columns = _columns_meant(reading, scope)
    lines = [
        " ".join(map(call_of, entries)),
        columns and f"has {' '.join(columns)}",
        earlier and f"{EARLIER} = {earlier}",
        earlier and rescalings_in_words(reading, earlier),
        # Word by word, Chinese loses its grammar. English does not, so its paraphrase is enough.
        reading.language == "zh" and simplified(text_of_parts(reading.parts)),
        reading.words,
        "search" * search,
    ]
    return _OPENING + "".join(f"{line}\n" for line in lines if line)


def pieces_of(turn: str) -> list[str]:
    """What the model reads of a turn, or of the beginning of one."""
    values = _VALUES.findall(turn)
    return [piece for place, value in enumerate(values) for piece in (VALUE_OPENING * bool(place), *value) if piece]


def passage_of(turn: Turn) -> Sequence[str]:
    """A finished turn, with the name of its step."""
    name = turn.action_input.get("name")
    return [*pieces_of(turn.as_written()), f" {name}\n" if name else "\n"]


def _columns_meant(reading: Reading, scope: Scope) -> list[str]:
    words, stems = reading.words, _stems(reading.words)
    own = [name for name in scope.numeric if name not in (*ORDINARY_COLUMNS, *USUAL_COLUMNS)]
    numeric = [name for name in reading.columns if name not in (*scope.text, *USUAL_COLUMNS)]
    numeric += [
        name for name in own if name not in numeric and not name.startswith("benchmark_") and _meant(name, stems)
    ]
    groups = [name for name in scope.text if re.search(rf"\b{re.escape(name)}\b", words) and name != "name"]
    if not groups and re.search(_GROUP_WORDS, words):
        groups = sorted(scope.text, key=lambda name: not re.search(_GROUP_WORDS, paraphrase(name.replace("_", " "))))[
            :1
        ]
    return numeric[:_MAX_COLUMNS] + groups[:2]


def _meant(column: str, stems: set[str]) -> bool:
    return column in stems or not stems.isdisjoint(_stems(paraphrase(column.replace("_", " "))))


def _stems(words: str) -> set[str]:
    found = set(re.findall(r"\b[^\W\d]\w*", words)) - _VAGUE_WORDS - {"s"}
    return found | {word[:6] for word in found}
