"""Sampling under a grammar.

The loop is ours because llama.cpp's would swallow an exception (Ctrl-C too) raised in a logits processor and go on
unconstrained, and would evaluate forced tokens one at a time.
"""

import warnings
from collections.abc import Callable, Sequence

import llama_cpp
import numpy as np
import outlines
from numpy.typing import NDArray
from outlines.backends.llguidance import LLGuidanceBackend

from localagent.agent.loop import ModelFailure

# A grammar can bound depth but not length. After FREE_TOKENS the turn is wound up with the first of the closing
# characters that the grammar allows, so that even a runaway turn is valid.
FREE_TOKENS = 320
LONGEST_TURN = 448
_CLOSING = "\"'),1"
_COLDEST = 1e-6  # Lower temperatures are greedy anyway, and would overflow.

Logits = NDArray[np.float32]


class Decoder:
    def __init__(self, llama: llama_cpp.Llama) -> None:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # llguidance raises one a token.
            self._backend = LLGuidanceBackend(outlines.from_llamacpp(llama))
        self._tokenizer = self._backend.llg_tokenizer
        self._closing = [self._tokenizer.greedy_tokenize(character)[0] for character in _CLOSING]

    def write(
        self,
        logits_after: Callable[[Sequence[int]], Logits],
        unread: Sequence[int],
        grammar: str,
        random: np.random.Generator,
        temperature: float,
    ) -> str:
        """Write one sentence of `grammar`. `unread` is the end of the prompt, which the model has yet to read."""
        processor = self._backend.get_cfg_logits_processor(grammar)
        processor(np.zeros(1, int), np.zeros(self._tokenizer.vocab_size, np.float32))  # Creates the matcher.
        matcher = processor.ll_matchers[0]
        written: list[int] = []
        while len(written) < LONGEST_TURN:
            forced = matcher.compute_ff_tokens()
            if not matcher.consume_tokens(forced) or matcher.is_error():
                raise ModelFailure(f"the grammar failed: {matcher.get_error().splitlines()[0]}")
            written += forced
            if matcher.is_accepting():
                return str(self._tokenizer.decode_str(written))
            if written:
                matcher.rollback(1)  # The processor consumes the last token itself.
            else:
                processor.reset()
            logits = processor(np.array(written or [0]), logits_after([*unread, *forced]))
            matcher = processor.ll_matchers[0]
            closing = [token for token in self._closing if logits[token] > -np.inf]
            token = closing[0] if closing and len(written) >= FREE_TOKENS else _sample(logits, random, temperature)
            matcher.consume_token(token)
            written.append(token)
            unread = [token]
        raise ModelFailure(f"a turn ran past {LONGEST_TURN} tokens")


def _sample(logits: Logits, random: np.random.Generator, temperature: float) -> int:
    best = int(logits.argmax())
    if not np.isfinite(logits[best]):
        raise ModelFailure("the model's output is not a number: its weights may be corrupt")
    if temperature < _COLDEST:
        return best
    totals = np.exp((logits - logits[best]) / temperature).cumsum(dtype=np.float64)
    return int(totals.searchsorted(random.random() * totals[-1], side="right"))
