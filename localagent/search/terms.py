"""Choosing a few products of ranks whose sum comes closest to a forecast."""

from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from localagent.combine.pool import rank_term
from localagent.combine.sample import Matrix, Places
from localagent.combine.trees import negated, size
from localagent.formula.readback import Language, read_back
from localagent.formula.tree import Node, call
from localagent.panel.panel import Frequency
from localagent.search.collection import Candidate, Collection

BARS = 12_000
MAX_RANKS = 3
MAX_TERM_SIZE = 22
SIZE_DISCOUNT = 0.99
"""A term's gain is multiplied by this for each operator or name in it."""
PASSES, PAIRS_EVERY = 2, 5
HIGH, MIDDLE, LOW = 0.5, 0.0, -0.5
_SIDES = {
    "en": {HIGH: "the rank of {}", MIDDLE: "the centred rank of {}", LOW: "the reverse rank of {}"},
    "zh": {HIGH: "（{}）的排名", MIDDLE: "（{}）的居中排名", LOW: "（{}）的倒序排名"},
}
_POWERS = {"en": ("{}", "the square of {}", "the cube of {}"), "zh": ("{}", "{}的平方", "{}的立方")}
_TIMES = {"en": "; times ", "zh": "，乘以"}


class Rank(NamedTuple):
    """A candidate's centred rank plus `shift`: its rank, its distance from the middle, or its rank from the top."""

    candidate: int
    shift: float


Term = tuple[Rank, ...]
"""Their product."""


class TermFinder:
    def __init__(self, collection: Collection) -> None:
        bars = collection.probes[:BARS]
        self._ranks = np.stack([candidate.ranks(bars) for candidate in collection.candidates])
        self._squares = np.square(self._ranks)
        self._sizes = np.array([size(candidate.node) + 2 for candidate in collection.candidates])
        self._controls = [np.ones(len(bars), np.float32), *(each.take(bars) for each in collection.sample.controls)]

    def singles(self, forecast: Matrix, count: int) -> list[Term]:
        """Forward selection among ranks and their cubes. A cube singles out one end, where most effects lie."""
        shapes = [(HIGH,), (HIGH,) * 3, (LOW,) * 3]
        cubed = ((self._ranks + np.float32(shift)) for shift in (HIGH, LOW))
        values = np.concatenate([self._ranks, *(each * each * each for each in cubed)])
        discounts = SIZE_DISCOUNT ** np.concatenate([self._sizes + 4 * (len(shape) > 1) for shape in shapes])
        basis, left = self._unexplained(forecast, [])
        products = values @ basis.T
        whole = np.vecdot(values, values) - products[:, 0] ** 2
        free, terms = whole - np.square(products[:, 1:]).sum(axis=1), list[Term]()
        while len(terms) < count and (usable := free > 0.01 * whole + 1e-3).any():
            best = int(
                np.where(usable, (values @ left) ** 2 / (abs(free) + 0.02 * whole + 1e-3) * discounts, -1).argmax()
            )
            shape, candidate = divmod(best, len(self._ranks))
            terms.append(tuple(Rank(candidate, shift) for shift in shapes[shape]))
            direction = values[best] - (basis @ values[best]) @ basis
            direction /= np.linalg.norm(direction)
            basis, left = np.vstack([basis, direction]), left - (left @ direction) * direction
            free -= (values @ direction) ** 2
        return terms

    def products(self, forecast: Matrix, terms: Sequence[Term]) -> list[Term]:
        """Replace each term in turn by the best product that is found by adding or swapping one rank at a time."""
        terms = list(terms)
        for turn in range(PASSES * len(terms)):
            old = terms.pop(0)
            rows = np.vstack(self._unexplained(forecast, terms))
            options = [(self._gain(rows, old), old), self._extended(rows, ())]
            fresh = options[1][1][0].candidate
            starts = [(Rank(fresh, HIGH),), (Rank(fresh, LOW),), old[1:] or old, old[:1]]
            if turn % PAIRS_EVERY == 0:
                starts.append((Rank(self._most_interacting(rows[-1]), MIDDLE),))
            for term in dict.fromkeys(starts):
                while len(term) < MAX_RANKS:
                    options.append(self._extended(rows, term))
                    term = options[-1][1]
            options.append(self._extended(rows, max(options)[1][1:]))
            terms.append(max(options)[1])
        return terms

    def _most_interacting(self, left: Matrix) -> int:
        """One of the pair whose centred product best explains what is left. Neither need do anything alone."""
        crossed = abs((self._ranks * left) @ self._ranks.T)
        return int(np.triu(crossed, 1).max(axis=1).argmax())

    def _value(self, term: Term) -> Matrix:
        return reduce(np.multiply, (self._ranks[i] + np.float32(shift) for i, shift in term), self._controls[0])

    def _size(self, term: Term) -> int:
        return int(sum(self._sizes[rank.candidate] for rank in set(term))) + len(term) - len(set(term))

    def _unexplained(self, forecast: Matrix, terms: Sequence[Term]) -> tuple[Matrix, Matrix]:
        """An orthonormal basis of the controls and the terms, the constant first, and what it leaves."""
        spanning = np.stack([*self._controls, *map(self._value, terms)]).astype(np.float64)
        products = spanning @ spanning.T
        factor = np.linalg.cholesky(products + 1e-6 * np.eye(len(products)))
        basis = (np.linalg.inv(factor) @ spanning).astype(np.float32)
        target = forecast[: basis.shape[1]]
        return basis, target - (basis @ target) @ basis

    def _gain(self, rows: Matrix, term: Term) -> float:
        value = self._value(term)
        return float(_gains((rows @ value)[None], value @ value)[0] * SIZE_DISCOUNT ** self._size(term))

    def _extended(self, rows: Matrix, term: Term) -> tuple[float, Term]:
        """The best term with one more rank, and its gain. One product of matrices tries every candidate."""
        value = self._value(term)
        weights = np.square(value)
        crossed = self._ranks @ np.vstack([rows * value, weights]).T
        own, squares = rows @ value, self._squares @ weights
        options = []
        for shift in (HIGH, MIDDLE, LOW) if term else (HIGH,):
            sizes = self._size(term) + self._sizes
            for rank in term:
                if rank.shift == shift:
                    sizes[rank.candidate] = self._size(term) + 1
            lengths = squares + 2 * shift * crossed[:, -1] + shift**2 * weights.sum()
            gains = _gains(crossed[:, :-1] + shift * own, lengths) * SIZE_DISCOUNT**sizes * (sizes <= MAX_TERM_SIZE)
            options.append((float(gains.max()), (*term, Rank(int(gains.argmax()), shift))))
        return max(options)


def _gains(products: Matrix, lengths: Matrix) -> Matrix:
    """The fall in squared error, from each new column's products with the basis and, last, with what is left."""
    whole = lengths - products[:, 0] ** 2
    free = abs(whole - np.square(products[:, 1:-1]).sum(axis=1))
    gains: Matrix = products[:, -1] ** 2 / (free + 0.01 * abs(whole) + 1e-3)
    return gains


def values_of(term: Term, candidates: Sequence[Candidate], places: Places | None = None) -> Matrix:
    return reduce(np.multiply, (candidates[i].ranks(places) + np.float32(shift) for i, shift in term))


def formula_of(term: Term, candidates: Sequence[Candidate]) -> Node:
    """Equal to the term's values, up to sign."""

    def written(rank: Rank, power: int) -> Node:
        candidate = candidates[rank.candidate]
        node = rank_term(negated(candidate.node) if rank.shift == LOW else candidate.node, candidate.coverage)
        node = call("-", node, 0.5) if rank.shift == MIDDLE else node
        return call("**", node, power) if power > 1 else node

    return reduce(partial(call, "*"), (written(*pair) for pair in Counter(term).items()))


def reading_of(ranks: Sequence[tuple[Node, float]], language: Language, frequency: Frequency) -> str:
    """A term in words, from each of its ranks' formula and shift. Its expression's own reading is twice as long."""
    return _TIMES[language].join(
        _POWERS[language][power - 1].format(_SIDES[language][shift].format(read_back(node, language, frequency)))
        for (node, shift), power in Counter(ranks).items()
    )
