"""The training sections of a recipe. Apart from the code, so that checking them needs no torch."""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from oprover.corpus.texts import TextSource
from oprover.prover.rollout import Budget
from oprover.settings import Settings


class Architecture(Settings):
    """A Qwen3 network to train from scratch, with a tokenizer learned from the corpus."""

    vocabulary: int = Field(ge=300)
    width: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    key_value_heads: PositiveInt
    copies: bool = False
    """Whether two heads start out copying from the prompt. That takes two layers."""

    @model_validator(mode="after")
    def _heads_divide(self) -> Self:
        if self.width % (2 * self.heads) or self.heads % self.key_value_heads:
            raise ValueError("2 * heads must divide width, and key_value_heads must divide heads")
        return self


class Lora(Settings):
    rank: PositiveInt = 32
    alpha: PositiveInt = 32


class ModelSettings(Settings):
    name: str | None
    """A folder or a hub name. Without one, `scratch` is built."""
    scratch: Architecture
    precision: Literal["auto", "bfloat16", "float32"]
    train_batch_tokens: PositiveInt
    """Tokens in one forward pass. It sets the memory needed and does not change the result."""
    sample_batch_tokens: PositiveInt
    gradient_checkpointing: bool = False
    lora: Lora | None = None


class Snapshots(Settings):
    every_seconds: NonNegativeFloat = 600
    keep: PositiveInt = 1


class Schedule(Settings):
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    max_length: int = Field(ge=2)
    warm_up: float = Field(default=0.03, ge=0, le=1)
    weight_decay: NonNegativeFloat = 0.01


class CptSettings(Schedule):
    tokens: NonNegativeInt
    sources: tuple[TextSource, ...] = Field(min_length=1)

    @property
    def steps(self) -> int:
        return math.ceil(self.tokens / (self.batch_size * self.max_length))


class SftSettings(Schedule):
    epochs: NonNegativeFloat


class GspoSettings(Settings):
    steps: PositiveInt
    theorems_per_step: PositiveInt
    theorems_per_update: PositiveInt
    rollouts: Budget
    learning_rate: PositiveFloat
    clip_low: PositiveFloat = 3e-4
    clip_high: PositiveFloat = 4e-4
    kl_weight: NonNegativeFloat = 0
    max_correction: float = Field(default=2, ge=1)
    """The cap on a sample's weight for being likelier under the trainer than under the sampler."""
    ahead: NonNegativeInt = 0
    """How many steps sampling may run ahead of training."""


class VllmSettings(Settings):
    urls: tuple[Annotated[str, Field(pattern=r"^(?i:https?)://")], ...] = ()
    """Running servers. Without any, `command` starts a server for each entry of `gpus`."""
    command: str = "vllm"
    gpus: tuple[tuple[NonNegativeInt, ...], ...] = Field(default=((),), min_length=1)
    arguments: tuple[str, ...] = ()
    transfer: Literal["folder", "nccl"] = "folder"
    requests: PositiveInt = 256
    """In flight at each server. Time in its queue counts towards `reply_seconds`."""
    tolerance: PositiveFloat = 0.1
    start_seconds: PositiveFloat = 1800
    reply_seconds: PositiveFloat = 7200
