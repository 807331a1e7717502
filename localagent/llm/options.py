"""How a model is run."""

import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

# Past this, generation is bound by memory and more threads only contend.
MAX_DEFAULT_THREADS = 8


class ModelOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: Path | None = None
    """None is the default model."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    context_size: int = Field(default=4096, ge=512, le=262_144)
    temperature: float = Field(default=0.0, ge=0, le=10)
    gpu_layers: int = Field(default=0, ge=-1)


def default_threads(workers: int = 1) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cores // workers, 1), MAX_DEFAULT_THREADS)
