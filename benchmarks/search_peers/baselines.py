"""The classic factors, chosen on the search period under the search's own rules."""

from contextlib import suppress

from localagent.catalogue.entries import CATALOGUE
from localagent.combine.evaluator import Evaluator
from localagent.combine.pool import blended, exact_pool
from localagent.combine.sample import Sample
from localagent.combine.trees import negated
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.tree import Node, call
from localagent.scoring.scorer import mean_of
from localagent.search.holdout import MIN_COVERAGE
from localagent.search.units import UnitError, Units

SHORTLIST = 40


def classics(evaluator: Evaluator, terms: int) -> tuple[Node, Node]:
    """The best catalogue entry, and the best blend of so many that forward selection finds."""
    engine, scores = evaluator.scorer.engine, dict[Node, float]()
    units, scope = Units.of(engine.panel), Scope.of(engine.panel)
    for entry in CATALOGUE:
        with suppress(InputError, UnitError):
            node = units.repaired(entry.tree(scope, {}))
            if engine.values(node).count() >= MIN_COVERAGE * engine.included.sum():
                scores[node] = mean_of(evaluator.daily(node)) or 0.0
    best = sorted(scores, key=lambda node: -abs(scores[node]))[:SHORTLIST]
    pool, chosen = exact_pool(Sample(evaluator, evaluator.dates[::3]), [call("rank", node) for node in best]), [0]
    while len(chosen) < terms:
        others = (place for place in range(len(best)) if place not in chosen)
        chosen.append(max(others, key=lambda place: pool.daily(pool.weights([*chosen, place])).mean()))
    single = best[0] if scores[best[0]] > 0 else negated(best[0])
    return single, blended(evaluator, [best[place] for place in chosen])[0]
