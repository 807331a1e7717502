"""SmolLM2 with a LoRA adapter, arranged to learn as many examples a second as a CPU allows."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from training.trainer.batches import Batch
from training.trainer.frozen import Frozen, activation_type

# Projections that read the same input are one product, and share their adapter's `down`.
FUSED = {
    "attention_in": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "attention_out": ("self_attn.o_proj",),
    "mlp_in": ("mlp.gate_proj", "mlp.up_proj"),
    "mlp_out": ("mlp.down_proj",),
}


@dataclass
class Factors:
    """One kind of projection in all layers, whose weights gain up.T @ down. Both are layers x rank x width."""

    down: Tensor
    up: Tensor


class Project(torch.autograd.Function):
    """Writes the adapter's gradients straight into the network's buffers."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, network: "Network", kind: str, layer: int) -> Tensor:
        factors = network.adapter[kind]
        down, up = factors.down[layer].to(x.dtype), factors.up[layer].to(x.dtype)
        narrow = x @ down.T
        ctx.save_for_backward(x, narrow, down, up)
        ctx.place = network, kind, layer
        return network.frozen[kind][layer][0](x, narrow @ up)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        (gradient,), (x, narrow, down, up), (network, kind, layer) = gradients, ctx.saved_tensors, ctx.place
        buffers = network.gradients[kind]
        narrow_gradient = gradient @ up.T
        buffers.up[layer] = narrow.T @ gradient
        buffers.down[layer] = narrow_gradient.T @ x
        return network.frozen[kind][layer][1](gradient, narrow_gradient @ down), None, None, None


class Gate(torch.autograd.Function):
    """silu(left half) * right half, with fewer passes over memory than autograd makes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        gate, value = x.chunk(2, 1)
        opened = functional.silu(gate)
        ctx.save_for_backward(x, opened)
        return opened * value

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        (gradient,), (x, opened) = gradients, ctx.saved_tensors
        gate, value = x.chunk(2, 1)
        torch.ops.aten.silu_backward.grad_input(value.mul_(gradient), gate, grad_input=gate)
        torch.mul(gradient, opened, out=value)
        return x


class Network:
    def __init__(self, source: Path, rank: int) -> None:
        self.config = config = json.loads((source / "config.json").read_bytes())
        weights = load_file(source / "model.safetensors")
        self.layers = range(config["num_hidden_layers"])
        self.heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.head_size = config["hidden_size"] // self.heads[0]
        self.embedding = weights["model.embed_tokens.weight"]
        # Softmax ignores what all rows have in common, which would use up the precision.
        head = self.embedding.float() - self.embedding.float().mean(0)
        self.head = Frozen(head), Frozen(head.T)
        self.norms = {name: weight.float() for name, weight in weights.items() if "norm" in name}
        self.frozen: dict[str, list[tuple[Frozen, Frozen]]] = {kind: [] for kind in FUSED}
        self.widths: dict[str, list[int]] = {}
        self.adapter: dict[str, Factors] = {}
        self.gradients: dict[str, Factors] = {}
        for kind, names in FUSED.items():
            for layer in self.layers:
                parts = [weights[f"model.layers.{layer}.{name}.weight"] for name in names]
                weight = torch.cat(parts)
                self.frozen[kind].append((Frozen(weight), Frozen(weight.T)))
            self.widths[kind] = [len(part) for part in parts]
            for store in (self.adapter, self.gradients):
                store[kind] = Factors(*(torch.zeros(len(self.layers), rank, width) for width in weight.shape[::-1]))

    def learn(self, batch: Batch) -> tuple[float, list[int]]:
        """Fill `gradients`. Returns the summed loss, and the likeliest token for each target."""
        hidden = self.hidden(batch)
        targets = torch.tensor(batch.targets)
        rows = torch.arange(len(targets))
        logits = self.head[0](hidden.detach())
        gradient = logits.softmax(1, dtype=torch.float32)
        guesses = gradient.numpy().argmax(1).tolist()
        loss = -gradient[rows, targets].clamp(min=1e-30).log().sum()
        gradient[rows, targets] -= 1
        hidden.backward(self.head[1](gradient).float())
        return loss.item(), guesses

    def hidden(self, batch: Batch, watch: Callable[[str, int, Tensor], None] | None = None) -> Tensor:
        """The final states of the rows that predict a target. `watch` sees the input of every projection."""

        def project(x: Tensor, kind: str) -> Tensor:
            if watch:
                watch(kind, layer, x)
            return Project.apply(x.to(activation_type()), self, kind, layer)

        attend = self._attention(batch)
        x = self.embedding[torch.tensor(batch.tokens)].float().requires_grad_()
        for layer in self.layers:
            attended = attend(project(self._norm(x, f"layers.{layer}.input_layernorm"), "attention_in").float())
            if layer == self.layers[-1]:
                x, attended = x[batch.predictors], attended[batch.predictors]
            x = x + project(attended, "attention_out")
            inner = project(self._norm(x, f"layers.{layer}.post_attention_layernorm"), "mlp_in")
            x = x + project(Gate.apply(inner), "mlp_out")
        return self._norm(x, "norm")

    def exported(self) -> dict[str, Tensor]:
        """The adapter as localagent.llm.convert reads it."""
        tensors = {}
        for kind, names in FUSED.items():
            for layer in self.layers:
                tensors[f"model.layers.{layer}.{names[0]}.down"] = self.adapter[kind].down[layer]
                for name, up in zip(names, self.adapter[kind].up[layer].T.split(self.widths[kind]), strict=True):
                    tensors[f"model.layers.{layer}.{name}.up"] = up
        return {name: tensor.half().contiguous() for name, tensor in tensors.items()}

    def adopt(self, tensors: dict[str, Tensor]) -> None:
        """The reverse of `exported`."""
        for kind, names in FUSED.items():
            for layer in self.layers:
                ups = [tensors[f"model.layers.{layer}.{name}.up"] for name in names]
                self.adapter[kind].down[layer] = tensors[f"model.layers.{layer}.{names[0]}.down"]
                self.adapter[kind].up[layer] = torch.cat(ups).T

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.rms_norm(x, x.shape[1:], self.norms[f"model.{name}.weight"], self.config["rms_norm_eps"])

    def _attention(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        """Each example's own rows attend to its whole path through the tree."""
        (queries, keys), size = self.heads, self.head_size
        frequencies = self.config["rope_theta"] ** -(torch.arange(0, size, 2) / size)
        angles = torch.tensor(batch.positions)[:, None, None] * frequencies
        cos, sin = torch.cat([angles.cos()] * 2, 2), torch.cat([-angles.sin(), angles.sin()], 2)
        rows, lengths = torch.tensor([row for path in batch.paths for row in path]), list(map(len, batch.paths))
        masks = [
            torch.full((own, n), -torch.inf).triu(n - own + 1) for own, n in zip(batch.added, lengths, strict=True)
        ]

        def attend(projected: Tensor) -> Tensor:
            turning, v = projected.view(len(projected), -1, size).split([queries + keys, keys], 1)
            q, k = torch.addcmul(turning * cos, turning.roll(size // 2, 2), sin).split([queries, keys], 1)
            examples = (
                q.split(batch.added),
                k.index_select(0, rows).split(lengths),
                v.index_select(0, rows).split(lengths),
            )
            attended = [
                functional.scaled_dot_product_attention(
                    *(part[None].transpose(1, 2) for part in parts), attn_mask=mask, enable_gqa=True
                ).transpose(1, 2)
                for mask, *parts in zip(masks, *examples, strict=True)
            ]
            return torch.cat(attended, 1).view(len(projected), -1)

        return attend
