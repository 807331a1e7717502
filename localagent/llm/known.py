"""The models that can be pulled by name."""

from dataclasses import dataclass
from pathlib import Path

from localagent.errors import InputError

QUANTIZATIONS = ("Q4_0", "Q4_K_M", "Q8_0", "F16")


@dataclass(frozen=True)
class KnownModel:
    name: str
    summary: str
    repository: str
    revision: str
    quantization: str
    megabytes: int
    """Roughly, of the finished GGUF."""
    weights: str = "model.safetensors"
    """The file to download: safetensors to convert, or a GGUF to keep as it is."""
    specialist: bool = False

    def path_in(self, folder: Path, quantization: str | None = None) -> Path:
        suffix = "" if quantization in (None, self.quantization) else f"-{quantization}".lower()
        return folder / f"{self.name}{suffix}.gguf"


_SMALLEST = ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")

DEFAULT = KnownModel("default", "SmolLM2-135M trained to write factors", *_SMALLEST, "Q8_0", 145, specialist=True)

KNOWN_MODELS = (
    DEFAULT,
    KnownModel(
        "qwen", "Qwen3-4B; quality unmeasured", "Qwen/Qwen3-4B-GGUF", "main", "Q4_K_M", 2500, "Qwen3-4B-Q4_K_M.gguf"
    ),
    KnownModel("smollm2-135m", "SmolLM2-135M-Instruct", *_SMALLEST, "Q8_0", 145),
    KnownModel(
        "smollm2-360m",
        "SmolLM2-360M-Instruct",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        "Q8_0",
        386,
    ),
    KnownModel(
        "smollm2-1.7b",
        "SmolLM2-1.7B-Instruct",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "31b70e2e869a7173562077fd711b654946d38674",
        "Q4_0",
        991,
    ),
)


def known_model(name: str) -> KnownModel:
    for model in KNOWN_MODELS:
        if model.name == name.lower():
            return model
    raise InputError(f"no model is named {name!r}; choose from {', '.join(model.name for model in KNOWN_MODELS)}")
