"""The training loop."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch
from torch import nn

from localagent.files import write_text
from training.adapter import Adapter
from training.batches import IGNORED, Batch
from training.eight_bits import quantise
from training.optimiser import Optimiser, input_moments

WARM_UP_STEPS = 10
DECAY_SHARE = 0.6
CHECKPOINT_SECONDS = 180
_SAMPLE_BATCHES = 3
_COMMON_TOKENS = 4000  # A vocabulary is numbered from its commonest tokens on.


class Training:
    """Carries on from the checkpoint in `folder`, if there is one."""

    def __init__(self, adapter: Adapter, folder: Path, prompt_version: str) -> None:
        self._adapter, self._prompt_version = adapter, prompt_version
        self._weights, self._state = folder / "adapter.safetensors", folder / "progress.json"
        self.progress = {"steps": 0, "tokens": 0, "examples": 0, "share": 0.0}
        if self._state.exists():
            adapter.load(self._weights)
            self.progress = json.loads(self._state.read_bytes())

    def run(
        self, batches: Iterator[Batch], seconds: float, peak_rate: float, report: Callable[[str], None], fast: bool
    ) -> None:
        """Spend what is left of the schedule over `seconds`, so that it ends on time whatever CPU it gets."""
        model, progress, started = self._adapter.model, self.progress, time.time()
        moments = input_moments(self._adapter, lambda: [loss(model, each) for each in islice(batches, _SAMPLE_BATCHES)])
        optimiser = Optimiser(self._adapter, moments)
        if fast:
            quantise(model, moments)
            for layer in model.model.layers:
                layer.compile(dynamic=False)
        rivals = torch.arange(model.config.vocab_size) < _COMMON_TOKENS
        saved, resumed_at = started, progress["share"]
        try:
            for batch in batches:
                total, wrong = loss(model, batch, rivals)
                total.backward()
                progress["steps"] += 1
                decay = (1 - progress["share"]) / DECAY_SHARE
                optimiser.step(peak_rate * min(1, progress["steps"] / WARM_UP_STEPS, decay))
                count = int(batch.examples.max())
                progress["tokens"] += int(batch.examples.count_nonzero())
                progress["examples"] += count
                progress["share"] = min(1, resumed_at + (1 - resumed_at) * (time.time() - started) / seconds)
                report(json.dumps(progress | {"loss": round(total.item() / count, 3), "right": 1 - wrong / count}))
                if progress["share"] == 1:
                    break
                if time.time() - saved > CHECKPOINT_SECONDS:
                    self._save()
                    saved = time.time()
        finally:
            self._save()

    def _save(self) -> None:
        self._adapter.save(self._weights, self._prompt_version)
        write_text(self._state, json.dumps(self.progress))


def loss(model: nn.Module, batch: Batch, rivals: torch.Tensor | None = None) -> tuple[torch.Tensor, int]:
    """The summed loss, and how many examples have a token that is not the model's likeliest.

    `rivals` marks the tokens that compete, and gains this batch's. The rest of the vocabulary is not worth its time.
    """
    inputs = {"attention_mask": batch.mask(model.dtype), "position_ids": batch.positions, "use_cache": False}
    learnt = batch.targets != IGNORED
    head, targets = model.lm_head.weight, batch.targets[learnt]
    if rivals is not None:
        rivals[targets] = True
        head, targets = head[rivals], rivals.cumsum(0)[targets] - 1
    states = model.model(batch.tokens, **inputs).last_hidden_state[learnt]
    logits = (states @ head.T).float() / getattr(model.config, "logits_scaling", 1)
    missed = batch.examples[learnt][torch.from_numpy(logits.detach().numpy().argmax(1)) != targets]
    return nn.functional.cross_entropy(logits, targets, reduction="sum"), len(missed.unique())
