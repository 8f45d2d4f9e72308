import json
import random
from dataclasses import replace

import pytest
import torch
from transformers import AttentionInterface, AutoConfig, AutoModelForCausalLM

from oprover.policy.model import device
from oprover.train import attention, head
from oprover.train.packing import Example
from oprover.train.scorer import Layout, Scoring
from oprover.train.settings import Lora
from oprover.train.supervised import supervised_step
from oprover.train.weights import collect_weights, write_model


def rounds(scale=1):
    generator = random.Random(0)

    def text(length):
        return generator.choices(range(256), k=length * scale)

    statement, feedback = text(50), text(40)
    prompts = [statement, statement, statement + feedback, statement + feedback, text(3)]
    return list(map(Example.of, prompts, map(text, [7, 70, 1, 20, 9]), strict=True))


def of_kind(model, kind, **options):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 8}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=300, **sizes, **heads, **options)
    return replace(model, network=AutoModelForCausalLM.from_config(config).to(device()))


def own_loss_and_gradient(network, examples):
    loss = 0
    for example in examples:
        tokens = torch.tensor(example.tokens, device=network.device).long()[None]
        logits = network(tokens).logits[0, example.prompt_length - 1 : -1]
        targets = tokens[0, example.prompt_length :]
        loss += torch.nn.functional.cross_entropy(logits, targets, reduction="sum")
    loss = loss / sum(len(example.target) for example in examples)
    gradient = torch.autograd.grad(loss, list(network.parameters()))
    return loss.item(), torch.cat([part.flatten() for part in gradient])


@pytest.mark.parametrize(
    ("kind", "options", "layout"),
    [
        ("qwen3", {"tie_word_embeddings": True}, Layout.SHARED),
        ("llama", {}, Layout.SHARED),
        ("mistral", {"sliding_window": 100}, Layout.SINGLE),
        ("granite", {"logits_scaling": 4}, Layout.SINGLE),
    ],
)
@pytest.mark.parametrize(
    "settings",
    [{}, {"train_batch_tokens": 100, "gradient_checkpointing": True}],
    ids=["one pass", "several"],
)
def test_a_step_has_the_loss_and_gradient_of_the_models_own_forward_pass(
    kind, options, layout, settings, model, trainer_for, gradients, monkeypatch
):
    monkeypatch.setitem(head._LOGITS_AT_ONCE, device(), 1)
    model = of_kind(model, kind, **options)
    loss, gradient = own_loss_and_gradient(model.network, rounds())
    trainer = trainer_for(model, **settings)
    assert trainer.layout is layout
    assert supervised_step(trainer, rounds(), 1e-3)["loss"] == pytest.approx(loss, rel=1e-5)
    torch.testing.assert_close(gradients[0], gradient, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_sharing_gives_way_where_its_gradients_are_wrong(
    precision, model, trainer_for, monkeypatch
):
    model = replace(model, precision=precision)
    assert trainer_for(model).layout is Layout.SHARED

    def attend_and_lose_the_prefixs_gradient(module, query, key, value, *mask, segments, **rest):
        prefixes = {index for segment in segments for index in segment.ancestors}
        parts = enumerate(value.split([segment.length for segment in segments], 2))
        value = torch.cat([part.detach() if i in prefixes else part for i, part in parts], 2)
        return attend(module, query, key, value, *mask, segments=segments, **rest)

    known = AttentionInterface._global_mapping
    attend = known[attention.IMPLEMENTATION]
    monkeypatch.setitem(known, attention.IMPLEMENTATION, attend_and_lose_the_prefixs_gradient)
    assert trainer_for(model).layout is Layout.PACKED


def test_what_a_pass_keeps_grows_with_its_length_alone(model, trainer_for):
    trainer = trainer_for(model, train_batch_tokens=10**6)

    def kept_bytes(examples):
        storages = {}

        def keep(tensor):
            assert tensor.shape[-1:] != (len(model.chat.tokenizer),), "logits were kept"
            storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            supervised_step(trainer, examples, 1e-3)
        return sum(storages.values())

    assert kept_bytes(rounds(40)) < 10.2 * kept_bytes(rounds(4))


def test_scores_and_entropies_are_those_at_the_temperature(model, trainer_for):
    [example], seen = rounds()[:1], []
    logits = model.network(torch.tensor(example.inputs).to(device(), int)[None]).logits[0, 49:]
    expected = torch.distributions.Categorical(logits=logits / 0.1)

    def loss(_, scores):
        seen.append(scores)
        return scores.log_probabilities[0].sum()

    trainer_for(model).step([example], loss, 0, Scoring(0.1, with_entropy=True))
    close = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(seen[0].entropies[0], expected.entropy(), **close)
    scores = expected.log_prob(torch.tensor(example.target, device=device()))
    torch.testing.assert_close(seen[0].log_probabilities[0], scores, **close)


@pytest.mark.parametrize("untied", [False, True])
def test_lora_trains_its_adapters_and_is_saved_merged(untied, model, trainer_for, tmp_path):
    trainer = trainer_for(model, lora=Lora(rank=4, alpha=8), gradient_checkpointing=True)
    losses = [supervised_step(trainer, rounds(), 1e-2)["loss"] for _ in range(5)]
    assert losses[-1] < losses[0] - 0.1
    write_model(tmp_path, trainer.model, collect_weights(trainer.model.network, True), untied)
    saved = AutoModelForCausalLM.from_pretrained(tmp_path).to(device())
    assert json.loads((tmp_path / "config.json").read_text())["architectures"] == [
        "Qwen3ForCausalLM"
    ]
    assert (saved.lm_head.weight is not saved.model.embed_tokens.weight) == untied
    assert torch.equal(saved.lm_head.weight, model.network.lm_head.weight)
    expected = supervised_step(trainer, rounds(), 0)["loss"]
    assert own_loss_and_gradient(saved, rounds())[0] == pytest.approx(expected, rel=1e-5)


def test_a_small_lora_update_survives_bfloat16(model, trainer_for):
    model.network.bfloat16()
    network = trainer_for(replace(model, precision="bfloat16"), lora=Lora(rank=4)).model.network
    layer = network.model.layers[0].mlp.up_proj
    layer.lora_B["default"].weight.data.normal_(std=5e-6)
    change = layer.get_delta_weight("default").detach().float()
    merged = collect_weights(network, True)["model.layers.0.mlp.up_proj.weight"]
    found = merged.float() - layer.weight.float()
    assert float((found * change).sum() / change.square().sum()) == pytest.approx(1, abs=0.2)
