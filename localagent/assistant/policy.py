"""The prompt and the decoding that suit each kind of model."""

from collections.abc import Callable
from typing import Any

from localagent.agent.loop import Model, Prompt
from localagent.agent.turn import Message, Turn
from localagent.assistant.prompt import general_prompt
from localagent.assistant.search_tools import SearchBench
from localagent.assistant.specialist import doubt_cost, specialist_prompt
from localagent.assistant.workbench import Workbench
from localagent.formula.checker import Scope


def steered(model: Any, request: str, hints: bool, bench: Workbench, on_draft: Callable[[Turn, float], None]) -> Model:
    def cost(turn: Turn) -> float:
        if isinstance(bench, SearchBench):
            return bench.cost(turn)
        return doubt_cost(turn, request, bench.scope)

    if hints and getattr(model, "rewinds", False):
        model = model.weighing(cost, on_draft if model.prompt_version else None)
    steered: Model = model
    return steered


def prompt_for(model: Model, request: str, hints: bool, bench: Workbench) -> Prompt:
    if model.sha256 is None:
        return lambda steps: []
    if model.prompt_version is None:
        return general_prompt(request, bench, hints)
    scope = Scope.of(bench.engine.panel)
    return lambda steps: [Message("user", specialist_prompt(request, scope, steps, isinstance(bench, SearchBench)))]
