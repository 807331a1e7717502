"""Formulas with blanks, as the dialects' functions and the catalogue's entries are written."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.native import Native
from localagent.formula.reader import Reader
from localagent.formula.tree import Node

# What to use, in this order, for a column that the panel lacks. There is none for vwap: amount / volume is not
# comparable with adjusted prices.
STAND_INS = {
    "amount": ("close * volume",),
    "sector": ("industry", "subindustry"),
    "industry": ("sector", "subindustry"),
    "subindustry": ("industry", "sector"),
}


class Template(Native):
    """Our notation, with the blanks filled in and stand-ins for missing columns."""

    def __init__(self, scope: Scope, blanks: Mapping[str, Node] | None = None) -> None:
        super().__init__(replace(scope, defined={}, indicators=None))
        self.blanks = blanks or {}

    def read(self, text: str) -> Node:
        try:
            return Reader(text, self).read()
        except FormulaError as error:
            raise FormulaError(error.cause) from None  # A place in a template means nothing to the user.

    def name(self, name: str) -> Node:
        if name in self.scope.defined:
            return self.scope.defined[name]
        if name in self.blanks:
            return self.blanks[name]
        try:
            return super().name(name)
        except FormulaError:
            for stand_in in STAND_INS.get(name, ()):
                with suppress(FormulaError):
                    return Reader(stand_in, Native(self.scope)).read()
            raise
