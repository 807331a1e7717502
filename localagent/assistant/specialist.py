"""The specialist model's prompt, rendered by this one function for training and for use.

It is as short as it can be: catalogue formulas for the indicators that the request names, the unusual columns
that it seems to mean, the glossed request, and what the last steps found.
A change of layout needs a new version and model.
"""

import re
from collections.abc import Iterator, Sequence

from localagent.agent.loop import MISTAKE
from localagent.agent.turn import Step, Turn
from localagent.assistant.doubts import MAX_DOUBTS, doubts
from localagent.catalogue.entries import Entry, named_in, words_of
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.parser import parse
from localagent.request.vocabulary import UNKNOWN, paraphrase

PROMPT_VERSION = "1"
PROPOSALS = 3
"""How many scored proposals the specialist makes before it refines."""

# The model all but erases its first token, so that must not be the request's.
_OPENING = "Task:\n"
_NATS_A_DOUBT = 4.0
_MAX_HINTS = 2
_MAX_COLUMNS = 6
_STEPS_SHOWN = 2
_STANDARD = ("open", "high", "low", "close", "volume", "amount", "vwap", "sector", "industry")
_MEANT_BY = {"amount": r"amount|dollar|turnover(?! rate)|liquid|money|notional|vwap", "vwap": r"vwap|average price"}
_GROUP_WORDS = r"sector|industry|group|peer|neutral"
_VAGUE_WORDS = {*_STANDARD, "return", "price", "change", "percent", "daily", "day", "rate", "ratio", "to", "of", "is"}
# The model knows these by heart, and they occur in too many requests to be worth a line each.
_KNOWN_BY_HEART = frozenset(
    "momentum reversal volatility sma ema wma win_rate skewness kurtosis dollar_volume average_volume trend_slope "  # noqa: SIM905
    "trend_rsquare up_streak down_streak average_turnover log_return overnight_return intraday_return".split()
)


def specialist_prompt(request: str, scope: Scope, steps: Sequence[Step], search: bool) -> str:
    if settled := _settled(steps):
        return f"{_OPENING}{settled}\n"
    hints = []
    for entry in [entry for entry in named_in(request, scope) if entry.key not in _KNOWN_BY_HEART][:_MAX_HINTS]:
        name = max((name for name in entry.names if words_of(name) in words_of(request)), key=len)
        if UNKNOWN in paraphrase(name):
            request, name = request.replace(name, f" {entry.english[0]} "), entry.english[0]
        hints.append(f"{paraphrase(name)}{_defaults(entry)} = {entry.formula_for(scope)}")
    words = paraphrase(request, verbatim=[name for name in (*scope.numeric, *scope.text) if name not in _STANDARD])
    columns = _columns_meant(words, scope)
    lines = [*hints, *([f"has {' '.join(columns)}"] if columns else []), words]
    lines += ["search", *_search_steps(steps)] if search else map(_outcome, steps[-_STEPS_SHOWN:])
    return _OPENING + "\n".join(lines) + "\n"


def doubt_cost(turn: Turn, request: str, scope: Scope) -> float:
    """How much likelier than a draft without doubts this one must be, in nats, to be preferred."""
    if turn.action != "apply":
        return 0.0
    try:
        return _NATS_A_DOUBT * len(doubts(request, parse(turn.action_input["formula"], scope), scope))
    except FormulaError:
        return _NATS_A_DOUBT * MAX_DOUBTS


def _settled(steps: Sequence[Step]) -> str | None:
    """The whole prompt when nothing is left to write, so that the request need not be read again."""
    computed = [step for step in steps if step.action == "apply" and not step.observation.startswith(MISTAKE)]
    if computed and (computed[0] is not steps[-1] or not _doubts(computed[0])):
        # A doubt earns one more try, and then the less doubted formula stands.
        doubts_by_name = {step.action_input["name"]: len(_doubts(step)) for step in computed}
        return f"{min(doubts_by_name, key=doubts_by_name.__getitem__)} ok"
    if not steps or steps[-1].observation.startswith(MISTAKE):
        return None
    if steps[-1].action == "refine":
        return "refined"
    scored = sum(step.observation.startswith("Scored") for step in steps)
    return "scored" if scored >= PROPOSALS else None


def _defaults(entry: Entry) -> str:
    """A lone default can be read off the formula."""
    return f"({', '.join(f'{value:g}' for value in entry.defaults.values())})" if len(entry.defaults) > 1 else ""


def _columns_meant(words: str, scope: Scope) -> list[str]:
    stems = _stems(words)
    numeric = [
        name
        for name in scope.numeric
        if (re.search(_MEANT_BY[name], words) if name in _MEANT_BY else name not in _STANDARD and _meant(name, stems))
    ]
    numeric.sort(key=lambda name: name not in words)
    groups = [name for name in scope.text if name in words or _meant(name, stems)]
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


def _search_steps(steps: Sequence[Step]) -> Iterator[str]:
    """Scores are left out, since refining follows them, and so are failed proposals, which the model would copy."""
    for step in steps:
        if step.observation.startswith("Scored"):
            yield step.action_input["formula"]
        elif step.action == "lookup":
            yield _outcome(step)


def _doubts(step: Step) -> list[str]:
    found = re.findall(r"Doubt: the (request|formula) has (?:an? )?(.+?), but", step.observation)
    return [f"{'needs' if owner == 'request' else 'not'} {thing}" for owner, thing in found]


def _outcome(step: Step) -> str:
    """A faulty formula is not shown, because the model would copy it."""
    if step.observation.startswith(MISTAKE):
        return step.observation.split(". ")[0].removesuffix(".")
    if step.action == "apply":
        return "Doubt: " + ", ".join(_doubts(step))
    if step.action == "lookup":
        return "found " + step.observation.splitlines()[0].replace(": ", " = ", 1)
    return f"{step.action} done"
