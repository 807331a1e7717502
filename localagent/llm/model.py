"""A GGUF that writes turns."""

import ctypes
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path

import llama_cpp
import numpy as np

from localagent.agent.turn import Message, Turn
from localagent.errors import InputError
from localagent.files import sha256_of
from localagent.llm.best_first import likeliest
from localagent.llm.chat import ChatTemplate
from localagent.llm.context import Context, shared_length
from localagent.llm.decoding import LONGEST_TURN, Decoder, sampled
from localagent.llm.options import ModelOptions, default_threads


class GgufModel:
    def __init__(self, path: Path, options: ModelOptions) -> None:
        self.llama = _load(path, options)
        self.sha256 = sha256_of(path)
        self.prompt_version = self.llama.metadata.get("localagent.prompt_version")
        """Set on a specialist, which reads its own prompt."""
        kinds = (llama_cpp.llama_model_is_recurrent, llama_cpp.llama_model_is_hybrid)
        self.rewinds = not any(is_kind(self.llama.model) for is_kind in kinds)
        """Whether it can take tokens back, as `weighing` needs."""
        self.template = ChatTemplate(self.llama)
        self._decoder = Decoder(self.llama, specialist=self.prompt_version is not None)
        processor = llama_cpp.llama_print_system_info().decode()
        identity = (self.sha256, llama_cpp.__version__, processor, options.context_size, options.gpu_layers)
        self._context = Context(self.llama, repr(identity))
        self._cost: Callable[[Turn], float] | None = None
        self._on_draft: Callable[[Turn, float], None] | None = None

    def weighing(
        self, cost: Callable[[Turn], float], on_draft: Callable[[Turn, float], None] | None = None
    ) -> "GgufModel":
        """The same model, but at temperature 0 it looks for the whole turn with the least surprise plus `cost`."""
        model = copy(self)
        model._cost, model._on_draft = cost, on_draft
        return model

    def fits(self, messages: Sequence[Message]) -> bool:
        return sum(map(len, self.template.batches(messages))) + LONGEST_TURN <= self.llama.n_ctx()

    def write(self, messages: Sequence[Message], grammar: str, seed: Sequence[int], temperature: float) -> str:
        *earlier, last = self.template.batches(messages)
        any_request = [*(message for message in messages if message.standing), Message("user", "")]
        self._context.hold(earlier, standing=shared_length(earlier, self.template.batches(any_request)))
        draft_from = self._decoder.drafts(lambda written: self._context.logits_with((*last, *written)), grammar)
        if (cost := self._cost) and temperature == 0:
            read, on_draft = Turn.model_validate_json, self._on_draft
            return likeliest(
                draft_from,
                lambda text: cost(read(text)),
                hasty=self.prompt_version is None,  # To a stock model, a shorter formula is nearly always likelier.
                on_draft=on_draft and (lambda text, surprise: on_draft(read(text), surprise)),
            )
        return sampled(draft_from, np.random.default_rng(seed), temperature)


def _load(path: Path, options: ModelOptions) -> llama_cpp.Llama:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror} (see `localagent model list`)") from error
    if magic != b"GGUF":
        raise InputError(f"the model {path} is not a GGUF file")
    # The library logs through a Python callback, in which Ctrl-C is lost. Any harmless C function silences it.
    silence = ctypes.cast(llama_cpp.llama_max_devices, llama_cpp.llama_log_callback)
    llama_cpp.llama_log_set(silence, ctypes.c_void_p())
    if options.gpu_layers and not llama_cpp.llama_supports_gpu_offload():
        raise InputError("--gpu-layers needs a GPU build of llama-cpp-python, and this one is for the CPU alone")
    threads = options.threads or default_threads()
    try:
        return llama_cpp.Llama(
            str(path),
            n_ctx=options.context_size,
            n_threads=threads,
            n_threads_batch=threads,
            n_gpu_layers=options.gpu_layers,
            verbose=False,
        )
    except ValueError as error:
        causes = "it is truncated or corrupt, too large for memory, or too new for this llama.cpp"
        raise InputError(f"cannot load the model {path}: {causes}") from error
