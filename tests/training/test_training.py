"""The trainer, on a tiny random network."""

import json
import zlib

import pytest

from training.trainer.batches import WHOLE_EVERY, Batch, Example, batches, tokenised

TURN = '{"thought":"","action":"apply","action_input":{"formula":"-close","name":"f1"}}'


class Bytes:
    def tokenize(self, text, add_bos):
        return list(text)

    def detokenize(self, tokens):
        return bytes(tokens)


def line(whole):
    lines = (json.dumps({"prompt": f"{number}\n", "completion": TURN}).encode() for number in range(99))
    return next(line for line in lines if (zlib.crc32(line) % WHOLE_EVERY == 0) == whole)


def batch_of(*sequences):
    batch = Batch()
    for key, tokens in enumerate(sequences):
        batch.add(Example(key, tokens, list(range(3, len(tokens))), list(range(len(tokens) - 1))))
    return batch


@pytest.mark.parametrize(("whole", "learnt"), [(True, b'"apply"-close"f1"'), (False, b'apply"-close"')])
def test_only_what_the_model_chooses_is_learnt(whole, learnt):
    example, batch = tokenised(line(whole), Bytes()), Batch()
    batch.add(example)
    assert bytes(batch.targets) == learnt
    assert [batch.positions[row] + 1 for row in batch.predictors] == example.chosen
    assert (b"action_input" in bytes(batch.tokens)) == whole


def test_a_common_beginning_is_stored_once():
    batch = batch_of([1, 2, 3, 4, 5], [1, 2, 7, 8, 9])
    assert batch.tokens == [1, 2, 3, 4, 7, 8]
    assert list(batch.misses([4, 5, 8, 0])) == [(1, [8, 0])]


def test_unseen_examples_come_first(tmp_path):
    path = tmp_path / "examples.jsonl"
    path.write_bytes(line(True) + b"\n" + line(False))
    assert next(batches(path, Bytes(), 1, {zlib.crc32(line(True))})).keys == [zlib.crc32(line(False))]


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="training needs the `train` dependency group")


@pytest.fixture
def optimiser(torch, tmp_path):
    from safetensors.torch import save_file

    from training.trainer.network import FUSED, Network
    from training.trainer.optimiser import Optimiser

    torch.manual_seed(0)
    torch.set_num_threads(1)
    config = {"num_hidden_layers": 2, "num_attention_heads": 3, "num_key_value_heads": 3, "hidden_size": 192}
    (tmp_path / "config.json").write_text(json.dumps(config | {"rms_norm_eps": 1e-5, "rope_theta": 1e4}))
    weights = {"embed_tokens": torch.randn(192, 192) / 14, "norm": torch.ones(192)}
    for layer in range(2):
        weights |= {f"layers.{layer}.{name}": torch.randn(192, 192) / 14 for part in FUSED.values() for name in part}
        weights |= {f"layers.{layer}.{name}_layernorm": torch.ones(192) for name in ("input", "post_attention")}
    save_file({f"model.{name}.weight": weight for name, weight in weights.items()}, tmp_path / "model.safetensors")
    optimiser = Optimiser(Network(tmp_path, rank=4))
    optimiser.initialise([batch_of(list(range(100)))])
    return optimiser


@pytest.mark.parametrize(("name", "error"), [("AVX512", 0.015), ("AVX2", 0.025)])
def test_the_frozen_product_is_close_to_torchs(torch, monkeypatch, name, error):
    from training.trainer import frozen
    from training.trainer.frozen import Frozen, activation_type

    if frozen.kernel() not in (frozen.AVX512, getattr(frozen, name)):
        pytest.skip(f"this processor has no {name}")
    monkeypatch.setattr(frozen, "kernel", lambda: getattr(frozen, name))
    torch.manual_seed(0)
    weight, x, y = torch.randn(192, 384), torch.randn(247, 384), 20 * torch.randn(247, 192)
    expected = x @ weight.T + y
    assert (Frozen(weight)(x, y.to(activation_type())) - expected).norm() < error * expected.norm()


def test_sharing_a_beginning_changes_no_loss(optimiser):
    sequences = [1, 2, 3, 4, 5, 6], [1, 2, 7, 8, 9]
    apart = sum(optimiser.network.learn(batch_of(tokens))[0] for tokens in sequences)
    assert optimiser.network.learn(batch_of(*sequences))[0] == pytest.approx(apart, rel=0.005)


@pytest.mark.parametrize("kind", ["attention_in", "attention_out", "mlp_in", "mlp_out"])
def test_the_gradient_predicts_the_change_in_loss(optimiser, kind):
    network, batch = optimiser.network, batch_of(list(range(30)))
    network.learn(batch)
    gradient = network.gradients[kind].up.clone()
    step = gradient / gradient.square().sum() * 3
    network.adapter[kind].up += step
    higher = network.learn(batch)[0]
    network.adapter[kind].up -= 2 * step
    assert higher - network.learn(batch)[0] == pytest.approx(6, rel=0.15)


def test_a_batch_is_learnt_and_a_run_resumes(optimiser, tmp_path):
    from training.trainer.run import Run

    batch = batch_of([1, 2, 3, 4, 5, 6], [1, 2, 7, 8, 9])
    for _ in range(25):
        optimiser.network.learn(batch)
        optimiser.step(0.02)
    Run(tmp_path, optimiser, "1").save()
    for tensor in optimiser.state().values():
        tensor.zero_()
    assert optimiser.network.learn(batch)[1] != batch.targets
    assert Run(tmp_path, optimiser, "1").resume()
    assert optimiser.network.learn(batch)[1] == batch.targets


def test_a_run_can_start_from_a_finished_adapter(optimiser, tmp_path):
    from training.trainer.run import Run, Tally

    network, batch = optimiser.network, batch_of([1, 2, 3, 4, 5, 6], [1, 2, 7, 8, 9])
    for _ in range(25):
        network.learn(batch)
        optimiser.step(0.02)
    earlier, later = Run(tmp_path, optimiser, "1"), Run(tmp_path, optimiser, "1")
    earlier.tally = Tally(steps=25, examples=50, progress=1)
    earlier.save()
    for tensor in optimiser.state().values():
        tensor.zero_()
    later.start_from(tmp_path / "adapter.safetensors")
    assert network.learn(batch)[1] == batch.targets
    assert later.tally == Tally(examples=50)
