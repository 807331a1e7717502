"""Turn a known model's safetensors into a GGUF, with any LoRA adapter merged in. Needs no torch."""

import ctypes
import json
import re
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Teaches numpy the bfloat16 that the weights are stored in.
import numpy as np
from safetensors import safe_open

from localagent.errors import InputError
from localagent.llm.progress import Progress

# By the config's model type: llama.cpp's architecture and pre-tokenizer.
FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "granitemoehybrid": (gguf.MODEL_ARCH.GRANITE, "dbrx"),  # The known one has neither experts nor recurrent layers.
}
ADAPTER_FORMAT = "1"
SPECIALIST_TEMPLATE = "{{ messages[0].content }}"


class Adapter:
    """LoRA factors. Each `down` serves the projections that read one input, and each projection has its own `up`."""

    def __init__(self, path: Path) -> None:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            self._factors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata.get("format") != ADAPTER_FORMAT:
            raise InputError(f"{path} is not an adapter that this release can read")
        self.prompt_version: str = metadata["prompt_version"]

    def merged(self, name: str, weight: np.ndarray) -> np.ndarray:
        projection = name.removesuffix(".weight")
        if f"{projection}.up" not in self._factors:
            return weight
        up, down = self._factors[f"{projection}.up"], self._factors[f"{first_on_same_input(projection)}.down"]
        # In 64 bits the sums of these 16-bit products are all but exact, so the BLAS in use leaves no mark on the file.
        merged: np.ndarray = weight + (up.astype(np.float64) @ down.astype(np.float64)).astype(np.float32)
        return merged


def first_on_same_input(projection: str) -> str:
    return projection.replace("k_proj", "q_proj").replace("v_proj", "q_proj").replace("up_proj", "gate_proj")


def convert(
    source: Path, target: Path, quantization: str, adapter: Path | None = None, progress: Progress | None = None
) -> None:
    """Write the model whose published files are in the folder `source` to `target`."""
    report = progress or (lambda stage, done, total: None)
    merging = Adapter(adapter) if adapter else None
    if quantization == "F16":
        _write_unquantised(source, target, merging, report)
        return
    with TemporaryDirectory(prefix=f"{target.name}.", dir=target.parent) as folder:
        unquantised = Path(folder) / "f16.gguf"
        _write_unquantised(source, unquantised, merging, report)
        report(f"Quantising to {quantization}", 0, None)
        _quantise(unquantised, target, quantization)


def _write_unquantised(source: Path, target: Path, adapter: Adapter | None, report: Progress) -> None:
    config, tokenizer = (json.loads((source / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    architecture, pre_tokenizer = FAMILIES[config.get("model_type", "llama")]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_network(writer, config)
    _describe_vocabulary(writer, config, tokenizer, pre_tokenizer)
    writer.add_chat_template(SPECIALIST_TEMPLATE if adapter else _chat_template(source))
    if adapter:
        writer.add_string("localagent.prompt_version", adapter.prompt_version)

    gguf_names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with ExitStack() as opened:
        shards = [opened.enter_context(safe_open(path, "numpy")) for path in source.glob("model*.safetensors")]
        holders = {name: shard for shard in shards for name in shard.keys()}  # noqa: SIM118
        shapes = {name: holders[name].get_slice(name).get_shape() for name in sorted(holders)}
        types = {name: np.dtype(np.float16 if len(shape) == 2 else np.float32) for name, shape in shapes.items()}
        for name, (rows, *columns) in shapes.items():
            for part in (parts := _parts_of(name)):
                shape = [rows // len(parts), *columns]
                renamed = f"{gguf_names.get_name(part.removesuffix('.weight'))}.weight"
                writer.add_tensor_info(renamed, shape, types[name], int(np.prod(shape)) * types[name].itemsize)
        try:
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            # One tensor at a time, so that memory does not grow with the model.
            for done, name in enumerate(shapes, 1):
                weight = holders[name].get_tensor(name).astype(np.float32)
                if adapter:
                    weight = adapter.merged(name, weight)
                if count := heads.get(name.split(".")[-2]):
                    weight = _interleave_halves(weight, count)
                for piece in np.split(weight, len(_parts_of(name))):
                    writer.write_tensor_data(piece.astype(types[name]))
                report("Converting", done, len(shapes))
        finally:
            writer.close()


def _parts_of(name: str) -> list[str]:
    """In Llama's names. Granite stacks the gate and the up projection in one tensor."""
    if "shared_mlp.input_linear" in name:
        return [name.replace("shared_mlp.input_linear", f"mlp.{part}_proj") for part in ("gate", "up")]
    return [name.replace("shared_mlp.output_linear", "mlp.down_proj")]


def _chat_template(source: Path) -> str:
    if (file := source / "chat_template.jinja").exists():
        # These tags mark the assistant's tokens for training, and only transformers knows them.
        return re.sub(r"{%-? *(end)?generation *-?%}", lambda tag: tag[0].replace("%", "#"), file.read_text("utf-8"))
    return str(json.loads((source / "tokenizer_config.json").read_bytes())["chat_template"])


def _interleave_halves(weight: np.ndarray, heads: int) -> np.ndarray:
    """Rotary embedding pairs the two halves of a head in the published weights, but neighbours in llama.cpp."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    if "logits_scaling" in config:
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_vocabulary(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], pre: str) -> None:
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {content: token["id"] for content, token in added.items()}
    tokens = sorted(ids, key=ids.get)
    kind = gguf.TokenType
    kinds = {content: kind.CONTROL if token["special"] else kind.USER_DEFINED for content, token in added.items()}
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, kind.NORMAL) for token in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _quantise(source: Path, target: Path, quantization: str) -> None:
    import llama_cpp
    from llama_cpp._logger import set_verbose

    set_verbose(False)
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = gguf.LlamaFileType[f"MOSTLY_{quantization}"]
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.pointer(parameters)):
        raise OSError("llama.cpp could not quantise the model; is the disk full?")
