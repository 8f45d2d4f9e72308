"""Finds the fastest layout that gives what the model itself gives, on this device."""

import logging

import numpy as np
import torch
from torch import Tensor

from oprover.policy.model import Model, compute_dtype
from oprover.train.packing import Example, pack
from oprover.train.ranks import Ranks
from oprover.train.scorer import Layout, Scorer, Scoring

_TOLERANCE = {"float32": 2e-3, "bfloat16": 0.2}
_TEXT = (
    "theorem sum_le (a b c : Nat) (h : a ≤ b) (g : b + 1 ≤ c) : a + 1 ≤ c := by\n"
    "  have step : a + 1 ≤ b + 1 := Nat.succ_le_succ h\n  exact Nat.le_trans step g\n"
)


def choose_layout(scorer: Scorer, model: Model, ranks: Ranks) -> None:
    """Every rank makes the same passes, as ZeRO-3 needs, and all come to the same choice."""
    chosen = Layout.SINGLE
    if _has_plain_attention_and_head(model):
        examples = _probe(model)
        tolerance = _TOLERANCE[compute_dtype(model.precision)]
        expected = _observe(scorer, Layout.SINGLE, examples)
        for layout in (Layout.PACKED, Layout.SHARED):
            found = _observe(scorer, layout, examples)
            errors = [(a - b).norm() / b.norm() for a, b in zip(found, expected, strict=True)]
            if not all(ranks.gather([bool(error <= tolerance) for error in errors])):
                break
            chosen, expected = layout, found
    if chosen is not Layout.SHARED and ranks.is_main:
        logging.warning("This model cannot share prefixes here: it trains in the %s layout", chosen)
    scorer.use(chosen)


def _has_plain_attention_and_head(model: Model) -> bool:
    """Rules out what a short probe might not show."""
    network, config = model.network, model.network.config
    features = ("sliding_window", "attn_logit_softcapping", "final_logit_softcapping")
    return (
        network.is_backend_compatible()
        and network.get_output_embeddings().bias is None
        and set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
        and not any(getattr(config, feature, None) for feature in features)
    )


def _probe(model: Model) -> list[Example]:
    """A start that two share, one with a longer tail and one with a shorter; and a stranger."""
    text = np.resize(model.chat.encode(_TEXT), 80)
    return [
        Example.of(text[:32], text[32:]),
        Example.of(text[:32], text[5:20]),
        Example.of(text[9:12], text[12:30]),
    ]


def _observe(scorer: Scorer, layout: Layout, examples: list[Example]) -> tuple[Tensor, Tensor]:
    """The targets' scores, and their gradient at the embeddings, summed for each position.

    That gradient has been through every layer, and taking it leaves the optimiser untouched.
    """
    scorer.use(layout)
    embedded: list[Tensor] = []

    def keep(_: object, __: object, output: Tensor) -> Tensor:
        embedded.append(output.detach().requires_grad_())
        return embedded[-1]

    scores = []
    gradient = torch.zeros(max(map(len, examples)), scorer.config.hidden_size)
    with scorer.network.get_input_embeddings().register_forward_hook(keep):
        for together in [[e] for e in examples] if layout is Layout.SINGLE else [examples]:
            found, _ = scorer(together, Scoring())
            [rows] = torch.autograd.grad(found.sum(), embedded.pop())
            positions = torch.tensor(pack(together, layout is Layout.SHARED).positions)
            gradient.index_add_(0, positions, rows[0, : len(positions)].float().cpu())
            scores.append(found.detach().cpu())
    return torch.cat(scores), gradient
