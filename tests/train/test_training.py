import copy
import dataclasses

import pytest
import torch

from lean_repl import Reason, Verdict
from oprover.policy.base import Sample
from oprover.prover.reply import Reply
from oprover.prover.rollout import Budget, Group, Rollout, Round
from oprover.train.gspo import Scored, gspo_loss, score, update
from oprover.train.ranks import Ranks
from oprover.train.settings import GspoSettings, Supervised
from oprover.train.supervised import train_supervised
from oprover.train.trainer import Example, Trainer

EXAMPLES = [Example((5, 6, 7), (8, 9)), Example((5,), (3, 4, 5, 6, 7, 0)), Example((9, 9), (2,))]
GSPO = GspoSettings(
    steps=1,
    theorems_per_step=1,
    rollouts=Budget(samples=2, rounds=1),
    mini_batch_size=2,
    learning_rate=1e-3,
)


def group(*rollouts):
    def round(reason, well_formed=True):
        return Round(Sample(""), Reply("code", well_formed), Verdict(reason))

    return Group(None, (), tuple(Rollout(tuple(round(*r) for r in rs)) for rs in rollouts))


def test_only_the_target_is_scored(model):
    for example, found in zip(
        EXAMPLES, Trainer(model, Ranks(), 99).log_probabilities(EXAMPLES), strict=True
    ):
        tokens = torch.tensor([example.prompt + example.target])
        labels = torch.tensor([(-100,) * len(example.prompt) + example.target])
        expected = -model.network(tokens, labels=labels).loss.item() * len(example.target)
        assert found.item() == pytest.approx(expected, rel=1e-5)


def test_micro_batches_do_not_change_the_training(model):
    settings = Supervised(epochs=8, batch_size=3, learning_rate=1e-2, max_length=99)

    def losses(batch_tokens):
        fresh = dataclasses.replace(model, network=copy.deepcopy(model.network))
        steps = train_supervised(Trainer(fresh, Ranks(), batch_tokens), EXAMPLES, settings, 0, "")
        return [step["loss"] for step in steps]

    whole = losses(99)
    assert losses(1) == pytest.approx(whole, rel=1e-3)
    assert whole[-1] < whole[0] - 1


def test_advantages_are_pooled_over_rounds_and_leave_unknown_out():
    samples = score(
        group(
            [(Reason.ERROR,), (Reason.VERIFIED,)],
            [(Reason.VERIFIED, False)],
            [(Reason.CONDITIONAL,), (Reason.CHECKER_FAULT,)],
        )
    )
    rewards = torch.tensor([0, 1, 0.8, 0])
    assert [sample.reward for sample in samples] == pytest.approx(rewards.tolist())
    expected = (rewards - rewards.mean()) / rewards.std()
    assert [sample.advantage for sample in samples] == pytest.approx(expected.tolist())


def test_equal_rewards_have_exactly_no_advantage():
    assert [s.advantage for s in score(group(*[[(Reason.VERIFIED, False)]] * 3))] == [0, 0, 0]


def test_the_ratio_is_per_sequence_and_clipped_only_in_the_direction_of_gain():
    new = torch.tensor([0.001, 0.002, 0.002, -0.002, -0.002], requires_grad=True)
    advantages = torch.tensor([1.0, 1, -1, -1, 1])
    gspo_loss(new, torch.zeros(5), torch.full((5,), 4), advantages, GSPO).sum().backward()
    assert new.grad.tolist() == pytest.approx([-0.25, 0, 0.25, 0, -0.25], abs=1e-3)


def test_an_update_follows_the_advantages(model):
    trainer = Trainer(model, Ranks(), 99)
    before = trainer.log_probabilities(EXAMPLES)
    update(trainer, [Scored(e, 0, a) for e, a in zip(EXAMPLES, [1, -1, 1], strict=True)], GSPO)
    assert (trainer.log_probabilities(EXAMPLES) - before).sign().tolist() == [1, -1, 1]
