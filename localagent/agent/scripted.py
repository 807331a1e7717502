"""A stand-in for a model that says what was recorded, so that a run can be checked without its GGUF."""

from collections.abc import Iterable, Sequence

from localagent.agent.loop import ModelFailure
from localagent.agent.turn import Message, Turn


class ScriptedModel:
    sha256: str | None = None
    prompt_version: str | None = None

    def __init__(self, turns: Iterable[Turn]) -> None:
        self._turns = iter(turns)

    def fits(self, messages: Sequence[Message]) -> bool:
        return True

    def write(self, messages: Sequence[Message], grammar: str, seed: Sequence[int], temperature: float) -> str:
        if (turn := next(self._turns, None)) is None:
            raise ModelFailure("the recorded turns ran out")
        return turn.as_written()
