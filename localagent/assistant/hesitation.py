"""How sure the specialist was of its formula. That tells of mistakes, such as a wrong order, which no check can see."""

import math
from collections import defaultdict
from contextlib import suppress

from localagent.agent.turn import Turn
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Node
from localagent.search.canonical import simplified, spelling

SURE = 0.7
"""The least probability that passes without a warning, chosen on the tuning requests."""


class Hesitation:
    def __init__(self) -> None:
        self._chances: dict[str, float] = {}

    def note(self, draft: Turn, surprise: float) -> None:
        if draft.action == "apply":
            self._chances.setdefault(draft.action_input["formula"], math.exp(-surprise))

    def doubts(self, factor: Node, scope: Scope) -> list[str]:
        drafts: dict[str, Node] = {}
        chances: dict[str, float] = defaultdict(float)
        for formula, chance in self._chances.items():
            with suppress(FormulaError):
                node = parse(formula, scope)
                form = spelling(simplified(node))  # Two spellings of one formula are no hesitation.
                drafts.setdefault(form, node)
                chances[form] += chance
        if chances.pop(spelling(simplified(factor)), 1.0) >= SURE:
            return []
        rival = f", and also considered {to_text(drafts[max(chances, key=chances.__getitem__)])}" if chances else ""
        return [f"the model was unsure of it{rival}."]
