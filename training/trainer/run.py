"""The training loop. Single-threaded workers update one shared adapter, as threads that wait on each other stall."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from localagent.files import replacing
from localagent.llm.convert import ADAPTER_FORMAT
from training.trainer.batches import Batch
from training.trainer.optimiser import Optimiser

WARM_UP_STEPS = 10
DECAY_SHARE = 0.5
CHECKPOINT_SECONDS = 180


@dataclass
class Tally:
    steps: int = 0
    tokens: int = 0
    examples: int = 0
    progress: float = 0.0
    """From 0 to 1. The schedule follows the clock, so that it ends on time whatever share of the CPU it gets."""

    def rate(self, peak: float) -> float:
        return peak * min(1, (self.steps + 1) / WARM_UP_STEPS, (1 - self.progress) / DECAY_SHARE)


class Run:
    def __init__(self, folder: Path, optimiser: Optimiser, prompt_version: str) -> None:
        self.folder, self.optimiser, self.prompt_version = folder, optimiser, prompt_version
        self.tally = Tally()
        self.seen: set[int] = set()

    def resume(self) -> bool:
        if not (self.folder / "state.pt").exists():
            return False
        state = torch.load(self.folder / "state.pt")
        self.tally, self.seen = Tally(**state["tally"]), set(state["seen"])
        for name, tensor in self.optimiser.state().items():
            tensor.copy_(state["tensors"][name])
        return True

    def start_from(self, adapter: Path) -> None:
        self.optimiser.network.adopt(load_file(adapter))
        self.tally.examples = int(safe_open(adapter, "pt").metadata()["examples"])

    def save(self) -> None:
        with replacing(self.folder / "state.pt") as scratch:
            torch.save({"tally": vars(self.tally), "seen": list(self.seen), "tensors": self.optimiser.state()}, scratch)
        metadata = {
            "format": ADAPTER_FORMAT,
            "prompt_version": self.prompt_version,
            "examples": str(self.tally.examples),
        }
        with replacing(self.folder / "adapter.safetensors") as scratch:
            save_file(self.optimiser.network.exported(), scratch, metadata)

    def train(
        self, batches: Iterator[Batch], seconds: float, peak_rate: float, workers: int, report: Callable[[str], None]
    ) -> None:
        """Spend what is left of the schedule over `seconds`. Saves on the way, and however it ends."""
        for tensor in self.optimiser.state().values():
            tensor.share_memory_()
        context, tally = get_context("fork"), self.tally
        pipes = [context.Pipe() for _ in range(workers)]
        processes = [context.Process(target=self._work, args=(theirs,), daemon=True) for _, theirs in pipes]
        for process, (_, theirs) in zip(processes, pipes, strict=True):
            process.start()
            theirs.close()
        idle, busy = [ours for ours, _ in pipes], {}
        started = saved = time.time()
        resumed_at = tally.progress
        try:
            while tally.progress < 1 or busy:
                while idle and tally.progress < 1:
                    pipe = idle.pop()
                    busy[pipe] = next(batches)
                    pipe.send((busy[pipe], tally.rate(peak_rate)))
                idle = wait(list(busy))
                tally.progress = min(1, resumed_at + (1 - resumed_at) * (time.time() - started) / seconds)
                for pipe in idle:
                    report(self._record(busy.pop(pipe), *pipe.recv()))
                if time.time() - saved > CHECKPOINT_SECONDS:
                    self.save()
                    saved = time.time()
        finally:
            for process in processes:
                process.kill()
            self.save()

    def _work(self, pipe: Connection) -> None:
        while True:
            batch, rate = pipe.recv()
            result = self.optimiser.network.learn(batch)
            self.optimiser.step(rate)
            pipe.send(result)

    def _record(self, batch: Batch, loss: float, guesses: list[int]) -> str:
        tally, count, misses = self.tally, len(batch.keys), list(batch.misses(guesses))
        with (self.folder / "misses.jsonl").open("a") as file:
            file.writelines(f"{json.dumps(miss)}\n" for miss in misses)
        tally.steps += 1
        tally.tokens += len(batch.tokens)
        tally.examples += count
        self.seen.update(batch.keys)
        return (
            f"{time.strftime('%X')} {tally.progress:.1%} step {tally.steps} examples {tally.examples} "
            f"tokens {tally.tokens} loss {loss / count:.3f} right {count - len(misses)} of {count}"
        )
