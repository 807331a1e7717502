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


def likeliest(
    draft_from: Callable[[Tokens], Draft],
    cost: Callable[[str], float],
    *,
    hasty: bool = False,
    on_draft: Callable[[str, float], None] | None = None,
) -> str:
    """The text with the least surprise plus `cost`, both in nats. When the model is sure, this is one greedy pass.

    A `hasty` search ends at the first draft that costs nothing. `on_draft` is told each draft and its surprise.
    """
    openings: list[tuple[float, Tokens]] = [(0.0, ())]
    best, least = "", math.inf
    for _ in range(MAX_DRAFTS):
        if not openings or openings[0][0] >= min(least, _NEGLIGIBLE):
            break
        surprise, tokens = heapq.heappop(openings)
        while surprise < least:
            draft = draft_from(tokens)
            if draft.logits is None:
                if on_draft:
                    on_draft(draft.text, surprise)
                if not (price := cost(draft.text)) and hasty:
                    return draft.text
                if surprise + price < least:
                    best, least = draft.text, surprise + price
                break
            (added, token), *others = _choices(draft.logits)
            if _ARGUMENTS in draft.text:
                for other_added, other in others:
                    heapq.heappush(openings, (surprise + other_added, (*draft.tokens, other)))
                surprise += added
            tokens = (*draft.tokens, token)
    return best


def _choices(logits: Logits) -> list[tuple[float, int]]:
    """The few likeliest tokens, each after its surprise."""
    near = np.flatnonzero(logits > logits.max() - _NEGLIGIBLE)
    total = np.logaddexp.reduce(logits[near], dtype=np.float64)
    return heapq.nsmallest(1 + _RUNNERS_UP, zip((total - logits[near]).tolist(), near.tolist(), strict=True))
