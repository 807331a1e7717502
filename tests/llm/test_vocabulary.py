import llama_cpp
import pytest
from llguidance.llamacpp import lltokenizer_from_vocab

from localagent.llm import vocabulary

TEXT = '{"formula": "ts_mean(volume, 20)"} 成交量 <think><|im_end|>'


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_tokens_are_llguidances_own_both_fresh_and_kept(default_gguf, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path))
    monkeypatch.delenv("LOCALAGENT_NO_CACHE", raising=False)
    llama = llama_cpp.Llama(str(default_gguf), n_ctx=512, verbose=False)

    def seen(tokenizer):
        tokens = [(tokenizer.decode_bytes([n]), tokenizer.is_special_token(n)) for n in range(tokenizer.vocab_size)]
        return tokens, tokenizer.eos_token, tokenizer.tokenize_str(TEXT)

    expected = seen(lltokenizer_from_vocab(llama_cpp.llama_model_get_vocab(llama.model)))
    assert seen(vocabulary.tokenizer_of(llama, "hash")) == expected
    monkeypatch.delattr(vocabulary, "_tokens")
    assert seen(vocabulary.tokenizer_of(llama, "hash")) == expected
