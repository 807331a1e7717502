"""Train the specialist's adapter, or turn an adapter into a GGUF. Run as `python -m training`."""

import ctypes
import json
import signal
import sys
from collections.abc import Callable
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import click

from localagent.files import replacing
from localagent.llm.convert import convert
from localagent.llm.hub import fetch
from localagent.llm.known import DEFAULT

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def base_model() -> Path:
    return [fetch(DEFAULT, name) for name in DEFAULT.files][-1].parent


def tokenizer(folder: Path) -> Callable[[str], list[int]]:
    """llama.cpp's, which is the one that the model will meet."""
    from llama_cpp import Llama

    if not (base := folder / "base.gguf").exists():
        with replacing(base) as scratch:
            convert(base_model(), scratch, DEFAULT.quantization)
    vocabulary = Llama(str(base), vocab_only=True, verbose=False)
    return cache(lambda text: vocabulary.tokenize(text.encode(), add_bos=False))


def keep_freed_memory() -> None:
    """glibc otherwise hands each step's activations back to the kernel, and faults them in again."""
    if sys.platform == "linux":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


@click.group(help=__doc__, context_settings={"show_default": True})
def main() -> None:
    pass


@main.command()
@click.argument("examples", type=EXISTING_FILE)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--minutes", type=click.FloatRange(0, min_open=True), required=True, help="From now to the end.")
@click.option("--rate", default=0.003, help="The peak learning rate.")
@click.option("--threads", default=1)
@click.option("--start", type=EXISTING_FILE, help="An adapter to carry on from.")
@click.option("--bfloat16/--float32", default=True, help="Without instructions of its own, bfloat16 is the slower.")
@click.option("--fast/--plain", default=True, help="Compile, and multiply in 8 bits. Needs a C++ compiler, and VNNI.")
def train(
    examples: Path,
    folder: Path,
    minutes: float,
    rate: float,
    threads: int,
    start: Path | None,
    bfloat16: bool,
    fast: bool,
) -> None:
    """Learn EXAMPLES and write FOLDER/adapter.safetensors. Carries on from FOLDER's checkpoint, if it has one."""
    import torch
    from transformers import AutoModelForCausalLM

    from localagent.assistant.specialist import PROMPT_VERSION
    from training.adapter import Adapter
    from training.batches import batches, tokenised
    from training.loop import Training

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    keep_freed_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    dtype = torch.bfloat16 if bfloat16 else torch.float32
    adapter = Adapter(AutoModelForCausalLM.from_pretrained(base_model(), dtype=dtype, attn_implementation="eager"))
    if start:
        adapter.load(start)
    training, tokenize = Training(adapter, folder, PROMPT_VERSION), tokenizer(folder)
    unseen = islice(cycle(examples.read_bytes().splitlines()), int(training.progress["examples"]), None)
    packed = batches(tokenised(json.loads(line), tokenize) for line in unseen)
    training.run(packed, minutes * 60, rate, click.echo, fast)


@main.command()
@click.argument("adapter", type=EXISTING_FILE)
@click.argument("gguf", type=click.Path(dir_okay=False, path_type=Path))
def merge(adapter: Path, gguf: Path) -> None:
    """Merge ADAPTER into the base model, as is done for the default model, and write GGUF."""
    with replacing(gguf) as scratch:
        convert(base_model(), scratch, DEFAULT.quantization, adapter)


if __name__ == "__main__":
    main()
