"""Sampling under a grammar.

The loop is ours because llama.cpp's would swallow an exception (Ctrl-C too) raised in a logits processor and go on
unconstrained, and would evaluate forced tokens one at a time.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from llguidance import LLTokenizer, grammar_from
from outlines.backends.llguidance import LLGuidanceLogitsProcessor

from localagent.agent.loop import ModelFailure
from localagent.llm.best_first import Draft, Logits, Tokens
from localagent.llm.context import shared_length

# A grammar can bound depth but not length. After FREE_TOKENS the turn is wound up with the first of the closing
# characters that the grammar allows, so that even a runaway turn is valid.
FREE_TOKENS = 320
LONGEST_TURN = 448
_CLOSING = "\"'),1"
_COLDEST = 1e-6  # Lower temperatures are greedy anyway, and would overflow.


class Decoder:
    def __init__(self, tokenizer: LLTokenizer) -> None:
        self._tokenizer = tokenizer
        self._closing = [self._tokenizer.greedy_tokenize(character)[0] for character in _CLOSING]

    def drafts(
        self, logits_with: Callable[[Tokens, str], Logits], grammar: str, abridged: bool = False
    ) -> Callable[[Tokens], Draft]:
        """From any beginning of a sentence of `grammar` to the next place where the model has a choice."""
        processor = LLGuidanceLogitsProcessor(grammar_from("lark", grammar), self._tokenizer, "numpy")
        processor(np.zeros(1, int), np.zeros(self._tokenizer.vocab_size, np.float32))  # Creates the matcher.
        consumed: Tokens = ()

        def draft_from(tokens: Tokens) -> Draft:
            nonlocal consumed
            if len(tokens) >= LONGEST_TURN:
                raise ModelFailure(f"a turn ran past {LONGEST_TURN} tokens")
            matcher, kept = processor.ll_matchers[0], shared_length(consumed, tokens)
            matcher.rollback(len(consumed) - kept)
            matcher.consume_tokens(list(tokens[kept:]))
            forced = matcher.compute_ff_tokens()
            if not matcher.consume_tokens(forced) or matcher.is_error():
                raise ModelFailure(f"the grammar failed: {matcher.get_error().splitlines()[0]}")
            # llguidance leaves a last forced token to the model, as a longer one may begin with it. Not one of the
            # JSON's own, to a model that never sees those.
            if abridged and b'"' in (pending := matcher.compute_ff_bytes()):
                matcher.consume_tokens(rest := self._tokenizer.tokenize_bytes(pending))
                forced += rest
            consumed = (*tokens, *forced)
            text = self._tokenizer.decode_str(list(consumed))
            if matcher.is_accepting():
                return Draft(consumed, text, None)
            if consumed:
                matcher.rollback(1)  # The processor consumes the last token itself.
            else:
                processor.reset()
            logits = logits_with(consumed, text)
            favourite, wanted = int(logits.argmax()), logits.max()
            logits = processor(np.array(consumed or [0]), logits)
            if not np.isfinite(logits.max()):
                raise ModelFailure("the model's output is not a number: its weights may be corrupt")
            # A general model is overruled all the time, over spaces and spellings that change nothing.
            differs = abridged and not self._spells_out(favourite, int(logits.argmax()))
            overruled = float(wanted - logits.max()) if differs else 0.0
            return Draft(consumed, text, self._wound_up(logits) if len(consumed) >= FREE_TOKENS else logits, overruled)

        return draft_from

    def _spells_out(self, long: int, short: int) -> bool:
        """As `_variance` does `_var`. To want the one is no doubt about the other."""
        word, stem = (self._tokenizer.decode_str([token]) for token in (long, short))
        return len(stem) > 2 and word.startswith(stem) and word[len(stem) - 1 :].isalpha()

    def barring(self, draft_from: Callable[[Tokens], Draft], deeds: Sequence[str]) -> Callable[[Tokens], Draft]:
        """The same, but no token may close an argument that would make the turn one of `deeds`."""

        def barred(tokens: Tokens) -> Draft:
            draft = draft_from(tokens)
            if draft.logits is not None:
                for token, text in self._quoting.items():
                    if any(deed in draft.text[-len(deed) :] + text for deed in deeds):
                        draft.logits[token] = -np.inf
            return draft

        return barred if deeds else draft_from

    @cached_property
    def _quoting(self) -> dict[int, str]:
        texts = (self._tokenizer.decode_str([token]) for token in range(self._tokenizer.vocab_size))
        return {token: text for token, text in enumerate(texts) if '"' in text}

    def _wound_up(self, logits: Logits) -> Logits:
        if closing := [token for token in self._closing if logits[token] > -np.inf]:
            logits[:] = -np.inf
            logits[closing[0]] = 0
        return logits


def sampled(draft_from: Callable[[Tokens], Draft], random: np.random.Generator, temperature: float) -> str:
    draft = draft_from(())
    while draft.logits is not None:
        draft = draft_from((*draft.tokens, _sample(draft.logits, random, temperature)))
    return draft.text


def _sample(logits: Logits, random: np.random.Generator, temperature: float) -> int:
    best = int(logits.argmax())
    if temperature < _COLDEST:
        return best
    totals = np.exp((logits - logits[best]) / temperature).cumsum(dtype=np.float64)
    return int(totals.searchsorted(random.random() * totals[-1], side="right"))
