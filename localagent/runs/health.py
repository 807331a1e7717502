"""Whether this installation can do its work. It downloads nothing, and runs with any library missing."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Literal

from localagent.errors import InputError
from localagent.files import cache_folder, check_target
from localagent.version import __version__

REINSTALL = "In a checkout, delete .venv and run scripts/install; docs/install.md has the other ways."
VECTOR_SETS = ("AVX", "SSE", "SSSE", "AMX", "FMA", "F16C", "NEON", "SVE", "SME", "DOTPROD", "MATMUL", "ARM_")
ROOM_FOR_A_MODEL = 10**9
# In a process of its own, since a build for another processor crashes the one that loads it.
PROBE = """
import json, llama_cpp
from localagent.llm.build import features, has_faulty_amx
llama_cpp.llama_backend_init()
print(json.dumps([features(), bool(llama_cpp.llama_supports_gpu_offload()), has_faulty_amx()]))
"""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "note", "problem"]
    detail: str
    advice: str | None = None


def checks() -> Iterator[Check]:
    yield Check("localagent", "ok", f"{__version__} in {Path(__file__).parents[1]}")
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    yield Check("Python", "ok", f"{platform.python_version()} at {sys.executable}; {system}")
    yield from _libraries()
    yield from _engine()
    yield from _storage()


def _libraries() -> Iterator[Check]:
    names = [re.split(r"[^\w.-]", line)[0] for line in requires("localagent") or () if "extra ==" not in line]
    versions = {name: _version(name) for name in names}
    yield Check("Libraries", "ok", ", ".join(f"{name} {found}" for name, found in versions.items() if found))
    if missing := [name for name, found in versions.items() if not found]:
        yield Check("Libraries", "problem", f"missing: {', '.join(missing)}", REINSTALL)
    yield Check("Ray", "ok", _version("ray") or "not installed; only `batch --ray` needs it")


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None


def _engine() -> Iterator[Check]:
    probe = subprocess.run([sys.executable, "-c", PROBE], capture_output=True, text=True, errors="replace")
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2] or "it crashed, so it may be built for another processor"
        yield Check("llama.cpp", "problem", f"does not load: {cause}", f"`eval` works without it. {REINSTALL}")
        return
    features, gpu, faulty_amx = json.loads(probe.stdout.splitlines()[-1])
    vectors = ", ".join(feature for feature in features if feature.startswith(VECTOR_SETS)) or "none"
    if faulty_amx:
        detail = f"{vectors}; its compiler broke the AMX kernels, so slower ones are used"
        yield Check("Vector instructions", "note", detail, REINSTALL)
    elif not {"AVX2", "NEON"} & set(features):
        advice = 'Models run slowly. If this processor has AVX2: CMAKE_ARGS="-DGGML_NATIVE=ON" scripts/install'
        yield Check("Vector instructions", "note", vectors, advice)
    else:
        yield Check("Vector instructions", "ok", vectors)
    if gpu:
        yield Check("GPU", "ok", "this build can use one: pass --gpu-layers -1")
    elif shutil.which("nvidia-smi"):
        advice = 'For a large model: CMAKE_ARGS="-DGGML_CUDA=on" scripts/install'
        yield Check("GPU", "note", "NVIDIA's driver is here, but this build is for the CPU alone", advice)
    else:
        yield Check("GPU", "ok", "none in use; the default model needs none")


def _storage() -> Iterator[Check]:
    from localagent.llm.download import default_path, is_sound

    cache = cache_folder()
    try:
        check_target(cache / "probe")
        free = shutil.disk_usage(next(folder for folder in (cache, *cache.absolute().parents) if folder.exists())).free
        used = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())
        detail = f"{cache}: {used / 1e6:,.0f} MB, safe to delete; {free / 1e9:,.1f} GB free"
        advice = "Free some space, or set LOCALAGENT_CACHE." if free < ROOM_FOR_A_MODEL else None
        yield Check("Cache", "note" if advice else "ok", detail, advice)
    except (InputError, OSError):
        yield Check("Cache", "problem", f"cannot write in {cache}", "Set LOCALAGENT_CACHE to a folder of your own.")
    try:
        default = default_path()
    except InputError as error:
        yield Check("Default model", "problem", str(error), REINSTALL)
    else:
        state = "is damaged" if default.exists() else "is not set up yet"
        advice = "The next `mine` sets it up, with a 710 MB download. HF_ENDPOINT selects a mirror."
        if is_sound(default):
            yield Check("Default model", "ok", str(default))
        else:
            yield Check("Default model", "note", f"{default} {state}", advice)
    others = ", ".join(map(str, sorted(Path("models").glob("*.gguf"))))
    yield Check("Other models", "ok", others or "none in models/; see `localagent model list`")
