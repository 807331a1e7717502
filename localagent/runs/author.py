"""The model that writes a run's turns, and the prompt that suits it."""

from collections.abc import Callable
from dataclasses import dataclass

from localagent.agent.loop import Model, Prompt
from localagent.agent.turn import Message, Turn
from localagent.assistant.prompt import general_prompt
from localagent.assistant.search_tools import SearchBench
from localagent.assistant.specialist import PROMPT_VERSION, doubt_cost, specialist_prompt
from localagent.assistant.workbench import Workbench
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.llm.options import ModelOptions
from localagent.llm.progress import Progress
from localagent.runs.job import Job


@dataclass(frozen=True)
class Author:
    model: Model
    sha256: str | None = None
    specialist: bool = False
    weighing: Callable[..., Model] | None = None
    """Makes a model that weighs several drafts of a turn, each with its cost. See `GgufModel.weighing`."""

    def model_for(self, job: Job, bench: Workbench, on_draft: Callable[[Turn, float], None] | None = None) -> Model:
        if self.weighing is None:
            return self.model
        if isinstance(bench, SearchBench):
            return self.weighing(bench.cost) if bench.themed and job.hints else self.model

        def cost(turn: Turn) -> float:
            return doubt_cost(turn, job.request, bench.scope) if job.hints else 0.0

        if self.specialist:  # Only its surprise was measured to tell of wrong answers.
            return self.weighing(cost, on_draft) if on_draft else self.weighing(cost)
        return self.weighing(cost) if job.hints else self.model

    def prompt(self, job: Job, bench: Workbench) -> Prompt:
        if not self.specialist:
            return general_prompt(job.request, bench, job.hints)
        scope = Scope.of(bench.engine.panel)
        return lambda steps: [Message("user", specialist_prompt(job.request, scope, steps, job.search is not None))]


def load_author(options: ModelOptions, progress: Progress | None = None) -> Author:
    # Imported here, so that a replay without the model does not load llama.cpp.
    from localagent.llm.download import default_model
    from localagent.llm.model import GgufModel

    model = GgufModel(options.path or default_model(progress), options)
    if model.prompt_version not in (None, str(PROMPT_VERSION)):
        raise InputError(
            f"{options.path} was trained on prompt version {model.prompt_version}, and this localagent writes "
            f"version {PROMPT_VERSION}: run `localagent model pull default`"
        )
    return Author(model, model.sha256, model.prompt_version is not None, model.weighing if model.rewinds else None)
