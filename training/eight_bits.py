"""The frozen weights' products in 8 bits, which a processor with VNNI or AMX does twice as fast as bfloat16."""

from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn


def quantise(model: nn.Module, moments: dict[nn.Module, Tensor]) -> None:
    """`moments` are the second moments of each `down`'s input."""
    for layer in model.modules():
        if isinstance(layer, LoraLayer):
            layer.base_layer = _Frozen(layer.base_layer.weight.float(), moments[layer.lora_A["default"]].diagonal())


class _Frozen(nn.Module):
    def __init__(self, weight: Tensor, power: Tensor) -> None:
        super().__init__()
        # A few channels of an input dwarf the rest, and would take all 8 bits. The weights take half of that on.
        self.evening = (power / power.median()).clamp(min=1) ** -0.25
        self.rows, self.row_scales = _rounded(weight / self.evening)
        self.columns, self.column_scales = _rounded(weight.T.contiguous())

    def forward(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self.evening, self.rows, self.row_scales, self.columns, self.column_scales)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, evening: Tensor, rows: Tensor, scales: Tensor, *transposed: Tensor) -> Tensor:
        context.save_for_backward(*transposed)
        return _times(x * evening, rows, scales).to(x.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _times(gradient.float(), *context.saved_tensors).to(gradient.dtype), *[None] * 5


def _times(x: Tensor, rows: Tensor, row_scales: Tensor) -> Tensor:
    whole, scales = _rounded(x.flatten(0, -2))
    return (torch._int_mm(whole, rows.T) * scales * row_scales.T).unflatten(0, x.shape[:-1])


def _rounded(x: Tensor) -> tuple[Tensor, Tensor]:
    scales = x.abs().amax(-1, keepdim=True).clamp(min=1e-20) / 127
    return (x * scales.reciprocal()).round().to(torch.int8), scales
