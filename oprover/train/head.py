"""Hidden states to the log-probabilities of given tokens, a few rows of logits at a time."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

_LOGITS_AT_ONCE = {"cpu": 1 << 23, "cuda": 1 << 28}


def target_log_probabilities(
    head: torch.nn.Linear, hidden: Tensor, targets: Tensor, temperature: float, with_entropy: bool
) -> tuple[Tensor, Tensor]:
    """Also returns each row's entropy, which has no gradient, or zeros if it is not wanted."""
    # ZeRO-3 gathers a weight around a call to its module, and every rank must make the same calls.
    head.forward = lambda hidden: _Head.apply(  # type: ignore[method-assign, assignment]
        hidden, head.weight, targets, temperature, with_entropy
    )
    try:
        scores, entropy = head(hidden)
    finally:
        del head.forward
    return scores, entropy.detach()


class _Head(torch.autograd.Function):
    """Computes the logits again in the backward pass, so as not to keep them."""

    @staticmethod
    def forward(
        context: Any,
        hidden: Tensor,
        weight: Tensor,
        targets: Tensor,
        temperature: float,
        with_entropy: bool,
    ) -> tuple[Tensor, Tensor]:
        device = hidden.device.type
        if torch.is_autocast_enabled(device):
            hidden = hidden.to(torch.get_autocast_dtype(device))
        context.save_for_backward(hidden, weight, targets)
        context.temperature = temperature
        scores, entropy = (hidden.new_zeros(len(hidden), dtype=torch.float32) for _ in range(2))
        for rows, logits in _logits(hidden, weight.to(hidden.dtype), temperature):
            logs = logits.log_softmax(1, dtype=torch.float32)
            scores[rows] = logs.gather(1, targets[rows, None])[:, 0]
            if with_entropy:
                entropy[rows] = -logs.exp().mul_(logs).sum(1)
        context.mark_non_differentiable(entropy)
        return scores, entropy

    @staticmethod
    def backward(context: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        hidden, weight, targets = context.saved_tensors
        weight = weight.to(hidden.dtype)
        to_hidden = torch.empty_like(hidden)
        is_trained = context.needs_input_grad[1]
        to_weight = torch.zeros_like(weight, dtype=torch.float32) if is_trained else None
        scale = -upstream[:, None] / context.temperature
        for rows, logits in _logits(hidden, weight, context.temperature):
            errors = logits.softmax(1, dtype=torch.float32)
            errors[torch.arange(len(errors), device=errors.device), targets[rows]] -= 1
            to_logits = errors.mul_(scale[rows]).to(hidden.dtype)
            to_hidden[rows] = to_logits @ weight
            if to_weight is not None:
                to_weight += to_logits.T @ hidden[rows]
        return to_hidden, to_weight, None, None, None


def _logits(hidden: Tensor, weight: Tensor, temperature: float) -> Iterator[tuple[slice, Tensor]]:
    # Each chunk also pays for a pass over the weight, so it is never much smaller than that.
    size = max(_LOGITS_AT_ONCE[hidden.device.type] // len(weight), weight.shape[1] // 2)
    size = 1 << size.bit_length() - 1
    for start in range(0, len(hidden), size):
        logits = hidden[start : start + size] @ weight.T
        yield (
            slice(start, start + size),
            logits if temperature == 1 else logits.float() / temperature,
        )
