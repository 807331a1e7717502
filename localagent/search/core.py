"""The part of a proposal that its variants must keep to count as the same idea."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from localagent.combine.sample import Matrix
from localagent.combine.trees import size, with_windows
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Measure
from localagent.formula.tree import Call, Name, Node, call, parts
from localagent.search.theme import Theme

MIN_LIKENESS = 0.3
MIN_SHARE_OF_CONTROL = 0.65
"""Plain `amount` is a little like abnormal volume, but it is far more like the liquidity style."""
MOSTLY_A_CONTROL = 0.5
MAX_TERM_SIZE = 11
GROWTH = 4
"""How much a proposal may grow if it is already near MAX_TERM_SIZE or past it."""

INPUT_OF = {"close": "price", "vwap": "price", "returns": "price", "volume": "activity", "amount": "activity"}
INPUTS = set(INPUT_OF.values())
STATISTICS = {
    Measure(name) for name in ("co-movement", "dispersion", "extreme", "asymmetry", "tails", "fit", "lag", "run")
}
AUXILIARY = {*INPUTS, "dispersion", "extreme", "lag", "column open", "column high", "column low"}
"""What a variant may add, to weight, scale or time its seed. Anything else would bring in another idea."""


@dataclass(frozen=True, eq=False)
class Core:
    """A variant must be written with the same ingredients, and order stocks somewhat as the proposal does."""

    ingredients: frozenset[str]
    largest: int
    sketches: tuple[Matrix, ...]
    """Of the proposal at several time scales, since choosing the scale is the search's job."""
    theme: Theme
    other_styles: tuple[Matrix, ...]
    """The controls that the proposal is not. A variant must be more like the proposal than like any of them."""

    @classmethod
    def of(
        cls,
        proposal: Node,
        sketch: Callable[[Node], Matrix],
        controls: Sequence[Matrix],
        longest_window: int,
        theme: Theme,
    ) -> "Core":
        def stretched(factor: float) -> Node:
            return with_windows(proposal, lambda window: 1 if window == 1 else min(window * factor, longest_window))

        scales = (proposal, stretched(1 / 4), stretched(3), call("ts_mean", proposal, min(20, longest_window)))
        largest = max(MAX_TERM_SIZE, size(proposal) + GROWTH)
        sketches = tuple(sketch(node) for node in scales)
        others = (style for style in controls if _likeness(style, sketches) < MOSTLY_A_CONTROL)
        return cls(ingredients(proposal), largest, sketches, theme, tuple(others))

    def written_into(self, node: Node) -> bool:
        found = ingredients(node)
        if found - self.ingredients - AUXILIARY or self.theme.lacking_in(node):
            return False
        return size(node) <= self.largest and self.ingredients <= found

    def resembles(self, sketch: Matrix, controls: Sequence[Matrix]) -> bool:
        rivals = MIN_SHARE_OF_CONTROL * _likeness(sketch, controls), _likeness(sketch, self.other_styles)
        return _likeness(sketch, self.sketches) >= max(MIN_LIKENESS, *rivals)

    def admits(self, node: Node, sketch: Matrix, controls: Sequence[Matrix]) -> bool:
        """The looser test for a proposal, which may take another approach: the same inputs, and not just a control."""
        to_controls = _likeness(sketch, controls)
        return self.ingredients & INPUTS <= ingredients(node) and (
            to_controls < MOSTLY_A_CONTROL or _likeness(sketch, self.sketches) >= MIN_SHARE_OF_CONTROL * to_controls
        )


def _likeness(sketch: Matrix, others: Sequence[Matrix]) -> float:
    return max((abs(float(sketch @ other)) for other in others), default=0)


def ingredients(node: Node) -> frozenset[str]:
    """What a formula reads, and the kinds of statistic it takes. Averaging and scaling are not part of an idea."""
    found: set[str] = set()
    for part in parts(node):
        if isinstance(part, Name):
            found.add(INPUT_OF.get(part.name, f"column {part.name}"))
            if part.name in ("open", "high", "low"):
                found.add("price")
        elif isinstance(part, Call) and (measure := OPERATORS[part.operator].measures) and measure in STATISTICS:
            found.add(measure.value)
    return frozenset(found)
