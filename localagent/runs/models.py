"""The model that writes a run's turns."""

from localagent.agent.loop import Model
from localagent.assistant.specialist import PROMPT_VERSION
from localagent.errors import InputError
from localagent.llm.options import ModelOptions
from localagent.llm.progress import Progress


def load_model(options: ModelOptions, progress: Progress | None = None) -> Model:
    # Imported here, so that a replay without the model does not load llama.cpp.
    from localagent.llm.download import default_model
    from localagent.llm.model import GgufModel

    model = GgufModel(options.path or default_model(progress), options)
    if model.prompt_version not in (None, PROMPT_VERSION):
        raise InputError(
            f"{options.path} was trained on prompt version {model.prompt_version}, and this localagent writes "
            f"version {PROMPT_VERSION}: run `localagent model pull default`"
        )
    return model
