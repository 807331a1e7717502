"""What a search's tools return. Each becomes an observation through `str`."""

from collections.abc import Mapping
from dataclasses import dataclass

from localagent.formula.printer import to_text
from localagent.formula.tree import Node


@dataclass(frozen=True)
class Scored:
    node: Node
    repaired: bool
    score: float | None
    agreeing: int
    """In how many of the `periods` the score has its overall sign."""
    periods: int
    new: bool
    """False if it is too like a factor that the search must go beyond."""

    def __str__(self) -> str:
        start = f"Scored {to_text(self.node)}, its repaired form:" if self.repaired else "Scored"
        if self.score is None:
            return f"{start} nothing: it repeats a control or seldom varies. Refining will try variants."
        known = "" if self.new else "; too like a known factor"
        return f"{start} {self.score:+.3f}; {self.agreeing} of {self.periods} periods agree{known}."


@dataclass(frozen=True)
class Refined:
    trials: int
    score: float

    def __str__(self) -> str:
        return f"Refined: the best of {self.trials} formulas scores {self.score:+.3f}."


@dataclass(frozen=True)
class Explored:
    trials: int
    entered: tuple[Node, ...]
    """The new formulas that the set would now use."""
    lacking: tuple[str, ...]
    """The kinds of factor that it has none of."""
    refusals: Mapping[str, int]

    def __str__(self) -> str:
        entered = "; ".join(map(to_text, self.entered[:3]))
        notes = [f"Tried {self.trials} formulas: {f'the set took {entered}' if entered else 'none adds to the set'}."]
        notes += [f"{count} more were {cause}." for cause, count in self.refusals.items()]
        return " ".join([*notes, f"The set lacks {', '.join(self.lacking)}."] if self.lacking else notes)
