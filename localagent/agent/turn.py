"""What a model reads and writes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Turn(BaseModel):
    """What the model writes. It never writes an observation."""

    model_config = ConfigDict(frozen=True)

    thought: str
    action: str
    action_input: dict[str, str]
    drafts: dict[str, float] = {}
    """The first argument of each draft that the model weighed, with the chance that it gave it."""

    def as_written(self) -> str:
        return _compact({"thought": self.thought, "action": self.action, "action_input": self.action_input})

    @property
    def deed(self) -> str:
        """The action and its first argument, as they stand in the turn. The rest only names the result."""
        return _compact({"action": self.action, "action_input": dict(list(self.action_input.items())[:1])})[1:-2]


class Step(Turn):
    observation: str


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str
    standing: bool = False
    """The same for every request, so the model's state after it is worth keeping on disk."""


@dataclass(frozen=True)
class Abridged:
    """A prompt for a model that was trained to read only the values of a turn, without the JSON around them."""

    passages: Sequence[Sequence[str]]
    """Each piece of a passage is tokenised by itself."""
    pieces_of: Callable[[str], Sequence[str]]
    """What the model reads of the turn that it has written so far."""


Prompt = Sequence[Message] | Abridged


def _compact(fields: dict[str, object]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
