"""A tiny model, trained for a few steps."""

from itertools import cycle, islice

import numpy as np
import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from localagent.llm.convert import Adapter as Merger
from training.adapter import Adapter
from training.batches import IGNORED, batches
from training.loop import Training, loss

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
    Training(adapter, folder, "test").run(islice(batches(cycle(EXAMPLES)), 45), 1e9, 0.02, len, compiled=False)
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
