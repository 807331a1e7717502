"""A model's tokens, as llguidance needs them.

This is `llguidance.llamacpp.lltokenizer_from_vocab`, but for keeping the tokens: to ask llama.cpp for each of them, as
it and outlines' wrapper of a model both do, takes half a second of every run.
"""

import ctypes
import marshal
from typing import Any

import llama_cpp
from llguidance import LLTokenizer

from localagent.store import Store

LONGEST_TOKEN = 1 << 14
_KEPT = Store("vocabularies", 8)


def tokenizer_of(llama: llama_cpp.Llama, sha256: str) -> LLTokenizer:
    vocabulary = llama_cpp.llama_model_get_vocab(llama.model)
    key = f"{sha256} {llama_cpp.__version__} {marshal.version}"
    if (saved := _KEPT.get(key)) is None:
        _KEPT.set(key, saved := marshal.dumps(_tokens(vocabulary)))
    tokenizer: LLTokenizer = LLTokenizer.from_llamacpp(  # type: ignore[attr-defined]
        tokens=marshal.loads(saved),
        vocab_ptr=vocabulary,
        tokenize_fptr=ctypes.cast(llama_cpp.llama_cpp._lib.llama_tokenize, ctypes.c_void_p).value,
        eos_token=llama.token_eos(),
        slices=[],  # These shortcuts through free text take longer to make than they save.
    )
    return tokenizer


def _tokens(vocabulary: Any) -> list[bytes]:
    """llguidance knows a special token by a leading 0xFF."""
    buffer, tokens = ctypes.create_string_buffer(LONGEST_TOKEN), []
    for token in range(llama_cpp.llama_vocab_n_tokens(vocabulary)):
        length = llama_cpp.llama_token_to_piece(vocabulary, token, buffer, LONGEST_TOKEN, 0, True)
        text, kind = ctypes.string_at(buffer, max(length, 0)), llama_cpp.llama_vocab_get_attr(vocabulary, token)
        is_tag = kind & llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED and text.startswith(b"<") and text.endswith(b">")
        tokens.append(b"\xff" + text if is_tag or kind & llama_cpp.LLAMA_TOKEN_ATTR_CONTROL else text)
    return tokens
