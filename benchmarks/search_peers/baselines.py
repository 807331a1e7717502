"""Ways to pick a factor with no idea in mind. They use the search's own trials, so the same rules and fitness."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from localagent.catalogue.entries import CATALOGUE
from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.registry import Axis, Kind
from localagent.formula.tree import Call, Name, Node, Number
from localagent.search.edits import WINDOWS
from localagent.search.trials import Refusal, Trials

ELEMENT_WISE = ("+", "-", "*", "/", "/", "abs", "log", "sign", "max", "min", ">")
WIDER = tuple(name for name, operator in OPERATORS.items() if operator.axis is not Axis.ELEMENT)


def catalogue_formulas(scope: Scope) -> Iterator[Node]:
    return (parse(formula, scope) for entry in CATALOGUE if (formula := entry.formula_for(scope)))


def random_formulas(scope: Scope, seed: int) -> Iterator[Node]:
    """Trees up to four operators deep, with the windows that the search uses, up to 60."""
    random, windows = Random(seed), [window for window in WINDOWS if window <= 60]

    def argument(kind: Kind, depth: int) -> Node:
        if kind is Kind.GROUP:
            return Name(random.choice(scope.text or ("",)))
        if constants := {Kind.WINDOW: windows, Kind.FRACTION: (0.2, 0.8), Kind.POSITIVE: (3,)}.get(kind):
            return Number(float(random.choice(constants)))
        return tree(depth) if depth and random.random() < 0.6 else Name(random.choice((*scope.numeric, "returns")))

    def tree(depth: int) -> Node:
        operator = OPERATORS[random.choice(ELEMENT_WISE if random.random() < 0.35 else WIDER)]
        return Call(operator.name, tuple(argument(parameter.kind, depth - 1) for parameter in operator.parameters))

    while True:
        with suppress(FormulaError):
            check(node := tree(4), scope)
            yield node


def best_of(formulas: Iterator[Node], trials: Trials) -> Node:
    for node in formulas:
        if not trials.left:
            break
        with suppress(Refusal):
            trials.score(trials.sound(node))
    assert trials.best is not None
    return trials.best.signed
