"""The ReAct loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from localagent.agent.tools import Mistake, Tool
from localagent.agent.turn import Prompt, Step, Turn


class ModelFailure(Exception):
    """The model could not produce a turn."""


@dataclass(frozen=True)
class Exchange:
    turn: Turn
    result: object
    """What the tool returned, or its Mistake. It becomes words only in `step`."""

    @property
    def failed(self) -> bool:
        return isinstance(self.result, Mistake)

    @property
    def step(self) -> Step:
        observation = f"Mistake: {self.result}" if self.failed else str(self.result)
        return Step(**self.turn.model_dump(include=set(Turn.model_fields)), observation=observation)


@dataclass(frozen=True)
class Decoding:
    seed: Sequence[int] = (0,)
    temperature: float = 0.0
    barred: Sequence[str] = ()
    """Deeds that cannot be written again."""
    cost: Callable[[Turn], float] | None = None
    """At temperature 0, how much likelier than a free draft this one must be, in nats, to be preferred."""
    hasty: bool = False
    """Take the first draft that costs nothing."""
    surprise_weight: float = 1.0
    """How much of a draft's surprise counts against its chance of being right."""


class Model(Protocol):
    sha256: str | None
    prompt_version: str | None
    """Set on a specialist, which reads a prompt of its own."""

    def fits(self, prompt: Prompt) -> bool:
        """Whether the context holds the prompt and the longest turn."""

    def write(self, prompt: Prompt, grammar: str, decoding: Decoding) -> Turn: ...


class Task(Protocol):
    transcript: list[Exchange]

    @property
    def ended(self) -> bool: ...

    def offered(self) -> Sequence[Tool]:
        """The tools that make sense now."""


Policy = Callable[[Sequence[Tool]], Turn]


def react(policy: Policy, task: Task, max_steps: int) -> Iterator[Step]:
    """Yield each step as it happens, until the task ends or the steps run out."""
    while not task.ended and len(task.transcript) < max_steps:
        tools = task.offered()
        turn = policy(tools)
        task.transcript.append(Exchange(turn, _act(turn, tools)))
        yield task.transcript[-1].step


def _act(turn: Turn, tools: Sequence[Tool]) -> object:
    offered = {tool.name: tool for tool in tools}
    if turn.action not in offered:  # Only a replayed turn can get past the grammar.
        return Mistake(f"{turn.action} is not available now. Use one of: {', '.join(offered)}.")
    try:
        return offered[turn.action].run(**turn.action_input)
    except Mistake as mistake:
        return mistake
