"""One optimiser step over token sequences. Every stage is this, with its own loss."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from oprover.policy.model import Model, round_up
from oprover.train.ranks import Ranks

_MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Example:
    prompt: tuple[int, ...]
    target: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.target)


Loss = Callable[[list[int], Tensor], Tensor]
"""From some examples' indices and their targets' log-probabilities, their part of the loss."""


class _Scorer(nn.Module):
    """The log-probability of each example's target. Logits are computed for targets alone."""

    def __init__(self, model: Model, temperature: float) -> None:
        super().__init__()
        self.network = model.network
        self._autocast = model.autocast
        self._temperature = temperature

    def forward(self, examples: Sequence[Example]) -> Tensor:
        device = self.network.device
        width = round_up(max(map(len, examples)) - 1) + 1
        # Padding on the right needs no mask: no token attends to what follows it.
        padded = [e.prompt + e.target + (0,) * (width - len(e)) for e in examples]
        tokens = torch.tensor(padded, device=device)
        places = [
            (row, column)
            for row, example in enumerate(examples)
            for column in range(len(example.prompt), len(example))
        ]
        count = len(places)
        places += places[-1:] * (round_up(count) - count)
        rows, columns = torch.tensor(places, device=device).T
        # Some architectures rescale after the head, so narrow its input and let the model run it.
        narrowed = self.network.get_output_embeddings().register_forward_pre_hook(
            lambda _, inputs: inputs[0][None, rows, columns - 1]
        )
        with narrowed, self._autocast():
            logits = self.network(input_ids=tokens[:, :-1], use_cache=False).logits[0]
        losses = nn.functional.cross_entropy(
            logits.float() / self._temperature, tokens[rows, columns], reduction="none"
        )
        return -losses.new_zeros(len(examples)).index_add(0, rows[:count], losses[:count])


class Trainer:
    """Every rank passes the same batch and computes its own share of it."""

    def __init__(
        self,
        model: Model,
        ranks: Ranks,
        batch_tokens: int,
        weight_decay: float = 0.0,
        temperature: float = 1.0,
    ) -> None:
        self._ranks = ranks
        self._batch_tokens = batch_tokens
        self._scorer = _Scorer(model, temperature)
        ranks.accelerator.free_memory()
        self._parallel, self._optimizer = ranks.accelerator.prepare(
            self._scorer,
            torch.optim.AdamW(
                self._scorer.parameters(), betas=(0.9, 0.95), weight_decay=weight_decay, fused=True
            ),
        )

    @torch.no_grad()
    def log_probabilities(self, examples: Sequence[Example]) -> Tensor:
        scores = torch.zeros(len(examples), device=self._ranks.accelerator.device)
        for indices in self._micro_batches(examples):
            scores[indices] = self._scorer([examples[index] for index in indices])
        return self._sum_over_ranks(scores)

    def step(self, examples: Sequence[Example], loss: Loss, learning_rate: float) -> float:
        accelerator = self._ranks.accelerator
        total = torch.zeros((), device=accelerator.device)
        # A rank with no share still has to take part in averaging the gradients.
        micro_batches = self._micro_batches(examples) or [[]]
        for indices in micro_batches:
            is_last = indices is micro_batches[-1]
            with nullcontext() if is_last else accelerator.no_sync(self._parallel):
                scores = self._parallel([examples[index] for index in indices or [0]])
                part = loss(indices, scores) if indices else scores.sum() * 0
                accelerator.backward(part * self._ranks.count)
            total += part.detach()
        accelerator.clip_grad_norm_(self._scorer.parameters(), _MAX_GRADIENT_NORM)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._optimizer.step()
        self._optimizer.zero_grad()
        return float(self._sum_over_ranks(total))

    def _sum_over_ranks(self, values: Tensor) -> Tensor:
        total: Tensor = self._ranks.accelerator.reduce(values, "sum")
        return total

    def _micro_batches(self, examples: Sequence[Example]) -> list[list[int]]:
        """This rank's share, grouped by length so that little is padding."""
        longest_first = sorted(range(len(examples)), key=lambda index: -len(examples[index]))
        batches: list[list[int]] = []
        for index in self._ranks.share(longest_first):
            if (
                batches
                and len(examples[batches[-1][0]]) * (len(batches[-1]) + 1) <= self._batch_tokens
            ):
                batches[-1].append(index)
            else:
                batches.append([index])
        return batches
