import copy
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from lean_repl import Reason, Verdict
from oprover.evolve.recipe import load_recipe
from oprover.policy.base import Sample
from oprover.policy.model import device
from oprover.prover.reply import Reply
from oprover.prover.rollout import Group, Rollout, Round
from oprover.train.gspo import experiences, update

SETTINGS = load_recipe().iteration.gspo.model_copy(update={"learning_rate": 1e-4})
PASSED, FAILED = (Reason.VERIFIED, True), (Reason.ERROR, True)
UNPLANNED = (Reason.VERIFIED, False)


def group(*rollouts, seed=0):
    generator = random.Random(seed)
    prompt = generator.choices(range(2, 256), k=40 + seed)

    def round(reason, well_formed):
        reply = [*generator.choices(range(2, 256), k=generator.randint(3, 12)), 0]
        sample = Sample("", False, prompt, reply, [0.0] * len(reply))
        return Round(sample, Reply("code", well_formed), Verdict(reason))

    return Group(None, (), tuple(Rollout(tuple(round(*r) for r in rs)) for rs in rollouts))


GROUPS = [group([PASSED], [FAILED], [FAILED], [UNPLANNED], seed=seed) for seed in range(2)]


def sampled(trainer, noise=0.0, shift=0.0):
    """The groups' experiences, as if from a sampler that is so far from the trainer."""
    generator = np.random.default_rng(0)

    def redrawn(experience):
        exact = trainer.log_probabilities([experience.example])[0].cpu().numpy()
        inexact = exact + shift + noise * generator.standard_normal(len(exact))
        return replace(experience, sampled_log_probabilities=inexact)

    return [list(map(redrawn, experiences(one))) for one in GROUPS]


def test_advantages_are_pooled_over_rounds_and_leave_unknown_out():
    unjudged = [(Reason.CONDITIONAL, True), (Reason.CHECKER_FAULT, True)]
    pooled = group([FAILED, PASSED], [UNPLANNED], unjudged)
    rewards = torch.tensor([0, 1, 0.8, 0])
    found = experiences(pooled)
    expected = (rewards - rewards.mean()) / rewards.std()
    assert [one.advantage for one in found] == pytest.approx(expected.tolist())
    assert found[0].example.target.tolist() == pooled.rollouts[0].rounds[0].sample.reply_ids


def test_equal_rewards_cost_no_forward_pass(model, trainer_for):
    assert experiences(group([UNPLANNED], [UNPLANNED], [UNPLANNED])) == []
    trainer = trainer_for(model)
    trainer.model.network.base_model.forward = None
    assert update(trainer, [], SETTINGS, 1.0) == {"updates": 0, "rounds_with_advantage": 0}


@pytest.mark.parametrize("batch_tokens", [1, 10_000])
@pytest.mark.parametrize("kl_weight", [0, 0.5])
def test_losses_and_gradients_match_trl(
    batch_tokens, kl_weight, model, trainer_for, gradients, tmp_path, monkeypatch
):
    """Two mini-batches. The second meets moved weights, so some of its ratios are clipped."""
    changes = {"theorems_per_update": 1, "kl_weight": kl_weight, "learning_rate": 1e-3}
    settings = SETTINGS.model_copy(update=changes)
    trainer = trainer_for(model, train_batch_tokens=batch_tokens)
    trainer.keep_as_reference()
    ours = update(trainer, sampled(trainer), settings, 1.0)
    assert 0 < ours["clip_fraction"] < 0.5
    our_gradients, their_gradients = gradients[:2], []

    class Keep(TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            their_gradients.append(torch.cat([p.grad.flatten() for p in model.parameters()]))

    rounds = [rollout.rounds[0] for one in GROUPS for rollout in one.rollouts]
    model.network.save_pretrained(tmp_path / "model")
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    monkeypatch.setattr("trl.trainer.grpo_trainer.shuffle_sequence_dict", lambda batch: batch)
    oracle = GRPOTrainer(
        str(tmp_path / "model"),
        lambda **_: [1, 0, 0, 0.8] * 2,
        GRPOConfig(
            tmp_path / "out",
            **{"importance_sampling_level": "sequence", "loss_type": "grpo"},
            **{"epsilon": settings.clip_low, "epsilon_high": settings.clip_high},
            **{"beta": kl_weight, "use_bias_correction_kl": False},
            **{"num_generations": 4, "per_device_train_batch_size": 4, "steps_per_generation": 2},
            **{"learning_rate": 1e-3, "lr_scheduler_type": "constant", "adam_beta2": 0.95},
            **{"max_steps": 2, "max_grad_norm": 0, "bf16": False, "use_cpu": device() == "cpu"},
            **{"save_strategy": "no", "report_to": "none"},
        ),
        Dataset.from_dict({"prompt": ["first", "second"]}),
        processing_class=copy.deepcopy(model.chat.tokenizer),
        callbacks=[Keep()],
        rollout_func=lambda *_: {
            "prompt_ids": [round.sample.prompt_ids for round in rounds],
            "completion_ids": [round.sample.reply_ids for round in rounds],
            "logprobs": None,
        },
    )
    assert ours["loss"] == pytest.approx(oracle.train().training_loss, rel=2e-3)
    for found, expected in zip(our_gradients, their_gradients, strict=True):
        # TRL adds 1e-4 to the rewards' spread.
        assert (found - expected).norm() < 2e-3 * expected.norm()


def test_a_noisy_sampler_leaves_the_ratio_at_one(model, trainer_for, gradients):
    for noise in (0, 0.04):
        trainer = trainer_for(model)
        metrics = update(trainer, sampled(trainer, noise), SETTINGS, 1.0)
        assert (metrics["ratio"], metrics["clip_fraction"]) == (1, 0)
        assert metrics["sampler_kl"] == pytest.approx(noise**2 / 2, rel=0.3, abs=1e-6)
    exact, noisy = gradients
    assert 0 < (noisy - exact).norm() < 0.03 * exact.norm()


def test_later_mini_batches_of_unmoved_weights_have_a_ratio_of_one(model, trainer_for):
    trainer = trainer_for(model)
    settings = SETTINGS.model_copy(update={"theorems_per_update": 1, "learning_rate": 0})
    metrics = update(trainer, sampled(trainer, noise=0.04), settings, 1.0)
    assert (metrics["updates"], metrics["ratio"]) == (2, 1)


def test_the_correction_is_capped(model, trainer_for, gradients):
    for shift in (0, -5):
        trainer = trainer_for(model)
        update(trainer, sampled(trainer, shift=shift), SETTINGS, 1.0)
    torch.testing.assert_close(gradients[1], SETTINGS.max_correction * gradients[0])
