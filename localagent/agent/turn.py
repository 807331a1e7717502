"""What a model reads and writes."""

import json
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Turn(BaseModel):
    """What the model writes. It never writes an observation."""

    model_config = ConfigDict(frozen=True)

    thought: str
    action: str
    action_input: dict[str, str]

    def as_written(self) -> str:
        fields = self.model_dump(include=set(Turn.model_fields))
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


class Step(Turn):
    observation: str


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str
    standing: bool = False
    """The same for every request, so the model's state after it is worth keeping on disk."""
