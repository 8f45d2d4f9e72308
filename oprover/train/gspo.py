"""Group Sequence Policy Optimization over multi-round rollouts. Each round is one sample."""

import random
import statistics
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from lean_repl import Status
from oprover.progress import tracked
from oprover.prover.goal import Goal
from oprover.prover.rollout import Group, Prover, Round
from oprover.train.ranks import Ranks
from oprover.train.settings import GspoSettings
from oprover.train.supervised import Metrics
from oprover.train.trainer import Example, Trainer

_VERIFIED_REWARD = 0.8
_FORMAT_REWARD = 0.2


@dataclass(frozen=True)
class Scored:
    example: Example
    reward: float
    advantage: float


def reward(round: Round) -> float:
    if not round.verdict.verified:
        return 0.0
    return _VERIFIED_REWARD + _FORMAT_REWARD * round.reply.well_formed


def score(group: Group) -> list[Scored]:
    """The judged rounds of all the rollouts at one theorem, normalised as one group."""
    rounds = [
        round
        for rollout in group.rollouts
        for round in rollout.rounds
        if round.verdict.status is not Status.UNKNOWN
    ]
    rewards = [reward(round) for round in rounds]
    advantages = [0.0] * len(rewards)
    if len(set(rewards)) > 1:
        mean, spread = statistics.fmean(rewards), statistics.stdev(rewards)
        advantages = [(value - mean) / spread for value in rewards]
    return [
        Scored(Example(round.sample.prompt_ids, round.sample.reply_ids), value, advantage)
        for round, value, advantage in zip(rounds, rewards, advantages, strict=True)
    ]


def gspo_loss(
    new: Tensor, old: Tensor, lengths: Tensor, advantages: Tensor, settings: GspoSettings
) -> Tensor:
    """For each sequence. Its ratio is the geometric mean of its tokens' ratios."""
    ratio = ((new - old) / lengths).exp()
    clipped = ratio.clamp(1 - settings.clip_low, 1 + settings.clip_high)
    return -torch.minimum(ratio * advantages, clipped * advantages)


def update(trainer: Trainer, samples: Sequence[Scored], settings: GspoSettings) -> None:
    size = settings.mini_batch_size
    batches = [samples[start : start + size] for start in range(0, len(samples), size)]
    # The old log-probabilities are the trainer's own: a sampler's noise exceeds the clip range.
    # The first mini-batch meets the weights that sampled it, so it needs no pass for them.
    olds = [
        trainer.log_probabilities([sample.example for sample in batch]) if index else None
        for index, batch in enumerate(batches)
    ]
    for batch, old in zip(batches, olds, strict=True):
        _step(trainer, batch, old, settings)


def _step(
    trainer: Trainer, batch: Sequence[Scored], old: Tensor | None, settings: GspoSettings
) -> None:
    def loss(indices: list[int], new: Tensor) -> Tensor:
        lengths = new.new_tensor([len(batch[index].example.target) for index in indices])
        advantages = new.new_tensor([batch[index].advantage for index in indices])
        before = new.detach() if old is None else old[indices]
        return gspo_loss(new, before, lengths, advantages, settings).sum() / len(batch)

    trainer.step([sample.example for sample in batch], loss, settings.learning_rate)


async def train_gspo(
    trainer: Trainer,
    prover: Prover,
    ranks: Ranks,
    goals: Sequence[Goal],
    settings: GspoSettings,
    seed: int,
    label: str,
) -> AsyncIterator[Metrics]:
    """`prover` must sample from the weights that `trainer` trains. Yields each step's metrics."""
    generator = random.Random(seed)
    for step in tracked(label, range(settings.steps if goals else 0)):
        chosen = generator.sample(goals, min(settings.theorems_per_step, len(goals)))
        groups = await prover.roll_out(
            ranks.share(chosen), settings.rollouts, generator.getrandbits(32)
        )
        samples = ranks.gather([sample for group in groups for sample in score(group)])
        useful = [sample for sample in samples if sample.advantage]
        generator.shuffle(useful)
        update(trainer, useful, settings)
        yield {
            "step": step,
            "reward": statistics.fmean([sample.reward for sample in samples] or [0]),
            "rounds": len(samples),
            "rounds_with_advantage": len(useful),
        }
