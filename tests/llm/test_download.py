import shutil

import numpy as np
from llama_cpp import Llama
from safetensors.numpy import save_file

from localagent.llm.convert import ADAPTER_FORMAT, Adapter
from localagent.llm.download import default_model, default_path


def test_a_converted_model_speaks_through_its_own_template(general_gguf):
    llama = Llama(str(general_gguf), n_threads=1, n_threads_batch=1, verbose=False)
    question = [{"role": "user", "content": "What is the capital of France?"}]
    answer = llama.create_chat_completion(question, temperature=0, max_tokens=12)
    assert "Paris" in answer["choices"][0]["message"]["content"]


def test_projections_of_one_input_share_an_adapters_down(tmp_path):
    factors = {"0.q_proj.down": np.float16([[1, 2]]), "0.k_proj.up": np.float16([[3], [4]])}
    save_file(factors, tmp_path / "adapter", {"format": ADAPTER_FORMAT, "prompt_version": "1"})
    adapter, weight = Adapter(tmp_path / "adapter"), np.eye(2, dtype=np.float32)
    assert adapter.merged("0.k_proj.weight", weight).tolist() == [[4, 6], [4, 9]]
    assert adapter.merged("0.o_proj.weight", weight).tolist() == [[1, 0], [0, 1]]


def test_a_damaged_default_model_is_made_again_byte_for_byte(default_gguf, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path))
    (copy := default_path()).parent.mkdir()
    for suffix in (".gguf", ".xxh3"):
        shutil.copy(default_gguf.with_suffix(suffix), copy.parent)
    with copy.open("r+b") as file:
        file.seek(50_000_000)
        file.write(bytes(1000))
    assert default_model().read_bytes() == default_gguf.read_bytes()
