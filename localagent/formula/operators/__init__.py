"""Every operator of the language, by name."""

# Importing a module registers its operators, and this is the order in which they are listed.
from localagent.formula.operators import elementwise, over_time, events, regressions, calendar, across_stocks, market  # noqa: F401, I001
from localagent.formula.operators.define import OPERATORS, named

__all__ = ["OPERATORS", "named"]
