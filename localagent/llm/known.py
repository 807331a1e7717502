"""The models that can be pulled by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
    sha256: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By file name. A large file that is not pinned here is checked against the hash that the Hub publishes."""

    def path_in(self, folder: Path, quantization: str | None = None) -> Path:
        suffix = "" if quantization in (None, self.quantization) else f"-{quantization}".lower()
        return folder / f"{self.name}{suffix}.gguf"


def _smollm2(size: str, revision: str, quantization: str, megabytes: int, config: str, weights: str) -> KnownModel:
    title = f"SmolLM2-{size}-Instruct"
    sha256 = {
        "config.json": config,
        "model.safetensors": weights,
        "tokenizer.json": "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
        "tokenizer_config.json": "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
    }
    name = f"smollm2-{size.lower()}"
    return KnownModel(name, title, f"HuggingFaceTB/{title}", revision, quantization, megabytes, sha256=sha256)


_SMALLEST = _smollm2(
    "135M",
    "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "Q8_0",
    145,
    config="8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
    weights="5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
)

DEFAULT = replace(_SMALLEST, name="default", summary="SmolLM2-135M trained to write factors", specialist=True)

KNOWN_MODELS = (
    DEFAULT,
    KnownModel(
        "qwen", "Qwen3-4B; quality unmeasured", "Qwen/Qwen3-4B-GGUF", "main", "Q4_K_M", 2500, "Qwen3-4B-Q4_K_M.gguf"
    ),
    _SMALLEST,
    _smollm2(
        "360M",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        "Q8_0",
        386,
        config="224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
        weights="e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
    ),
    _smollm2(
        "1.7B",
        "31b70e2e869a7173562077fd711b654946d38674",
        "Q4_0",
        991,
        config="994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
        weights="f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
    ),
)


def known_model(name: str) -> KnownModel:
    for model in KNOWN_MODELS:
        if model.name == name.lower():
            return model
    raise InputError(f"no model is named {name!r}; choose from {', '.join(model.name for model in KNOWN_MODELS)}")
