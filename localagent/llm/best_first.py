"""The likeliest whole turn, which the likeliest token at each step may miss.

A formula opens with its last operation, so a small model often commits before it can tell. The mistake shows later,
as tokens that it finds unlikely.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_DRAFTS = 5
_RUNNERS_UP = 3
_WORTH_SEEING = 2.5  # A rival with one chance in twelve is drafted even if it cannot win, to see whether it agrees.
_NEGLIGIBLE = 7.0  # In nats: about one in a thousand.
# The action is left to greedy choice, or giving up would beat any formula in which the model hesitates.
_ARGUMENTS = '"action_input":{'

Tokens = tuple[int, ...]
Logits = NDArray[np.float32]


@dataclass(frozen=True)
class Draft:
    tokens: Tokens
    text: str
    logits: Logits | None
    """Of the next token, and minus infinity where it is not allowed. None once the draft is complete."""
    overruled: float = 0.0
    """By how many nats the model preferred a token that is not allowed."""


@dataclass(frozen=True)
class Weighed:
    text: str
    surprise: float
    cost: float
    """Both in nats."""


def weighed_drafts(
    draft_from: Callable[[Tokens], Draft], cost: Callable[[str], float], *, hasty: bool = False
) -> list[Weighed]:
    """Whole drafts, the least surprise plus `cost` first. When the model is sure, this is one greedy pass.

    A `hasty` search ends at the first draft that costs nothing.
    """
    openings: list[tuple[float, Tokens]] = [(0.0, ())]
    found: list[Weighed] = []
    for _ in range(MAX_DRAFTS):
        least = max(min((each.surprise + each.cost for each in found), default=math.inf), _WORTH_SEEING)
        if not openings or openings[0][0] >= min(least, _NEGLIGIBLE) or (hasty and found and not found[-1].cost):
            break
        surprise, tokens = heapq.heappop(openings)
        while surprise < least + _WORTH_SEEING:
            draft = draft_from(tokens)
            if draft.logits is None:
                found.append(Weighed(draft.text, surprise, cost(draft.text)))
                break
            (added, token), *others = _choices(draft.logits)
            if _ARGUMENTS in draft.text:
                surprise += draft.overruled
                for other_added, other in others:
                    heapq.heappush(openings, (surprise + other_added, (*draft.tokens, other)))
                surprise += added
            tokens = (*draft.tokens, token)
    return sorted(found, key=lambda each: each.surprise + each.cost)


def _choices(logits: Logits) -> list[tuple[float, int]]:
    """The few likeliest tokens, each after its surprise."""
    near = np.flatnonzero(logits > logits.max() - _NEGLIGIBLE)
    total = np.logaddexp.reduce(logits[near], dtype=np.float64)
    return heapq.nsmallest(1 + _RUNNERS_UP, zip((total - logits[near]).tolist(), near.tolist(), strict=True))
