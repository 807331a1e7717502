"""Products with a frozen weight, which are most of the work of training an adapter."""

import ctypes
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor


@dataclass(frozen=True)
class Kernel:
    source: str
    flags: str
    activations: torch.dtype
    chunk: int
    """How many weights share a scale."""


AVX512 = Kernel("matmul_avx512.c", "-mavx512f -mavx512bw -mavx512vl -mavx512vnni -mavx512bf16", torch.bfloat16, 192)
AVX2 = Kernel(
    "matmul_avx2.c",
    "-mavx2 -fassociative-math -ffinite-math-only -fno-signed-zeros -fno-trapping-math",
    torch.float32,
    64,
)


@cache
def kernel() -> Kernel | None:
    """The fastest that this processor can run. Without one, torch does the work."""
    if torch.cpu._is_vnni_supported() and torch.cpu._is_avx512_bf16_supported():
        return AVX512
    return AVX2 if torch.cpu._is_avx2_supported() else None


@cache
def _compiled(chosen: Kernel) -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(chosen.source), f"{folder}/matmul.so"
        flags = f"-O3 -mfma -fno-strict-aliasing -fno-math-errno -shared -fPIC {chosen.flags}"
        subprocess.run(["cc", *flags.split(), source, "-o", library], check=True)
        return ctypes.CDLL(library)


def activation_type() -> torch.dtype:
    """Without instructions of its own, bfloat16 is far slower than float32."""
    return chosen.activations if (chosen := kernel()) else torch.float32


def _pass(*values: Tensor | int) -> list[object]:
    return [ctypes.c_long(v) if isinstance(v, int) else ctypes.c_void_p(v.data_ptr()) for v in values]


class Frozen:
    """Called with x and y, adds x @ weight.T to y. Both sides of the weight must be multiples of 192."""

    def __init__(self, weight: Tensor) -> None:
        self.columns, self.depth = weight.shape
        self.weight = weight = weight.to(activation_type()).contiguous()
        if chosen := kernel():
            self.weight = torch.empty(self.columns, self.depth // chosen.chunk, chosen.chunk + 4, dtype=torch.uint8)
            _compiled(chosen).pack(*_pass(weight, self.weight, self.columns, self.depth))

    def __call__(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        x = x.to(activation_type()).contiguous()
        y = x.new_zeros(len(x), self.columns) if y is None else y
        if not (chosen := kernel()):
            return y.addmm_(x, self.weight.T)
        _compiled(chosen).add_product(*_pass(x, self.weight, y, len(x), self.columns, self.depth))
        return y
