"""The ReAct loop."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from localagent.agent.tools import Mistake, Tool, turn_grammar
from localagent.agent.turn import Message, Step, Turn
from localagent.errors import InputError

MISTAKE = "Mistake: "
# A greedy model that has just erred tends to say the same again.
RETRY_TEMPERATURE = 0.7


class ModelFailure(Exception):
    """The model could not produce a turn."""


class Model(Protocol):
    sha256: str | None
    prompt_version: str | None

    def fits(self, messages: Sequence[Message]) -> bool:
        """Whether the context holds these messages and the longest turn."""

    def write(self, messages: Sequence[Message], grammar: str, seed: Sequence[int], temperature: float) -> str: ...


class Task(Protocol):
    @property
    def ended(self) -> bool: ...

    def offered(self) -> Sequence[Tool]:
        """The tools that make sense now."""

    def argument_rules(self) -> str:
        """Lark rules for the tools' arguments."""


class Prompt(Protocol):
    def __call__(self, steps: Sequence[Step]) -> Sequence[Message]: ...


def react(model: Model, task: Task, prompt: Prompt, *, seed: int, temperature: float, max_steps: int) -> Iterator[Step]:
    """Yield each step as it happens, until the task ends or the steps run out."""
    steps: list[Step] = []
    while not task.ended and len(steps) < max_steps:
        tools = task.offered()
        erred = bool(steps) and steps[-1].observation.startswith(MISTAKE)
        text = model.write(
            _fitted(model, prompt, steps),
            turn_grammar(tools, task.argument_rules()),
            (seed, len(steps)),
            max(temperature, RETRY_TEMPERATURE) if erred else temperature,
        )
        turn = Turn.model_validate_json(text)
        steps.append(Step(**turn.model_dump(), observation=_observe(turn, tools, steps)))
        yield steps[-1]


def _fitted(model: Model, prompt: Prompt, steps: Sequence[Step]) -> Sequence[Message]:
    """The prompt, forgetting the oldest steps if the context is full."""
    for forgotten in range(len(steps) + 1):
        if model.fits(messages := prompt(steps[forgotten:])):
            return messages
    raise InputError("the prompt and the request do not fit in the model's context: raise --context-size")


def _observe(turn: Turn, tools: Sequence[Tool], earlier: Sequence[Step]) -> str:
    offered = {tool.name: tool for tool in tools}
    try:
        if turn.action not in offered:  # Only a replayed turn can get past the grammar.
            raise Mistake(f"{turn.action} is not available now. Use one of: {', '.join(offered)}.")
        if earlier and (earlier[-1].action, earlier[-1].action_input) == (turn.action, turn.action_input):
            raise Mistake("you already did that. Do something different, or finish.")
        return str(offered[turn.action].run(**turn.action_input))
    except Mistake as mistake:
        return f"{MISTAKE}{mistake}"
