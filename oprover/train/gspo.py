"""Group Sequence Policy Optimization over multi-round rollouts. Each round is one sample."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lean_repl import Status
from oprover.prover.rollout import Group, Round
from oprover.train.metrics import Metrics
from oprover.train.packing import Example
from oprover.train.scorer import Scores, Scoring
from oprover.train.settings import GspoSettings
from oprover.train.trainer import Trainer

_VERIFIED_REWARD = 0.8
_FORMAT_REWARD = 0.2


@dataclass(frozen=True, eq=False)
class Experience:
    example: Example
    advantage: float
    sampled_log_probabilities: NDArray[np.float32]


def reward(round: Round) -> float:
    if not round.verdict.verified:
        return 0.0
    return _VERIFIED_REWARD + _FORMAT_REWARD * round.reply.well_formed


def judged_rounds(group: Group) -> list[Round]:
    rounds = (round for rollout in group.rollouts for round in rollout.rounds)
    return [round for round in rounds if round.verdict.status is not Status.UNKNOWN]


def experiences(group: Group) -> list[Experience]:
    """The rounds at one theorem, normalised as one group. None if their rewards are all equal."""
    rounds = judged_rounds(group)
    rewards = [reward(round) for round in rounds]
    if len(set(rewards)) < 2:
        return []
    mean, spread = statistics.fmean(rewards), statistics.stdev(rewards)
    return [
        Experience(
            Example.of(round.sample.prompt_ids, round.sample.reply_ids),
            (value - mean) / spread,
            np.array(round.sample.log_probabilities, np.float32),
        )
        for round, value in zip(rounds, rewards, strict=True)
        if round.sample.reply_ids
    ]


def update(
    trainer: Trainer,
    groups: Sequence[Sequence[Experience]],
    settings: GspoSettings,
    temperature: float,
) -> Metrics:
    """An optimiser step for each mini-batch of theorems. Returns means over all the rounds."""
    count = -(-len(groups) // settings.theorems_per_update)
    batches = [
        _MiniBatch([one for group in groups[start::count] for one in group], settings)
        for start in range(count)
    ]
    scoring = Scoring(temperature)
    if settings.kl_weight and batches:
        with trainer.as_reference():
            for batch in batches:
                batch.reference = trainer.log_probabilities(batch.examples, scoring)
    # The old log-probabilities are the trainer's own: a sampler's noise exceeds the clip range.
    # The first mini-batch meets the old weights themselves, so it needs no pass for them.
    for batch in batches[1:]:
        batch.old = trainer.log_probabilities(batch.examples, scoring)
    scoring = Scoring(temperature, with_entropy=True)
    steps = [trainer.step(b.examples, b.loss, settings.learning_rate, scoring) for b in batches]
    rounds = trainer.ranks.gather([row for batch in batches for row in batch.observed])
    return _means(steps) | _means(rounds) | {"updates": count, "rounds_with_advantage": len(rounds)}


@dataclass
class _MiniBatch:
    experiences: list[Experience]
    settings: GspoSettings
    old: dict[int, Tensor] = field(default_factory=dict)
    reference: dict[int, Tensor] = field(default_factory=dict)
    observed: list[Metrics] = field(default_factory=list)

    @property
    def examples(self) -> list[Example]:
        return [experience.example for experience in self.experiences]

    def loss(self, indices: list[int], scores: Scores) -> Tensor:
        losses = map(
            self._sequence_loss, indices, scores.log_probabilities, scores.entropies, strict=True
        )
        return torch.stack(list(losses)).sum() / len(self.experiences)

    def _sequence_loss(self, index: int, new: Tensor, entropy: Tensor) -> Tensor:
        settings, experience = self.settings, self.experiences[index]
        old = self.old.get(index, new.detach())
        ratio = (new - old).mean().exp()
        clipped = ratio.clamp(1 - settings.clip_low, 1 + settings.clip_high)
        gain, clipped_gain = ratio * experience.advantage, clipped * experience.advantage
        sampled = old.new_tensor(experience.sampled_log_probabilities)
        correction = (old - sampled).mean().exp().clamp(max=settings.max_correction)
        loss = -correction * torch.minimum(gain, clipped_gain)
        observed = {
            "ratio": ratio,
            "clip_fraction": clipped_gain < gain,
            "entropy": entropy.mean(),
            "sampler_kl": _divergence(sampled, old),
            "correction": correction,
        }
        if self.reference:
            observed["reference_kl"] = _divergence(new, self.reference[index])
            loss = loss + settings.kl_weight * observed["reference_kl"]
        values = torch.stack([value.detach().float() for value in observed.values()]).tolist()
        self.observed.append(dict(zip(observed, values, strict=True)))
        return loss


def _divergence(source: Tensor, other: Tensor) -> Tensor:
    """An estimate of KL(source ‖ other) for each token, from tokens that `source` drew."""
    gap = (other - source).clamp(max=20)
    return (gap.expm1() - gap).mean()


def _means(rows: Sequence[Metrics]) -> Metrics:
    return {key: statistics.fmean(row[key] for row in rows) for key in (rows[0] if rows else ())}
