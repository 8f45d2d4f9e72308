"""Continued pretraining and SFT: the same training, on different batches."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import torch

from oprover.progress import progress
from oprover.train.journal import Journal
from oprover.train.metrics import Metrics
from oprover.train.packing import Example
from oprover.train.settings import Schedule
from oprover.train.trainer import Trainer


@dataclass(frozen=True)
class Batch:
    examples: Sequence[Example]
    position: Any = None
    """JSON from which the batches after this one can be made again."""


class Batches(Protocol):
    @property
    def steps(self) -> int: ...

    @property
    def counts(self) -> dict[str, Any]:
        """What to report about the data."""

    def after(self, steps: int, position: Any) -> Iterator[Batch]: ...


def train_supervised(
    trainer: Trainer, read: Callable[[], Batches], schedule: Schedule, journal: Journal, label: str
) -> dict[str, Any]:
    """Trains with a warm-up and a cosine decay.

    The first rank alone reads, one batch ahead, so the data does not depend on how many there are.
    """
    ranks, done = trainer.ranks, len(journal.rows)

    @cache
    def source() -> tuple[Batches, Iterator[Batch]]:
        batches = read()
        return batches, _read_ahead(batches.after(done, journal.position))

    steps = ranks.from_main(lambda: source()[0].steps)
    with progress(label, steps, done) as bar:
        for step in range(done, steps):
            with journal.phase("data"):
                batch = ranks.from_main(lambda: next(source()[1]))
            with journal.phase("training"):
                metrics = supervised_step(trainer, batch.examples, _rate(schedule, step, steps))
            journal.record(metrics, batch.position)
            bar.update()
    return ranks.from_main(lambda: source()[0].counts) | {"steps": steps}


def supervised_step(trainer: Trainer, examples: Sequence[Example], rate: float) -> Metrics:
    targets = sum(len(example.target) for example in examples)
    metrics = trainer.step(
        examples, lambda _, scores: -torch.cat([*scores.log_probabilities]).sum() / targets, rate
    )
    return metrics | {"learning_rate": rate, "target_tokens": targets}


def _rate(schedule: Schedule, step: int, steps: int) -> float:
    warm_up = (step + 1) / (math.ceil(schedule.warm_up * steps) + 1)
    return schedule.learning_rate * min(warm_up, (1 + math.cos(math.pi * step / steps)) / 2)


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, batches, None)
        while batch := upcoming.result():
            upcoming = reader.submit(next, batches, None)
            yield batch
