"""How a model is run."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class ModelOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: Path | None = None
    """None is the default model."""
    threads: int | None = Field(None, ge=1, le=1024)
    context_size: int = Field(4096, ge=512, le=262_144)
    temperature: float = Field(0.0, ge=0, le=10)
    gpu_layers: int = Field(0, ge=-1)
