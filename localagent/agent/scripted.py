"""A stand-in for a model that says what was recorded, so that a run can be checked without its GGUF."""

from collections.abc import Iterable

from localagent.agent.loop import Decoding, ModelFailure
from localagent.agent.turn import Prompt, Turn


class ScriptedModel:
    sha256: str | None = None
    prompt_version: str | None = None

    def __init__(self, turns: Iterable[Turn]) -> None:
        self._turns = iter(turns)

    def fits(self, prompt: Prompt) -> bool:
        return True

    def write(self, prompt: Prompt = (), grammar: str = "", decoding: Decoding | None = None) -> Turn:
        if (turn := next(self._turns, None)) is None:
            raise ModelFailure("the recorded turns ran out")
        return turn
