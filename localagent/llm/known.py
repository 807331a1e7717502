"""The models that can be pulled by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
    gguf: str | None = None
    """A published GGUF, kept as it is. Without one, the files in `sha256` are converted."""
    specialist: bool = False
    sha256: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By file name. A large file that is not pinned here is checked against the hash that the Hub publishes."""

    @property
    def files(self) -> tuple[str, ...]:
        return (self.gguf,) if self.gguf else tuple(self.sha256)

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


DEFAULT = KnownModel(
    "default",
    "Granite 4.0 350M trained to write factors",
    "ibm-granite/granite-4.0-350m",
    "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    "Q8_0",
    378,
    specialist=True,
    sha256={
        "config.json": "089690e22b9eafadcdd385afa5b6f3ea2446674ff5398c71df23be059d7c795d",
        "tokenizer.json": "e2bad66439538cb4d5a7580680932432ed9ece9d3b8577e675512bdf11599253",
        "chat_template.jinja": "9524df67b77a7b25a2dfee898f75b316a157eb9d855b51e32aeac79d7c8a83ce",
        "model.safetensors": "21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc",
    },
)

KNOWN_MODELS = (
    DEFAULT,
    KnownModel(
        "qwen", "Qwen3-4B; quality unmeasured", "Qwen/Qwen3-4B-GGUF", "main", "Q4_K_M", 2500, "Qwen3-4B-Q4_K_M.gguf"
    ),
    KnownModel(
        "smollm3-3b",
        "SmolLM3-3B, a general model",
        "HuggingFaceTB/SmolLM3-3B",
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        "Q4_0",
        1810,
        sha256={
            "config.json": "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
            "tokenizer.json": "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
            "chat_template.jinja": "a67c8ce5792ac7cabbdd2c00d55bcea8e5f634408502ac27473e5a02366cab39",
            "model-00001-of-00002.safetensors": "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
            "model-00002-of-00002.safetensors": "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        },
    ),
    _smollm2(
        "135M",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        "Q8_0",
        145,
        config="8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
        weights="5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    ),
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
