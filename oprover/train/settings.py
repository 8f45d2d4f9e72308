"""The training sections of a recipe. Apart from the code, so that checking them needs no torch."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from oprover.prover.rollout import Budget
from oprover.settings import Settings


class Architecture(Settings):
    """A Qwen3 network to train from scratch, with a tokenizer learned from the corpus."""

    vocabulary: int = Field(ge=300)
    width: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    key_value_heads: PositiveInt

    @model_validator(mode="after")
    def _heads_divide(self) -> Self:
        if self.width % (2 * self.heads) or self.heads % self.key_value_heads:
            raise ValueError("2 * heads must divide width, and key_value_heads must divide heads")
        return self


class ModelSettings(Settings):
    name: str | None
    """A folder or a hub name. Without one, `scratch` is built."""
    scratch: Architecture
    precision: Literal["auto", "bfloat16", "float32"]
    train_batch_tokens: PositiveInt
    """Tokens in one forward pass. It sets the memory needed and does not change the result."""
    sample_batch_tokens: PositiveInt


class Supervised(Settings):
    epochs: NonNegativeFloat
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    max_length: int = Field(ge=2)
    warm_up: float = Field(default=0.03, ge=0, le=1)
    weight_decay: NonNegativeFloat = 0.01


class GspoSettings(Settings):
    steps: PositiveInt
    theorems_per_step: PositiveInt
    rollouts: Budget
    mini_batch_size: PositiveInt
    """Rounds in one update."""
    learning_rate: PositiveFloat
    clip_low: PositiveFloat = 3e-4
    clip_high: PositiveFloat = 4e-4
