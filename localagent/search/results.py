"""What a search's tools return. Each becomes an observation through `str`."""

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
