"""Muon on the adapter's factors, in coordinates where each projection's input is white."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from training.adapter import Adapter, Projections

MOMENTUM = 0.85
DAMPING = 0.3
UP_SCALE = 1.25
"""An element's step in `up`, as a share of a typical base weight, for a step of 1 in a row of `down`."""


class Optimiser:
    def __init__(self, adapter: Adapter, moments: dict[nn.Module, Tensor]) -> None:
        self._kinds = [_Kind(layers, [moments[shared.down] for shared in layers]) for layers in adapter.kinds()]
        self._up_scale = UP_SCALE * adapter.typical_weight

    @torch.no_grad()
    def step(self, rate: float) -> None:
        gradients = [kind.take_gradients() for kind in self._kinds]
        # Every batch has the same say, so one odd example cannot take the momentum over.
        length = nn.utils.get_total_norm([side for sides in gradients for side in sides]).item()
        if 0 < length < torch.inf:
            for kind, sides in zip(self._kinds, gradients, strict=True):
                kind.step([side.div_(length) for side in sides], rate, self._up_scale)


class _Kind:
    """One kind of projection in all layers, stacked as layers x rank x width and kept in 32 bits."""

    def __init__(self, layers: list[Projections], moments: list[Tensor]) -> None:
        self._layers = layers
        self._whitening = torch.stack([_whitener(moment) for moment in moments]).to(layers[0].down.weight.dtype)
        self._factors = self._stacked(Tensor.detach)
        self._momenta = [torch.zeros_like(factor) for factor in self._factors]

    def take_gradients(self) -> list[Tensor]:
        def taken(weight: Tensor) -> Tensor:
            gradient, weight.grad = weight.grad, None
            return gradient

        return self._stacked(taken)

    def step(self, gradients: list[Tensor], rate: float, up_scale: float) -> None:
        (downs, ups), whitening = self._factors, self._whitening
        for gradient, momentum in zip(gradients, self._momenta, strict=True):
            gradient.add_(momentum.mul_(MOMENTUM).add_(gradient), alpha=MOMENTUM)
        white = _orthogonalised((gradients[0].to(whitening.dtype) @ whitening.mT).float())
        downs.sub_(white.to(whitening.dtype) @ whitening, alpha=rate)
        ups.sub_(_orthogonalised(gradients[1]), alpha=rate * up_scale * ups.shape[2] ** 0.5)
        for shared, down, up in zip(self._layers, downs, ups, strict=True):
            shared.down.weight.copy_(down)
            weights = [module.weight for module in shared.ups.values()]
            for weight, part in zip(weights, up.T.split([len(weight) for weight in weights]), strict=True):
                weight.copy_(part)

    def _stacked(self, of: Callable[[Tensor], Tensor]) -> list[Tensor]:
        downs = [of(shared.down.weight) for shared in self._layers]
        ups = [torch.cat([of(up.weight) for up in shared.ups.values()]).T for shared in self._layers]
        return [torch.stack(downs).float(), torch.stack(ups).float()]


def input_moments(adapter: Adapter, read_sample: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """`read_sample` runs the model on a few batches, which show what its projections' inputs are like."""
    moments: dict[nn.Module, Tensor] = {}

    def watch(down: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        x = nn.functional.normalize(inputs[0].flatten(0, -2).float()).to(inputs[0].dtype)
        moments[down] = moments.get(down, 0) + (x.T @ x).float()

    hooks = [shared.down.register_forward_pre_hook(watch) for shared in adapter.by_input.values()]
    with torch.no_grad():
        read_sample()
    for hook in hooks:
        hook.remove()
    return moments


def _whitener(moment: Tensor) -> Tensor:
    """A few directions hold most of every input. Unless they are shrunk, they alone limit the learning rate."""
    identity = torch.eye(len(moment))
    damped = moment / moment.diagonal().mean() + DAMPING * identity
    return torch.linalg.solve_triangular(torch.linalg.cholesky(damped), identity, upper=False)


def _orthogonalised(x: Tensor) -> Tensor:
    """The nearest matrices with orthonormal rows. There are few rows, so their Gram matrix is cheap to decompose."""
    values, vectors = torch.linalg.eigh((x @ x.mT).double())
    values = values.clamp(min=0) + 1e-5 * values[:, -1:] + 1e-30
    return ((vectors * values.rsqrt()[:, None]) @ vectors.mT).float() @ x
