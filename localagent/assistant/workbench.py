"""The tools with which the agent builds the factor that was asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from localagent.agent.tools import FreeText, Mistake, Tool
from localagent.assistant.doubts import doubts
from localagent.assistant.grammar import DefinedName, Formula, NewName, formula_rules
from localagent.catalogue import entries as catalogue
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.tree import Node

COLUMNS_SHOWN = 60


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:COLUMNS_SHOWN]) + (" and more" if len(names) > COLUMNS_SHOWN else "")


class Workbench(ABC):
    """What building and searching share. A tool's docstring is what the model is told about it."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.scope = Scope.of(engine.panel)
        self.factor: Node | None = None
        self.refusal: str | None = None

    @abstractmethod
    def tools(self) -> Sequence[Tool]:
        """Every tool, offered now or not."""

    @abstractmethod
    def offered(self) -> Sequence[Tool]: ...

    @property
    def ended(self) -> bool:
        return self.factor is not None or self.refusal is not None

    def argument_rules(self) -> str:
        return formula_rules(self.scope)

    def look(self) -> str:
        """See the size and columns of the data."""
        frame = self.engine.panel.frame
        stocks, days = frame["symbol"].n_unique(), frame["date"].n_unique()
        text = f"{stocks} stocks, {days} days. Columns: {listed((*self.scope.numeric, 'returns'))}."
        for name in self.scope.text[:3]:
            groups = frame[name].drop_nulls().unique().sort()
            text += f" {name} has {len(groups)} groups, such as {', '.join(repr(g[:40]) for g in groups[:3])}."
        return text

    def lookup(self, query: FreeText) -> str:
        """Find the formula of a named indicator."""
        entries = catalogue.lookup(query, self.scope)
        lines = [f"{entry.english[0]}: {entry.formula_for(self.scope)}" for entry in entries]
        return "\n".join(lines) or "Nothing found."

    def decline(self, reason: FreeText) -> str:
        """Give up, only if the request is not about a stock factor or needs a column that the data lacks."""
        self.refusal = reason
        return "Declined."

    def _parsed(self, formula: str) -> Node:
        try:
            return parse(formula, self.scope)
        except FormulaError as error:
            raise Mistake(f"{error}.") from error


class BuildBench(Workbench):
    """No predictive score is shown here, so the model cannot drift from the request toward what scores well."""

    def __init__(self, engine: Engine, request: str | None) -> None:
        """Each candidate is checked against `request`, if there is one."""
        super().__init__(engine)
        self._request = request
        self._doubted: set[Node] = set()
        self._stuck = False

    def tools(self) -> Sequence[Tool]:
        return [Tool.of(tool) for tool in (self.look, self.lookup, self.apply, self.check, self.finish, self.decline)]

    def offered(self) -> Sequence[Tool]:
        if self._stuck:  # A model that answers a doubt with the same formula would go on so until the step limit.
            return [Tool.of(self.finish), Tool.of(self.decline)]
        return [tool for tool in self.tools() if self.scope.defined or "DEFINED_NAME" not in tool.rules.values()]

    def apply(self, formula: Formula, name: NewName) -> str:
        """Compute a formula and name the result, which later formulas may use."""
        node = self._parsed(formula)
        values = self.engine.values(node)
        if values.null_count() == len(values):
            raise Mistake(f"{name} has no values. Check for division by zero, or a window longer than the data.")
        if values.min() == values.max():
            raise Mistake(f"{name} has the same value everywhere. Use a column, and terms that do not cancel.")
        self.scope = replace(self.scope, defined={**self.scope.defined, name: node})
        found = doubts(self._request, node, Scope.of(self.engine.panel)) if self._request else []
        if found:
            self._stuck = node in self._doubted
            self._doubted.add(node)
        return " ".join([f"{name} is computed, on {self._coverage(values)} of bars.", *(f"Doubt: {d}" for d in found)])

    def check(self, name: DefinedName) -> str:
        """See the coverage, spread and a few values of a named result."""
        values = self.engine.values(self._named(name))
        present = values.drop_nulls().to_numpy()
        low, middle, high = np.quantile(present, [0.05, 0.5, 0.95])
        some = ", ".join(f"{value:.4g}" for value in present[-3:])
        spread = f"5% below {low:.4g}, median {middle:.4g}, 5% above {high:.4g}"
        return f"{name} covers {self._coverage(values)} of bars; {spread}. Some values: {some}."

    def finish(self, name: DefinedName) -> str:
        """End, with the named result as the factor."""
        self.factor = self._named(name)
        return "Finished."

    def _named(self, name: str) -> Node:
        if name not in self.scope.defined:
            raise Mistake(f"{name} has not been computed. Apply a formula first.")
        return self.scope.defined[name]

    def _coverage(self, values: pl.Series) -> str:
        return f"{values.count() / self.engine.included.sum():.0%}"
