"""Train the specialist's adapter, or turn an adapter into a GGUF. Run as `python -m training`."""

import ctypes
import signal
import sys
from itertools import islice
from pathlib import Path

import click

from localagent.files import replacing
from localagent.llm.convert import SOURCE_FILES, convert
from localagent.llm.download import pull
from localagent.llm.hub import fetch
from localagent.llm.known import DEFAULT

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def base_model() -> Path:
    return [fetch(DEFAULT, name) for name in SOURCE_FILES][-1].parent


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
@click.option("--rate", default=0.005, help="The peak learning rate.")
@click.option("--rank", default=32)
@click.option("--batch-tokens", default=640)
@click.option("--workers", default=2, help="Processes, of one thread each.")
@click.option("--start", type=EXISTING_FILE, help="An adapter of the same rank to carry on from.")
def train(
    examples: Path,
    folder: Path,
    minutes: float,
    rate: float,
    rank: int,
    batch_tokens: int,
    workers: int,
    start: Path | None,
) -> None:
    """Learn EXAMPLES and write FOLDER/adapter.safetensors. Carries on from FOLDER's checkpoint, if it has one."""
    import torch
    from llama_cpp import Llama

    from localagent.assistant.specialist import PROMPT_VERSION
    from training.trainer.batches import batches
    from training.trainer.network import Network
    from training.trainer.optimiser import Optimiser
    from training.trainer.run import Run

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    stock = folder / "smollm2-135m.gguf"
    vocabulary = Llama(str(stock if stock.exists() else pull(stock.stem, folder)), vocab_only=True, verbose=False)
    optimiser = Optimiser(Network(base_model(), rank))
    run = Run(folder, optimiser, PROMPT_VERSION)
    if not run.resume():
        optimiser.initialise(islice(batches(examples, vocabulary, 600, set()), 5))
        if start:
            run.start_from(start)
    keep_freed_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run.train(batches(examples, vocabulary, batch_tokens, run.seen), minutes * 60, rate, workers, click.echo)


@main.command()
@click.argument("adapter", type=EXISTING_FILE)
@click.argument("gguf", type=click.Path(dir_okay=False, path_type=Path))
def merge(adapter: Path, gguf: Path) -> None:
    """Merge ADAPTER into the base model, as is done for the default model, and write GGUF."""
    with replacing(gguf) as scratch:
        convert(base_model(), scratch, DEFAULT.quantization, adapter)


if __name__ == "__main__":
    main()
