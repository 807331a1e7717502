"""What building a factor and searching for one share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from localagent.agent.loop import Exchange
from localagent.agent.tools import FreeText, Mistake, Tool
from localagent.assistant.results import Described, Ended, Found
from localagent.catalogue import entries as catalogue
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.tree import Node


class Workbench(ABC):
    """A tool's docstring is what the model is told about it."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.scope = Scope.of(engine.panel)
        self.transcript: list[Exchange] = []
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

    def look(self) -> Described:
        """See the size and columns of the data."""
        frame = self.engine.panel.frame
        groups = {name: frame[name].drop_nulls().unique().sort().to_list() for name in self.scope.text[:3]}
        return Described(frame["symbol"].n_unique(), frame["date"].n_unique(), (*self.scope.numeric, "returns"), groups)

    def lookup(self, query: FreeText) -> Found:
        """Find a named indicator, to call by name."""
        return Found(tuple(catalogue.lookup(query, self.scope)))

    def decline(self, reason: FreeText) -> Ended:
        """Give up, only if the request is no stock factor, or needs the future or a column that the data lacks."""
        self.refusal = reason
        return Ended.DECLINED

    def _parsed(self, formula: str) -> Node:
        try:
            return parse(formula, self.scope)
        except FormulaError as error:
            raise Mistake(f"{error}.") from error
