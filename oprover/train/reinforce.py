"""The GSPO stage: sample, check, update, and hand the new weights to the sampler."""

import asyncio
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lean_repl import Status
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.prover.rollout import Group, Prover
from oprover.train.gspo import experiences, reward, update
from oprover.train.journal import Journal
from oprover.train.metrics import Metrics
from oprover.train.sampler import Sampler
from oprover.train.settings import GspoSettings
from oprover.train.trainer import Trainer


@dataclass(frozen=True)
class Reinforcement:
    trainer: Trainer
    sampler: Sampler
    prover: Prover
    """It must draw from `sampler`."""
    goals: Sequence[Goal]
    settings: GspoSettings
    journal: Journal
    seed: int

    async def run(self, label: str) -> None:
        journal, ranks = self.journal, self.trainer.ranks
        done, steps = len(journal.rows), self.settings.steps if self.goals else 0
        if done >= steps:
            return
        await self.sampler.publish(self.trainer, version=done)
        started: deque[asyncio.Task[list[Group]]] = deque()
        try:
            with progress(label, steps, done) as bar:
                for step in range(done, steps):
                    allowed = range(step + len(started), min(step + self.settings.ahead + 1, steps))
                    started += (asyncio.create_task(self._roll_out(later)) for later in allowed)
                    with journal.phase("rollouts"):
                        groups = await started.popleft()
                        metrics = await ranks.aside(self._describe, groups, step)
                    with journal.phase("training"):
                        metrics |= await ranks.aside(self._learn, groups, step)
                    with journal.phase("sync"):
                        metrics |= await self.sampler.publish(self.trainer, version=step + 1)
                    await ranks.aside(journal.record, metrics)
                    bar.update()
        finally:
            for task in started:
                task.cancel()

    async def _roll_out(self, step: int) -> list[Group]:
        generator = random.Random(f"{self.seed} {step}")
        chosen = generator.sample(self.goals, min(self.settings.theorems_per_step, len(self.goals)))
        share = self.trainer.ranks.share(chosen)
        return await self.prover.roll_out(share, self.settings.rollouts, generator.getrandbits(32))

    def _learn(self, groups: list[Group], step: int) -> Metrics:
        named = self.trainer.ranks.gather([(g.goal.name, experiences(g)) for g in groups])
        # In an order that does not depend on which rank rolled out what.
        useful = [found for _, found in sorted(named, key=lambda pair: pair[0]) if found]
        random.Random(f"{self.seed} {step}").shuffle(useful)
        return update(self.trainer, useful, self.settings, self.prover.sampling.temperature)

    def _describe(self, groups: list[Group], step: int) -> Metrics:
        rows = self.trainer.ranks.gather(
            [
                _Outcome(
                    number,
                    None if round.verdict.status is Status.UNKNOWN else reward(round),
                    len(round.sample.reply_ids),
                    round.sample.truncated,
                    round.sample.version,
                )
                for group in groups
                for rollout in group.rollouts
                for number, round in enumerate(rollout.rounds, start=1)
            ]
        )
        rewards: dict[str, list[float]] = {}
        for row in rows:
            if row.reward is not None:
                for key in ("reward", f"reward_round_{row.number}"):
                    rewards.setdefault(key, []).append(row.reward)
        return {key: fmean(values) for key, values in rewards.items()} | {
            "rounds": len(rows),
            "checker_faults": sum(row.reward is None for row in rows),
            "reply_tokens": fmean(row.tokens for row in rows),
            "truncated": fmean(row.truncated for row in rows),
            "max_lag": step - min(row.version for row in rows),
        }


@dataclass(frozen=True)
class _Outcome:
    number: int
    reward: float | None
    tokens: int
    truncated: bool
    version: int
