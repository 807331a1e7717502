"""Products with a frozen weight, which are most of the work of training an adapter."""

import ctypes
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

FLAGS = "-O3 -mavx2 -mfma -fassociative-math -fno-signed-zeros -fno-trapping-math -fno-math-errno"
FLAGS += " -ffinite-math-only -fno-strict-aliasing"
CHUNK = 192


@cache
def kernel() -> ctypes.CDLL | None:
    """matmul.c, compiled, on processors whose widest instructions are AVX2. Elsewhere torch does the work."""
    if torch.backends.cpu.get_cpu_capability() != "AVX2":
        return None
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("matmul.c"), f"{folder}/matmul.so"
        subprocess.run(["cc", *FLAGS.split(), "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
        return ctypes.CDLL(library)


def _pass(*values: Tensor | int) -> list[object]:
    return [ctypes.c_long(v) if isinstance(v, int) else ctypes.c_void_p(v.data_ptr()) for v in values]


class Frozen:
    """Called with x, gives x @ weight.T. Both sides of the weight must be multiples of CHUNK."""

    def __init__(self, weight: Tensor) -> None:
        self.columns, self.depth = weight.shape
        self.weight = weight = weight.float().contiguous()
        if library := kernel():
            self.weight = torch.empty(self.columns, self.depth // CHUNK, CHUNK + 4, dtype=torch.uint8)
            library.pack(*_pass(weight, self.weight, self.columns, self.depth))

    def __call__(self, x: Tensor) -> Tensor:
        if not (library := kernel()):
            return x @ self.weight.T
        x, y = x.contiguous(), torch.empty(len(x), self.columns)
        library.multiply(*_pass(x, self.weight, y, len(x), self.columns, self.depth))
        return y
