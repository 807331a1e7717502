"""What the tools return. Each becomes words once, as the observation; nothing reads those words back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from localagent.assistant.doubts import Doubt
from localagent.catalogue.entries import Entry
from localagent.formula.kernels.floats import Floats

COLUMNS_SHOWN = 60
_SAMPLE = 20_000


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:COLUMNS_SHOWN]) + (" and more" if len(names) > COLUMNS_SHOWN else "")


def call_of(entry: Entry) -> str:
    """How a formula calls the entry, with its usual numbers."""
    return f"{entry.key}({', '.join(f'{value:g}' for value in entry.defaults.values())})"


class Ended(StrEnum):
    FINISHED = "Finished."
    DECLINED = "Declined."


@dataclass(frozen=True)
class Described:
    stocks: int
    days: int
    columns: tuple[str, ...]
    groups: Mapping[str, Sequence[str]]

    def __str__(self) -> str:
        text = f"{self.stocks} stocks, {self.days} days. Columns: {listed(self.columns)}."
        for name, labels in self.groups.items():
            text += f" {name} has {len(labels)} groups, such as {', '.join(repr(label[:40]) for label in labels[:3])}."
        return text


@dataclass(frozen=True)
class Found:
    entries: tuple[Entry, ...]

    def __str__(self) -> str:
        return "\n".join(f"{call_of(entry)}: {entry.meaning}" for entry in self.entries) or "Nothing found."


@dataclass(frozen=True)
class Spread:
    coverage: float
    holds: float | None
    """For a yes/no step, the share of its values that say yes."""
    quantiles: tuple[float, ...]
    """At 5%, 50% and 95%."""

    @classmethod
    def of(cls, present: Floats, bars: int, is_condition: bool) -> "Spread":
        sample = present[:: len(present) // _SAMPLE + 1]
        holds = float(np.mean(present != 0)) if is_condition else None
        return cls(len(present) / bars, holds, tuple(np.quantile(sample, [0.05, 0.5, 0.95]).tolist()))

    def __str__(self) -> str:
        if self.holds is not None:
            return f"holds on {self.holds * 100:.3g}% of bars"
        return "mostly from {0:.3g} to {2:.3g}, median {1:.3g}, on {3:.0%} of bars".format(
            *self.quantiles, self.coverage
        )


@dataclass(frozen=True)
class Computed:
    name: str
    words: str
    spread: Spread
    doubts: tuple[Doubt, ...] = ()
    unused: tuple[str, ...] = ()
    """The request's clauses that no step has used in full."""

    def __str__(self) -> str:
        doubts = "".join(f" Doubt: {doubt}" for doubt in self.doubts)
        unused = f" Still unused: {'; '.join(self.unused)}" if self.unused else ""
        return f"{self.name} is {self.words}; {self.spread}.{doubts}{unused}"
