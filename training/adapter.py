"""The base model under a LoRA adapter, and that adapter as the product reads it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from torch import nn

from localagent.files import replacing
from localagent.llm.convert import ADAPTER_FORMAT, first_on_same_input

RANK = 32


@dataclass
class Projections:
    """Those that read one input. They share a `down`, which keeps the adapter small."""

    down: nn.Module
    ups: dict[str, nn.Module]


class Adapter:
    def __init__(self, model: nn.Module, rank: int = RANK) -> None:
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear"), model)
        self.model = model
        layers = {name: module for name, module in model.named_modules() if isinstance(module, LoraLayer)}
        self.typical_weight = fmean(layer.base_layer.weight.float().std().item() for layer in layers.values())
        self.by_input: dict[str, Projections] = {}
        for name, layer in layers.items():
            first = first_on_same_input(name)
            layer.lora_A = layers[first].lora_A
            shared = self.by_input.setdefault(first, Projections(layer.lora_A["default"], {}))
            shared.ups[name] = layer.lora_B["default"]

    def kinds(self) -> list[list[Projections]]:
        """Each kind of projection, through all the layers."""
        kinds = defaultdict(list)
        for name, projections in self.by_input.items():
            kinds[name.rpartition(".")[2]].append(projections)
        return list(kinds.values())

    def factors(self) -> dict[str, torch.Tensor]:
        downs = {f"{name}.down": shared.down.weight for name, shared in self.by_input.items()}
        return downs | {f"{name}.up": up.weight for shared in self.by_input.values() for name, up in shared.ups.items()}

    def load(self, path: Path) -> None:
        stored = load_file(path)
        for name, factor in self.factors().items():
            factor.data.copy_(stored[name])

    def save(self, path: Path, prompt_version: str) -> None:
        factors = {name: factor.detach().half() for name, factor in self.factors().items()}
        with replacing(path) as scratch:
            save_file(factors, scratch, {"format": ADAPTER_FORMAT, "prompt_version": prompt_version})
