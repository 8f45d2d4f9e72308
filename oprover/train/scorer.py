"""A forward pass: examples in, the log-probability of each target token out."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import torch
from torch import Tensor, nn

from oprover.policy.model import Model, device, round_up
from oprover.train import attention
from oprover.train.head import target_log_probabilities
from oprover.train.packing import Example, Segment, Tokens, pack


class Layout(StrEnum):
    SHARED = "shared"
    """Examples in one row, with what they start with in common computed once."""
    PACKED = "packed"
    """Examples in one row, each whole."""
    SINGLE = "single"
    """One example in each pass, through the model's own attention and head."""


@dataclass(frozen=True)
class Scoring:
    temperature: float = 1.0
    with_entropy: bool = False


@dataclass(frozen=True)
class Scores:
    """For each example, a value for each token of its target."""

    log_probabilities: Sequence[Tensor]
    entropies: Sequence[Tensor]


class Scorer(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network = model.network
        self.config = model.network.config
        self.layout = Layout.SINGLE
        self._own_attention = self.config._attn_implementation
        self._autocast = model.autocast

    def use(self, layout: Layout) -> None:
        self.layout = layout
        is_own = layout is Layout.SINGLE
        self.network.set_attn_implementation(
            self._own_attention if is_own else attention.IMPLEMENTATION
        )

    def forward(self, examples: Sequence[Example], scoring: Scoring) -> tuple[Tensor, Tensor]:
        """The log-probabilities and the entropies of all the targets, end to end."""
        with self._autocast():
            if self.layout is Layout.SINGLE:
                [example] = examples
                return self._alone(example, scoring)
            return self._together(examples, scoring)

    def _alone(self, example: Example, scoring: Scoring) -> tuple[Tensor, Tensor]:
        target = self._tensor(example.target)
        output = self.network(
            input_ids=self._tensor(example.inputs)[None],
            logits_to_keep=len(target),
            use_cache=False,
        )
        logs = (output.logits[0, -len(target) :].float() / scoring.temperature).log_softmax(1)
        return logs.gather(1, target[:, None])[:, 0], torch.special.entr(logs.detach().exp()).sum(1)

    def _together(self, examples: Sequence[Example], scoring: Scoring) -> tuple[Tensor, Tensor]:
        row = pack(examples, share=self.layout is Layout.SHARED)
        filler = round_up(len(row.tokens)) - len(row.tokens)
        hidden = self.network.base_model(
            input_ids=self._rounded(row.tokens)[None],
            position_ids=self._rounded(row.positions)[None],
            segments=row.segments + [Segment(filler)] * bool(filler),
            use_cache=False,
        ).last_hidden_state[0]
        scores, entropies = target_log_probabilities(
            self.network.get_output_embeddings(),
            hidden.index_select(0, self._rounded(row.predictors)),
            self._rounded(row.targets),
            scoring.temperature,
            scoring.with_entropy,
        )
        return scores[: len(row.targets)], entropies[: len(row.targets)]

    def _rounded(self, values: Tokens) -> Tensor:
        return self._tensor(np.pad(values, (0, round_up(len(values)) - len(values))))

    def _tensor(self, values: Tokens) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=device())
