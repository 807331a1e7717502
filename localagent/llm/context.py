"""llama.cpp's KV cache, kept between turns and, for the standing prompt, on disk between runs."""

import ctypes
import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from localagent.agent.loop import ModelFailure
from localagent.errors import InputError
from localagent.files import cache_folder, caching, replacing
from localagent.llm.chat import Batch

STATES_KEPT = 4
_CHECKSUM_BYTES = 4


def shared_length(left: Sequence[object], right: Sequence[object]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(left), len(right)))


class Context:
    def __init__(self, llama: llama_cpp.Llama, identity: str) -> None:
        """`identity` names everything but the tokens that a saved state depends on."""
        self._llama = llama
        self._identity = identity
        self._held: list[Batch] = []
        self._tail: Batch = ()

    def hold(self, batches: Sequence[Batch], standing: int) -> None:
        """Make the cache hold exactly `batches`, the first `standing` of which are worth a file."""
        self._tail = ()
        self._keep(shared_length(self._held, batches))
        if len(self._held) < standing and caching() and not self._restore(batches[:standing]):
            self._extend(batches[:standing])
            self._save()
        self._extend(batches)

    def logits_with(self, tail: Batch) -> NDArray[np.float32]:
        """The logits after the held batches and `tail`, which need not carry on from the last one."""
        kept = min(shared_length(self._tail, tail), len(tail) - 1)
        self._llama.n_tokens -= len(self._tail) - kept  # Evaluating forgets whatever lies beyond.
        self._tail = tail
        return self.logits_after(tail[kept:])

    def logits_after(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        try:
            self._llama.eval(tokens)
        except RuntimeError as error:
            raise ModelFailure(f"llama.cpp could not run the model: {error}") from error
        logits = llama_cpp.llama_get_logits_ith(self._llama.ctx, -1)
        return np.ctypeslib.as_array(logits, shape=(self._llama.n_vocab(),)).copy()

    def _keep(self, count: int) -> None:
        memory = llama_cpp.llama_get_memory(self._llama.ctx)
        assert memory is not None
        self._held = self._held[:count]
        # Recurrent models cannot forget just the end.
        if not self._held or not llama_cpp.llama_memory_seq_rm(memory, 0, sum(map(len, self._held)), -1):
            llama_cpp.llama_memory_clear(memory, False)
            self._held = []
        self._llama.n_tokens = sum(map(len, self._held))

    def _extend(self, batches: Sequence[Batch]) -> None:
        for batch in batches[len(self._held) :]:
            self.logits_after(batch)
            self._held.append(batch)

    def _path(self, batches: Sequence[Batch]) -> Path:
        key = hashlib.sha256(f"{self._identity} {list(batches)}".encode()).hexdigest()
        return cache_folder() / "prompts" / f"{key[:32]}.state"

    def _save(self) -> None:
        size = llama_cpp.llama_state_seq_get_size(self._llama.ctx, 0)
        state = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data(self._llama.ctx, state, size, 0)
        path = self._path(self._held)
        with suppress(InputError, OSError):  # Without room for the file, the next run is only slower.
            with replacing(path) as scratch, scratch.open("wb") as file:
                file.write(state)
                file.write(zlib.crc32(state).to_bytes(_CHECKSUM_BYTES))
            for stale in sorted(path.parent.glob("*.state"), key=lambda other: other.stat().st_mtime)[:-STATES_KEPT]:
                stale.unlink()

    def _restore(self, batches: Sequence[Batch]) -> bool:
        try:
            saved = np.fromfile(self._path(batches), dtype=np.uint8)
        except OSError:
            return False
        state, checksum = saved[:-_CHECKSUM_BYTES], saved[-_CHECKSUM_BYTES:]
        if not state.size or zlib.crc32(state.data).to_bytes(_CHECKSUM_BYTES) != checksum.tobytes():
            return False
        self._keep(0)
        if not llama_cpp.llama_state_seq_set_data(self._llama.ctx, np.ctypeslib.as_ctypes(state), state.size, 0):
            return False
        self._held = list(batches)
        self._llama.n_tokens = sum(map(len, batches))
        return True
