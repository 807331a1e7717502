"""Muon on the adapter's factors, in coordinates where each projection's input is white."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from training.trainer.batches import Batch
from training.trainer.frozen import activation_type
from training.trainer.network import Network

MOMENTUM = 0.85
DAMPING = 0.3
UP_SCALE = 0.1
"""The size of an element's step in `up`, for a step of 1 in a row of `down`."""


def whiteners(network: Network, sample: Iterable[Batch]) -> dict[str, Tensor]:
    """A few directions hold most of every input. Unless they are shrunk, they alone limit the learning rate."""
    moments = {kind: torch.zeros(len(f.down), f.down.shape[2], f.down.shape[2]) for kind, f in network.adapter.items()}

    def watch(kind: str, layer: int, x: Tensor) -> None:
        x = functional.normalize(x.float())
        moments[kind][layer].addmm_(x.T, x)

    with torch.no_grad():
        for batch in sample:
            network.hidden(batch, watch)
    for layers in moments.values():
        for moment in layers:
            moment /= moment.diagonal().mean()
            moment.diagonal().add_(DAMPING)
            moment.copy_(
                torch.linalg.solve_triangular(torch.linalg.cholesky(moment), torch.eye(len(moment)), upper=False)
            )
    return {kind: layers.to(activation_type()) for kind, layers in moments.items()}


def orthogonalised(x: Tensor) -> Tensor:
    """The nearest matrices with orthonormal rows. There are few rows, so their Gram matrix is cheap to decompose."""
    values, vectors = torch.linalg.eigh((x @ x.mT).double())
    values = values.clamp(min=0) + 1e-5 * values[:, -1:] + 1e-30
    return ((vectors * values.rsqrt()[:, None]) @ vectors.mT).float() @ x


class Optimiser:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.whitening = {
            kind: torch.zeros(len(f.down), *[f.down.shape[2]] * 2, dtype=activation_type())
            for kind, f in network.adapter.items()
        }
        self.factors = {
            (kind, side): getattr(factors, side) for kind, factors in network.adapter.items() for side in ("down", "up")
        }
        self.momenta = {name: torch.zeros_like(factor) for name, factor in self.factors.items()}

    def state(self) -> dict[str, Tensor]:
        return {
            **{f"whitening.{kind}": tensor for kind, tensor in self.whitening.items()},
            **{f"factor.{kind}.{side}": tensor for (kind, side), tensor in self.factors.items()},
            **{f"momentum.{kind}.{side}": tensor for (kind, side), tensor in self.momenta.items()},
        }

    def initialise(self, sample: Iterable[Batch]) -> None:
        self.whitening = whiteners(self.network, sample)
        for kind, factors in self.network.adapter.items():
            factors.down.copy_(orthogonalised(torch.randn_like(factors.down)) @ self.whitening[kind].float())

    def step(self, rate: float) -> None:
        gradients = {(kind, side): getattr(self.network.gradients[kind], side) for kind, side in self.factors}
        # Every batch has the same say, so one odd example cannot take the momentum over.
        length = torch.nn.utils.get_total_norm(gradients.values()).item()
        if not 0 < length < torch.inf:
            return
        for (kind, side), factor in self.factors.items():
            gradient, momentum = gradients[kind, side].div_(length), self.momenta[kind, side]
            direction = gradient.add_(momentum.mul_(MOMENTUM).add_(gradient), alpha=MOMENTUM)
            if side == "down":
                whitening = self.whitening[kind]
                white = orthogonalised((direction.to(whitening.dtype) @ whitening.mT).float())
                factor.sub_(white.to(whitening.dtype) @ whitening, alpha=rate)
            else:
                factor.sub_(orthogonalised(direction), alpha=rate * UP_SCALE * factor.shape[2] ** 0.5)
