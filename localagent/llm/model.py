"""A GGUF that writes turns."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path

import llama_cpp
import numpy as np

from localagent.agent.loop import Decoding
from localagent.agent.turn import Abridged, Message, Prompt, Turn
from localagent.errors import InputError
from localagent.files import model_sha256
from localagent.llm.best_first import Logits, Tokens, weighed_drafts
from localagent.llm.build import sound_kernels
from localagent.llm.chat import Batch, ChatTemplate
from localagent.llm.context import Context, shared_length
from localagent.llm.decoding import LONGEST_TURN, Decoder, sampled
from localagent.llm.options import ModelOptions, default_threads
from localagent.llm.vocabulary import tokenizer_of


class GgufModel:
    def __init__(self, path: Path, options: ModelOptions) -> None:
        self.llama = _load(path, options)
        self.sha256: str | None = model_sha256(path)
        self.prompt_version = self.llama.metadata.get("localagent.prompt_version")
        kinds = (llama_cpp.llama_model_is_recurrent, llama_cpp.llama_model_is_hybrid)
        self._rewinds = not any(is_kind(self.llama.model) for is_kind in kinds)
        """Whether it can take tokens back, as weighing several drafts needs."""
        self.template = ChatTemplate(self.llama)
        self._decoder = Decoder(tokenizer_of(self.llama, self.sha256))
        self._batches = lru_cache(maxsize=4)(self.template.batches)
        processor = llama_cpp.llama_print_system_info().decode()
        identity = (self.sha256, llama_cpp.__version__, processor, options.context_size, options.gpu_layers)
        self._context = Context(self.llama, repr(identity))

    def fits(self, prompt: Prompt) -> bool:
        return sum(map(len, self._read(prompt))) + LONGEST_TURN <= self.llama.n_ctx()

    def write(self, prompt: Prompt, grammar: str, decoding: Decoding) -> Turn:
        draft_from = self._decoder.drafts(self._reader(prompt), grammar, isinstance(prompt, Abridged))
        if (cost := decoding.cost) and decoding.temperature == 0 and self._rewinds:

            def price(text: str) -> float:
                turn = Turn.model_validate_json(text)
                return math.inf if turn.deed in decoding.barred else cost(turn)

            weighed = [each for each in weighed_drafts(draft_from, price, hasty=decoding.hasty) if each.cost < math.inf]
            if turns := [Turn.model_validate_json(each.text) for each in weighed]:
                chances: dict[str, float] = {}
                for turn, each in zip(turns, weighed, strict=True):
                    argument = next(iter(turn.action_input.values()), "")
                    chance = math.exp(-each.surprise * decoding.surprise_weight)
                    chances[argument] = round(chances.get(argument, 0) + chance, 4)
                return turns[0].model_copy(update={"drafts": chances})
        allowed = self._decoder.barring(draft_from, decoding.barred)
        return Turn.model_validate_json(sampled(allowed, np.random.default_rng(decoding.seed), decoding.temperature))

    def _reader(self, prompt: Prompt) -> Callable[[Tokens, str], Logits]:
        """The logits after the prompt and a turn so far. A turn that the grammar forces whole reads nothing."""
        *earlier, last = self._read(prompt)

        @cache
        def hold() -> None:
            standing = 0
            if not isinstance(prompt, Abridged):
                any_request = (*(message for message in prompt if message.standing), Message("user", ""))
                standing = shared_length(earlier, self._batches(any_request))
            self._context.hold(earlier, standing)

        def logits_with(written: Tokens, text: str) -> Logits:
            hold()
            seen = self._tokens(prompt.pieces_of(text)) if isinstance(prompt, Abridged) else written
            return self._context.logits_with((*last, *seen))

        return logits_with

    def _read(self, prompt: Prompt) -> list[Batch]:
        return (
            list(map(self._tokens, prompt.passages)) if isinstance(prompt, Abridged) else self._batches(tuple(prompt))
        )

    def _tokens(self, pieces: Sequence[str]) -> Batch:
        return tuple(token for piece in pieces for token in self.llama.tokenize(piece.encode(), add_bos=False))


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
        with sound_kernels():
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
