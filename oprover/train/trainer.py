"""One optimiser step over token sequences. Every stage is this, with its own loss."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.integrations.deepspeed import HfDeepSpeedConfig, unset_hf_deepspeed_config

from oprover.errors import UserError
from oprover.policy.model import Model, compute_dtype
from oprover.train.packing import Example, plan_passes
from oprover.train.ranks import Ranks
from oprover.train.scorer import Layout, Scorer, Scores, Scoring
from oprover.train.self_check import choose_layout
from oprover.train.settings import ModelSettings
from oprover.train.weights import add_adapters, trained_shards

_MAX_GRADIENT_NORM = 1.0
_FILLER = Example.of([0], [0])
_PLAIN = Scoring()

type Loss = Callable[[list[int], Scores], Tensor]
"""From some examples' indices and their scores, their part of the batch's loss."""


class Trainer:
    """Every rank makes the same calls with the same examples, and computes its own share."""

    def __init__(
        self, model: Model, ranks: Ranks, settings: ModelSettings, weight_decay: float = 0.0
    ) -> None:
        self.model = model
        self.ranks = ranks
        self._batch_tokens = settings.train_batch_tokens
        self._reference: list[Tensor] = []
        network = model.network
        if settings.lora:
            add_adapters(network, settings.lora)
        if settings.gradient_checkpointing:
            network.activation_checkpointing_enable()
        for module in network.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0  # Or the same weights would not give a ratio of 1.
        self._scorer = Scorer(model).train()
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        if not ranks.uses_deepspeed:  # It keeps float32 copies of its own.
            for parameter in trained:
                parameter.data = parameter.data.float()
        optimizer = torch.optim.AdamW(
            trained, betas=(0.9, 0.95), weight_decay=weight_decay, fused=True
        )
        self._parallel, self._optimizer = ranks.accelerator.prepare(self._scorer, optimizer)
        choose_layout(self._scorer, model, ranks)
        self._release_gathered()

    @classmethod
    @contextmanager
    def opened(
        cls, checkpoint: Path, ranks: Ranks, settings: ModelSettings, weight_decay: float = 0.0
    ) -> Iterator[Trainer]:
        trainer = cls(_load(checkpoint, ranks, settings), ranks, settings, weight_decay)
        yield trainer
        vars(trainer).clear()
        if ranks.uses_deepspeed:
            from deepspeed.runtime.zero.parameter_offload import FWD_MODULE_STACK

            FWD_MODULE_STACK.clear()  # Checkpointed layers stay on it, and with them their weights.
        ranks.accelerator.free_memory()
        gc.collect()

    @property
    def layout(self) -> Layout:
        return self._scorer.layout

    @torch.no_grad()
    def log_probabilities(
        self, examples: Sequence[Example], scoring: Scoring = _PLAIN
    ) -> dict[int, Tensor]:
        """By index, for the examples that `step` would give to this rank."""
        found: dict[int, Tensor] = {}
        for indices in self._passes(examples):
            scores = self._score(examples, indices, scoring)
            found |= zip(indices, scores.log_probabilities, strict=False)
        self._release_gathered()
        return found

    def step(
        self, examples: Sequence[Example], loss: Loss, rate: float, scoring: Scoring = _PLAIN
    ) -> dict[str, float]:
        accelerator = self.ranks.accelerator
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        total = torch.zeros((), device=accelerator.device)
        passes = self._passes(examples)
        for number, indices in enumerate(passes, start=1):
            # DeepSpeed steps inside the backward pass that this marks.
            is_last = accelerator.sync_gradients = number == len(passes)
            reduces = is_last or self.ranks.uses_deepspeed
            with nullcontext() if reduces else accelerator.no_sync(self._parallel):
                scores = self._score(examples, indices, scoring)
                part = loss(indices, scores) if indices else scores.log_probabilities[0].sum() * 0
                accelerator.backward(part * self.ranks.count)
            total += part.detach()
        norm = float(accelerator.clip_grad_norm_(self._scorer.parameters(), _MAX_GRADIENT_NORM))
        self._optimizer.step()
        self._optimizer.zero_grad()
        value = sum(self.ranks.gather([float(total)]))
        if not math.isfinite(value + norm):
            raise UserError(f"training diverged: the loss is {value}, its gradient's norm {norm}")
        return {"loss": value, "gradient_norm": norm}

    def keep_as_reference(self) -> None:
        """Copies this rank's part of the trained weights to the CPU: no second model is needed."""
        shards = trained_shards(self.model.network)
        self._reference = [shard.to("cpu", copy=True) for shard in shards]

    @contextmanager
    def as_reference(self) -> Iterator[None]:
        self._swap_with_reference()
        yield
        self._swap_with_reference()

    def save_state(self, folder: Path) -> None:
        self.ranks.accelerator.save_state(str(folder), safe_serialization=False)

    def load_state(self, folder: Path) -> None:
        self.ranks.accelerator.load_state(str(folder))

    def _release_gathered(self) -> None:
        """ZeRO-3 keeps some weights whole, and fetches others for a backward pass to come."""
        if self.ranks.uses_deepspeed:
            self._parallel.empty_partition_cache()

    def _swap_with_reference(self) -> None:
        self._release_gathered()
        for index, shard in enumerate(trained_shards(self.model.network)):
            other, self._reference[index] = self._reference[index], shard.to("cpu", copy=True)
            shard.copy_(other)

    def _score(self, examples: Sequence[Example], indices: list[int], scoring: Scoring) -> Scores:
        chosen = [examples[index] for index in indices] or [_FILLER]
        lengths = [len(example.target) for example in chosen]
        return Scores(*(values.split(lengths) for values in self._parallel(chosen, scoring)))

    def _passes(self, examples: Sequence[Example]) -> Sequence[list[int]]:
        """This rank's. ZeRO needs as many on each, so some may be empty."""
        budget = 0 if self.layout is Layout.SINGLE else self._batch_tokens
        passes = plan_passes(examples, budget, self.ranks.count, self.layout is Layout.SHARED)
        return self.ranks.share(passes + [[]] * (-len(passes) % self.ranks.count))


def _load(checkpoint: Path, ranks: Ranks, settings: ModelSettings) -> Model:
    dtype = compute_dtype(settings.precision)
    if not ranks.uses_deepspeed:
        return Model.load(
            str(checkpoint), settings.precision, dtype if settings.lora else "float32"
        )
    config: dict[str, Any] = ranks.accelerator.state.deepspeed_plugin.deepspeed_config
    # A step is as many passes as its tokens need, and the recipe sets the precision.
    config |= {
        "train_micro_batch_size_per_gpu": 1,
        "gradient_accumulation_steps": 1,
        "train_batch_size": ranks.count,
        "gradient_clipping": _MAX_GRADIENT_NORM,
        "bf16": config.get("bf16", {}) | {"enabled": dtype == "bfloat16"},
        "fp16": {"enabled": False},
        "data_types": {"grad_accum_dtype": "fp32"} | config.get("data_types", {}),
    }
    _splits_while_loading = HfDeepSpeedConfig(config)  # transformers holds it weakly.
    try:
        return Model.load(str(checkpoint), settings.precision, dtype, to_device=False)
    finally:
        unset_hf_deepspeed_config()
