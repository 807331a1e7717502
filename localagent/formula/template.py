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
    "sector": ("industry", "subindustry", "行业"),
    "industry": ("行业", "sector", "subindustry"),
    "subindustry": ("industry", "行业", "sector"),
    "cap": ("market_cap", "marketcap", "mktcap", "total_mv", "总市值", "市值"),
    "turnover": ("turnover_rate", "turn", "换手率"),
    "pe": ("pe_ttm", "市盈率"),
    "pb": ("市净率",),
    "ps": ("ps_ttm", "市销率"),
}


class Template(Native):
    """Our notation, with the blanks filled in and stand-ins for missing columns."""

    def __init__(self, scope: Scope, blanks: Mapping[str, Node] | None = None) -> None:
        super().__init__(replace(scope, defined={}))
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
        for stand_in in () if name in self.scope else STAND_INS.get(name, ()):
            with suppress(FormulaError):
                return Reader(stand_in, Native(self.scope)).read()
        return super().name(name)
