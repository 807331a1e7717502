"""Products with a frozen weight, which are most of the work of training an adapter."""

import ctypes
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

FLAGS = "-O3 -mfma -mavx512f -mavx512bw -mavx512vl -mavx512vnni -mavx512bf16 -fno-strict-aliasing"
CHUNK = 192


@cache
def kernel() -> ctypes.CDLL | None:
    """matmul.c, compiled, on processors that can run it. Elsewhere torch does the work."""
    if not (torch.cpu._is_vnni_supported() and torch.cpu._is_avx512_bf16_supported()):
        return None
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("matmul.c"), f"{folder}/matmul.so"
        subprocess.run(["cc", *FLAGS.split(), "-shared", "-fPIC", source, "-o", library], check=True)
        return ctypes.CDLL(library)


def activation_type() -> torch.dtype:
    """Without instructions of its own, bfloat16 is far slower than float32."""
    return torch.bfloat16 if kernel() else torch.float32


def _pass(*values: Tensor | int) -> list[object]:
    return [ctypes.c_long(v) if isinstance(v, int) else ctypes.c_void_p(v.data_ptr()) for v in values]


class Frozen:
    """Called with x and y, adds x @ weight.T to y. Both sides of the weight must be multiples of CHUNK."""

    def __init__(self, weight: Tensor) -> None:
        self.columns, self.depth = weight.shape
        self.weight = weight = weight.to(activation_type()).contiguous()
        if library := kernel():
            self.weight = torch.empty(self.columns, self.depth // CHUNK, CHUNK + 4, dtype=torch.uint8)
            library.pack(*_pass(weight, self.weight, self.columns, self.depth))

    def __call__(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        x = x.to(activation_type()).contiguous()
        y = x.new_zeros(len(x), self.columns) if y is None else y
        if not (library := kernel()):
            return y.addmm_(x, self.weight.T)
        library.add_product(*_pass(x, self.weight, y, len(x), self.columns, self.depth))
        return y
