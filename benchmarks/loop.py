"""Time one four-turn job (look, apply, check, finish) through a plain outlines Generator loop and through ours.

Both get the shipped prompt, the same grammars and greedy decoding. The clock starts once the model is loaded.
"""

import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click
import outlines
from llama_cpp import Llama
from outlines.inputs import Chat
from outlines.types import CFG

from localagent.agent.loop import Decoding, Model, react
from localagent.agent.tools import Tool
from localagent.agent.turn import Message, Turn
from localagent.assistant.policy import Brief, policy_for
from localagent.assistant.session import Session
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.llm.decoding import LONGEST_TURN
from localagent.llm.model import GgufModel
from localagent.llm.options import ModelOptions, default_threads
from localagent.panel.simulate import simulated_market
from localagent.request.reading import read_request

REQUEST = "correlation of close and volume over 10 days"
ACTIONS = ("look", "apply", "check", "finish")


class FourTurns(Session):
    """Offers one tool a turn, so that every contender does the same job."""

    def __init__(self) -> None:
        panel = simulated_market(stocks=50, days=250)
        super().__init__(Engine(panel), Scope.of(panel), read_request(REQUEST, Scope.of(panel)), None)
        self._actions = iter(ACTIONS)

    def offered(self) -> Sequence[Tool]:
        action = next(self._actions)
        return [tool for tool in self.tools() if tool.name == action]


class PlainOutlines:
    sha256 = prompt_version = None

    def __init__(self, path: Path, threads: int) -> None:
        size = ModelOptions().context_size
        llama = Llama(str(path), n_ctx=size, n_threads=threads, n_threads_batch=threads, verbose=False)
        self._model = outlines.from_llamacpp(llama)

    def fits(self, messages: Sequence[Message]) -> bool:
        return True

    def write(self, messages: Sequence[Message], grammar: str, decoding: Decoding) -> Turn:
        chat = Chat([{"role": message.role, "content": message.content} for message in messages])
        generator = outlines.Generator(self._model, CFG(grammar), backend="llguidance")
        return Turn.model_validate_json(generator(chat, max_tokens=LONGEST_TURN, temperature=decoding.temperature))


def timed(model: Model) -> tuple[float, list[str]]:
    bench = FourTurns()
    policy = policy_for(model, Brief(bench, bench.reading))
    start = time.perf_counter()
    turns = []
    for step in react(policy, bench, len(ACTIONS)):
        turns.append(step.as_written())
        click.echo(f"{time.perf_counter() - start:.1f} s: {turns[-1]}", err=True)
    return time.perf_counter() - start, turns


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--threads", default=default_threads(), show_default=True)
def main(model: Path, threads: int) -> None:
    results = {"plain outlines": timed(PlainOutlines(model, threads))}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LOCALAGENT_CACHE"] = cache
        for state in ("cold", "warm"):
            results[f"localagent, {state} cache"] = timed(GgufModel(model, ModelOptions(threads=threads)))
    plain_seconds, plain_turns = results["plain outlines"]
    print("| Loop | Seconds | Speed-up | Characters written | Turns as plain's |\n|---|---|---|---|---|")
    for name, (seconds, turns) in results.items():
        same = sum(ours == theirs for ours, theirs in zip(turns, plain_turns, strict=True))
        print(f"| {name} | {seconds:.1f} | {plain_seconds / seconds:.1f}× | {len(''.join(turns))} | {same} of 4 |")


if __name__ == "__main__":
    main()
