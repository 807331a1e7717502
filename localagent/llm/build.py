"""How the installed llama.cpp was built, and loading a model safely with that build."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from llama_cpp import llama_cpp

# The first release of each series that keeps the configuration of AMX tiles. Earlier ones optimise it away.
_SOUND_GCC = {11: 5, 12: 4, 13: 3}


def features() -> list[str]:
    """The vector instructions and other options in use, such as AVX2."""
    return re.findall(r"(\w+) = 1", llama_cpp.llama_print_system_info().decode())


@cache
def has_faulty_amx() -> bool:
    """Such a build dies of an illegal instruction at the first prompt."""
    if "AMX_INT8" not in features():
        return False
    library = Path(llama_cpp._lib._name).with_name("libggml-cpu.so")
    return library.is_file() and miscompiles_amx(library.read_bytes())


def miscompiles_amx(library: bytes) -> bool:
    compilers = re.findall(rb"GCC: \([^\0]*\) (\d+)\.(\d+)", library)
    return any(int(minor) < _SOUND_GCC.get(int(major), 0) for major, minor in compilers)


@contextmanager
def sound_kernels() -> Iterator[None]:
    """A model loaded in this block keeps its weights as they are stored, if rearranging them would lead to AMX."""
    defaults = llama_cpp.llama_model_default_params

    def plain() -> Any:
        parameters = defaults()
        parameters.use_extra_bufts = False
        return parameters

    if has_faulty_amx():  # `Llama` takes no argument for this.
        llama_cpp.llama_model_default_params = plain
    try:
        yield
    finally:
        llama_cpp.llama_model_default_params = defaults
