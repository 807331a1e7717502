"""Every operator of the language, by name."""

# Importing a module registers its operators, and this is the order in which they are listed.
from localagent.formula.operators import elementwise, over_time, events, regressions, calendar, across_stocks, market  # noqa: I001
from localagent.formula.operators.define import OPERATORS, named
from localagent.formula.registry import Operator

__all__ = ["OPERATORS", "by_topic", "named"]

_TOPICS = {
    "Element-wise": elementwise,
    "Over time, per stock": over_time,
    "Events and conditions": events,
    "Regressions over time": regressions,
    "Calendar": calendar,
    "Across stocks, per date": across_stocks,
    "The market": market,
}


def by_topic() -> dict[str, list[Operator]]:
    return {
        topic: [each for each in OPERATORS.values() if each.compute.__module__ == module.__name__]
        for topic, module in _TOPICS.items()
    }
