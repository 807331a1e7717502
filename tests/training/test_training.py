"""A tiny model, trained for a few steps."""

from itertools import cycle, islice

import numpy as np
import pytest
import torch
from llama_cpp import Llama
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

from localagent.llm.convert import Adapter as Merger
from localagent.llm.download import ADAPTER
from training.__main__ import base_model
from training.adapter import Adapter
from training.batches import IGNORED, batches
from training.eight_bits import quantise
from training.loop import Training, loss
from training.optimiser import input_moments

EXAMPLES = [[(1, False), (n, False), (2, False), (n + 10, True), (3, True)] for n in range(4, 12)]


def tiny():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = LlamaConfig(
        vocab_size=32, num_hidden_layers=2, initializer_range=0.2, attn_implementation="eager", **sizes
    )
    return LlamaForCausalLM(config)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, adapter = tmp_path_factory.mktemp("training"), Adapter(tiny(), rank=4)
    Training(adapter, folder, "test").run(islice(batches(cycle(EXAMPLES)), 45), 1e9, 0.02, len, fast=False)
    return adapter, folder


def test_training_lowers_the_loss(trained):
    batch = next(batches(cycle(EXAMPLES)))
    assert loss(trained[0].model, batch)[0] < 0.5 * loss(tiny(), batch)[0]


def test_the_product_merges_the_adapter_into_the_model_that_was_trained(trained):
    adapter, folder = trained
    merger, merged, tokens = Merger(folder / "adapter.safetensors"), tiny(), torch.tensor([[1, 5, 2, 15]])
    merged.load_state_dict({k: torch.from_numpy(merger.merged(k, w.numpy())) for k, w in merged.state_dict().items()})
    np.testing.assert_allclose(merged(tokens).logits.detach(), adapter.model(tokens).logits.detach(), atol=0.02)


def test_a_run_resumes_from_its_folder(trained):
    adapter, folder = trained
    resumed = Adapter(tiny(), rank=4)
    assert Training(resumed, folder, "test").progress["steps"] == 42
    for name, factor in resumed.factors().items():
        torch.testing.assert_close(factor, adapter.factors()[name], atol=2e-3, rtol=2e-3)


def test_a_packed_example_sees_nothing_of_its_neighbours():
    model, batch = tiny(), next(batches(cycle(EXAMPLES)))
    packed = model(batch.tokens, attention_mask=batch.mask(model.dtype), position_ids=batch.positions).logits
    third = batch.examples == 3
    torch.testing.assert_close(packed[third], model(batch.tokens[third][None]).logits[0], atol=1e-4, rtol=1e-4)
    assert (batch.targets[third] != IGNORED).tolist() == [False, False, True, True]


def test_eight_bits_give_nearly_the_same_loss_and_gradient(trained):
    adapter, batch = Adapter(tiny(), rank=4), next(batches(cycle(EXAMPLES)))
    adapter.load(trained[1] / "adapter.safetensors")

    def measured():
        total = loss(adapter.model, batch)[0]
        gradients = torch.autograd.grad(total, list(adapter.factors().values()))
        return total.item(), torch.cat([each.flatten() for each in gradients])

    exact, exact_gradient = measured()
    quantise(adapter.model, input_moments(adapter, lambda: loss(adapter.model, batch)))
    rough, rough_gradient = measured()
    assert rough != exact and rough == pytest.approx(exact, rel=0.03)
    assert torch.cosine_similarity(rough_gradient, exact_gradient, 0) > 0.95


def test_only_the_rivals_and_the_targets_compete():
    model, batch, rivals = tiny(), next(batches(cycle(EXAMPLES))), torch.arange(32) < 2
    narrowed = loss(model, batch, rivals)[0]
    assert rivals.nonzero().flatten().tolist() == [0, 1, 3, *range(14, 22)]
    model.lm_head.weight.data[~rivals] = 100
    assert loss(model, batch, rivals)[0] == narrowed != loss(model, batch)[0]


def test_the_default_model_in_llama_cpp_is_the_one_that_was_trained(default_gguf):
    adapter = Adapter(AutoModelForCausalLM.from_pretrained(base_model(), dtype=torch.float32))
    adapter.load(ADAPTER)
    llama = Llama(str(default_gguf), n_threads=1, n_threads_batch=1, logits_all=True, n_ctx=64, verbose=False)
    text = "Task:\n收盘价除以120日均线\nclose divided by 120d ma\n"
    tokens = llama.tokenize(text.encode(), add_bos=False)
    assert tokens == AutoTokenizer.from_pretrained(base_model()).encode(text)
    llama.eval(tokens)
    expected = adapter.model(torch.tensor([tokens])).logits[0].detach().numpy()
    assert np.linalg.norm(llama.scores[: len(tokens)] - expected) < 0.1 * np.linalg.norm(expected - expected.mean())
