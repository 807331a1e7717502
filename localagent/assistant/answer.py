"""Whether a finished factor is the one that was asked for, or only a guess."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from localagent.agent.turn import Turn
from localagent.assistant.doubts import assumed_numbers
from localagent.assistant.results import Computed
from localagent.assistant.session import Session
from localagent.assistant.thoughts import QUOTING, WHOLE
from localagent.catalogue.entries import ENTRIES
from localagent.errors import InputError
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node, substitute
from localagent.scoring.sameness import same_factor

SURE = 0.6
"""The least chance, by the model's own account, at which a factor is saved without asking."""
_MOST_ALTERNATIVES = 3
_LEAST_WEIGHED = 0.05
_SAYS_THE_SIGN = re.compile(r"negat|minus|-|opposite|sign|flip|inver")


@dataclass(frozen=True)
class Answer:
    factor: Node
    chance: float
    """That the model gave this factor, counting the other drafts that have the same values."""
    doubts: tuple[str, ...]
    unplaced: tuple[str, ...]
    """The request's clauses that the factor does not use in full."""
    alternatives: tuple[str, ...]
    assumptions: tuple[str, ...]

    @property
    def sure(self) -> bool:
        return not self.doubts


def answer_of(session: Session) -> Answer:
    assert session.factor is not None and session.result is not None
    used = session.steps_of(session.result)
    taken = [
        (each.turn, each.result)
        for each in session.transcript
        if isinstance(each.result, Computed) and each.turn.action == "apply" and each.result.name in used
    ]
    chance, rivals = 1.0, dict[str, float]()
    for turn, _ in taken:
        agreeing, others = _agreement(session, session.factor, turn)
        chance, rivals = chance * agreeing, rivals | others
    found = session.doubts(session.result)
    left_out = _left_out(session, [turn.thought for turn, _ in taken])
    doubts = [*map(str, found), *(f"the step for {words!r} was left out." for words in left_out)]
    for _, step in taken:
        if step.spread.holds in (0, 1) and (step.name != session.result or len(taken) == 1):  # All at once may be rare.
            doubts.append(
                f"{session.written[step.name]} holds on {'every' if step.spread.holds else 'no'} bar of this data."
            )
    if chance < SURE:
        doubts.append(f"the model gave this formula a chance of only {chance:.0%}.")
    return Answer(
        factor=session.factor,
        chance=chance,
        doubts=tuple(doubts),
        unplaced=tuple(dict.fromkeys([*(doubt.clause for doubt in found if doubt.clause), *left_out])),
        alternatives=tuple(sorted(rivals, key=lambda rival: -rivals[rival])[:_MOST_ALTERNATIVES]),
        assumptions=tuple(dict.fromkeys(_assumptions(session, [session.written[name] for name in used]))),
    )


def _left_out(session: Session, used: list[str]) -> list[str]:
    """The words that some step took up, and that none of the steps with the `used` thoughts does."""
    thoughts = dict.fromkeys(each.turn.thought for each in session.transcript if each.turn.thought.startswith(QUOTING))
    quotes = (thought.removeprefix(QUOTING) for thought in thoughts)
    return [] if WHOLE.text in used else [quote for quote in quotes if not any(quote in thought for thought in used)]


def _agreement(session: Session, factor: Node, turn: Turn) -> tuple[float, dict[str, float]]:
    """The chance of the drafts of one step that lead to the same values, and what the other drafts lead to."""
    written, step = turn.action_input["formula"], session.scope.defined[turn.action_input["name"]]
    agreeing, unchanged, others = turn.drafts.get(written, 1.0), 0.0, {}
    for formula, chance in turn.drafts.items():
        with suppress(InputError):
            if formula != written:
                rival = substitute(factor, {step: parse(formula, session.scope)})
                if rival == session.earlier:  # No answer to a follow-up, and so no rival.
                    unchanged += chance
                elif same_factor(session.engine.values(rival), session.engine.values(factor)):
                    agreeing += chance
                else:
                    others[to_text(rival)] = chance
    return min(agreeing / max(1 - unchanged, _LEAST_WEIGHED), 1.0), others


def _assumptions(session: Session, formulas: list[str]) -> Iterator[str]:
    reading, text = session.reading, " ".join(formulas)
    for quantity in reading.quantities:
        if quantity.span and re.search(rf"\b{quantity.value:g}\b", text):
            yield f"{quantity.span} as {quantity.value:g} bars"
    earlier = session.inherited.numbers
    yield from (f"a window of {window:g} bars" for window in assumed_numbers(reading, text) if window not in earlier)
    for key, given in re.findall(r"(\w+)\(([\d., ]*)\)", text):
        defaults = list(ENTRIES[key].defaults.items())[len(re.findall(r"[\d.]+", given)) :] if key in ENTRIES else []
        if defaults:
            yield f"{key} with {', '.join(f'{name}={value:g}' for name, value in defaults)}"
    for name, node in session.stand_ins.items():
        if re.search(rf"\b{name}\b", text):
            yield f"{name} as {to_text(node)}"
    if formulas[-1].startswith("-") and not _SAYS_THE_SIGN.search(reading.words):
        yield "a minus sign, so that low values rank first"
