"""From the collection to the set: its size and shape are chosen on dates that the fitting did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from localagent.combine.evaluator import Evaluator
from localagent.combine.pool import Pool, exact_pool, rounded_weights
from localagent.combine.sample import Sample
from localagent.combine.trees import negated, weighted_sum
from localagent.formula.kernels.floats import Floats
from localagent.formula.limits import MAX_LENGTH
from localagent.formula.printer import to_text
from localagent.formula.tree import Node, call
from localagent.scoring.significance import newey_west
from localagent.search.collection import Candidate, Collection
from localagent.search.terms import LOW, MIDDLE, Term, TermFinder, formula_of, values_of

RIDGES = (0.2, 1.0, 5.0, 25.0)
TOLERANCE = 0.5
"""With plenty of data, a larger set is kept if it validates within this many standard errors of the best."""
RETURNS_A_MEMBER = 2000
"""Plenty, in forward returns that do not overlap."""
ALWAYS_ALLOWED = 20
"""A set may have more members only as far as the data is plenty for them."""
CROWDED, CLEAR_LEAD = 0.6, 1.5
LEAST_T, LEAST_T_WITH_PLENTY = 2.0, 1.0
"""Many members share each effect, so each looks weak alone, and dropping them all loses it."""
COVERED = 0.9
FIFTH = 0.2


@dataclass(frozen=True)
class Weighted:
    node: Node
    weight: float
    t: float
    loss: float
    ranks: tuple[tuple[Node, float], ...]
    """The formula and the shift of each rank in the product."""


@dataclass(frozen=True)
class FactorSet:
    node: Node
    members: tuple[Weighted, ...]
    validation_score: float
    neutral: bool
    """Whether the controls are regressed out in `node`."""

    @property
    def formulas(self) -> set[Node]:
        return {node for member in self.members for node, _ in member.ranks}


def select(collection: Collection, most: int, *, discover: bool) -> FactorSet | None:
    """A discovery may multiply ranks, and has the controls regressed out of its sum."""
    scorer, scorable = collection.sample.evaluator.scorer, collection.sample.evaluator.scorable
    affordable = int(scorable.sum() / scorer.horizon / RETURNS_A_MEMBER)
    most = min(most, max(affordable, ALWAYS_ALLOWED))
    regression, finder = collection.regression(RIDGES, interactions=discover), TermFinder(collection)
    forecast = regression.forecast(regression.weights)
    if not (path := finder.singles(forecast, most)):
        return None  # Every formula repeats a control.
    scores, horizon = _validated(collection, path, discover), scorer.horizon
    best = max(scores, key=np.mean)
    plentiful = affordable >= most
    tolerance = TOLERANCE if plentiful else 0
    count = max(size for size, daily in enumerate(scores, start=1) if _lead(best, daily, horizon) <= tolerance)
    validation, multiplied = scores[count - 1], False
    if discover:
        daily = _validated(collection, finder.products(forecast, path[: min(count + 1, most)]), discover)[-1]
        # A set with room to spare can hold each effect in a member of its own, which reads better.
        needed = -TOLERANCE if plentiful and count > CROWDED * most else CLEAR_LEAD
        if multiplied := _lead(daily, validation, horizon) > needed:
            count, validation = min(count + 1, most), daily

    forecast = regression.forecast(regression.refitted())
    terms = finder.singles(forecast, count)
    terms = finder.products(forecast, terms) if multiplied else terms
    least_t = LEAST_T_WITH_PLENTY if plentiful and discover else LEAST_T
    return _weighted(collection, terms, float(validation.mean()), least_t, discover)


def _validated(collection: Collection, terms: Sequence[Term], neutral: bool) -> list[Floats]:
    """The daily scores, on the dates left out, of the first term, the first two, and so on."""
    values = (values_of(term, collection.candidates) for term in terms)
    pool, fitting = Pool(collection.sample, values, len(terms), neutral=neutral), collection.fitting
    return [pool.daily(pool.weights(range(count + 1), fitting), ~fitting) for count in range(len(terms))]


def _lead(first: Floats, second: Floats, horizon: int) -> float:
    """In standard errors; infinite where there are too few dates to tell."""
    if test := newey_west(first - second, horizon):
        return test.t
    return math.copysign(math.inf, difference) if (difference := float((first - second).mean())) else 0.0


def _weighted(
    collection: Collection, terms: Sequence[Term], validation: float, least_t: float, neutral: bool
) -> FactorSet:
    """The weights come from every bar of the search period, and from the members as `eval` computes them."""
    evaluator, candidates = collection.sample.evaluator, collection.candidates
    nodes = [formula_of(term, candidates) for term in terms]
    # Long column names could make the sum too long to save. The last terms chosen add least.
    while len(nodes) > 1 and len(to_text(evaluator.neutral(weighted_sum([(-0.11, n) for n in nodes])))) > MAX_LENGTH:
        nodes.pop()
    pool = exact_pool(Sample(evaluator), nodes, neutral=neutral)
    kept = pool.pruned(range(len(nodes)), least_t)
    weights = rounded_weights(pool.weights(kept))
    ranks = [tuple((candidates[place].node, shift) for place, shift in term) for term in terms]
    figures = zip(kept, pool.steadiness(kept), pool.losses(kept), strict=True)
    members = [
        Weighted(nodes[i], weights[i] or 1.0, t, loss, ranks[i])
        for i, t, loss in figures
        if weights[i] or len(kept) == 1
    ]
    members.sort(key=lambda member: -member.loss)
    node = weighted_sum([(member.weight, member.node) for member in members])
    if len(kept) == 1 and not neutral and evaluator.objective != "ic":
        node = _plain(terms[kept[0]], candidates, members[0].weight) or node
    # A factor that loses money until its controls are removed is saved without them.
    neutral = bool(evaluator.controls) and (neutral or evaluator.uncontrolled(node) <= 0)
    return FactorSet(evaluator.neutral(node) if neutral else node, tuple(members), validation, neutral)


def _plain(term: Term, candidates: Sequence[Candidate], weight: float) -> Node | None:
    """A lone power of one rank orders stocks as the formula itself does."""
    shift, candidate = term[0].shift, candidates[term[0].candidate]
    if shift == MIDDLE or candidate.coverage < COVERED:
        return None
    return candidate.node if (weight > 0) != (shift == LOW) else negated(candidate.node)


def turnover(evaluator: Evaluator, member: Weighted) -> float:
    """The share of its best fifth that is replaced from one horizon to the next."""
    scorer = evaluator.scorer
    ranks = scorer.matrix(call("rank", member.node if member.weight > 0 else negated(member.node)))
    held = ranks[evaluator.dates[:: scorer.horizon]] > 1 - FIFTH
    return float((held[1:] & ~held[:-1]).sum() / max(held[1:].sum(), 1))
