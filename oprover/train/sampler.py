"""Where a run's rollouts come from, and how new weights get there."""

from pathlib import Path
from typing import Protocol

import torch

from oprover.policy.local import LocalPolicy
from oprover.policy.model import Model
from oprover.policy.versioned import VersionedPolicy
from oprover.train.metrics import Metrics
from oprover.train.settings import ModelSettings
from oprover.train.trainer import Trainer
from oprover.train.weights import whole_weights


class Sampler(Protocol):
    """Every rank makes the same calls."""

    policy: VersionedPolicy

    async def serve(self, checkpoint: Path) -> None:
        """From now on, samples come from this checkpoint."""

    async def publish(self, trainer: Trainer, version: int) -> Metrics:
        """From now on, samples come from the weights that the trainer has now."""


class LocalSampler:
    """A whole copy of the model in each process, sampled with transformers."""

    def __init__(self, settings: ModelSettings) -> None:
        self.policy = VersionedPolicy(max_requests=1 << 16)
        self._settings = settings
        self._model: Model | None = None

    async def serve(self, checkpoint: Path) -> None:
        async with self.policy.changing(version=0):
            self._load(str(checkpoint))

    async def publish(self, trainer: Trainer, version: int) -> Metrics:
        async with self.policy.changing(version):
            own = (self._model or self._load(trainer.model.network.name_or_path)).network
            await trainer.ranks.aside(_copy, trainer, own.state_dict())
        return {}

    def _load(self, name: str) -> Model:
        settings = self._settings
        self._model = Model.for_sampling(name, settings.precision)
        self.policy.current = LocalPolicy(self._model, settings.sample_batch_tokens)
        return self._model


def _copy(trainer: Trainer, destination: dict[str, torch.Tensor]) -> None:
    trainer.ranks.wait()
    for name, weight in whole_weights(trainer.model.network):
        destination[name].copy_(weight)
