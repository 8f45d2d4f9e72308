"""Two attention heads that make a new network copy from its prompt before it has been trained.

A small network does not find this circuit in the few million tokens that a CPU can show it, and
without it can use neither a retrieved proof nor a name in the statement. It is the induction
circuit of Olsson et al. (arXiv 2209.11895): one head notes at each place which token came before,
and a later one looks for the place that followed the present token, and predicts what stood there.
These are first values only: training may change them all.
"""

from typing import Any

import torch

ROPE_THETA = 1e6
"""With it, half of a head's rotations barely turn over a prompt, and can compare contents."""

_CONSTANT = 0
"""The coordinate that is the same in every embedding. It stands in for a bias."""
# Each head's attention logit where query and key agree.
_PREVIOUS_SHARPNESS, _MATCH_SHARPNESS = 42, 13.5


@torch.no_grad()
def add_copying_heads(network: Any) -> None:
    """For a Qwen3 network with tied embeddings, as it was initialised."""
    width, head = network.config.hidden_size, network.config.head_dim
    size = min(head, width // 2)
    token = torch.arange(width - size, width)
    label, previous_label = token[: size // 2], 1 + torch.arange(size // 2)

    embeddings = network.get_input_embeddings().weight
    embeddings *= 3
    embeddings[:, _CONSTANT] = 0.18
    embeddings[:, previous_label] *= 0.1
    first, second = (layer.self_attn for layer in network.model.layers[:2])
    for attention in (first, second):
        for projection in (attention.q_proj, attention.k_proj, attention.v_proj):
            projection.weight[:head] *= 0.1
        attention.o_proj.weight[:, :head] *= 0.1

    # A coordinate rotates with the one half a head further on. The keys start one place ahead.
    fast = torch.arange(max(1, 3 * head // 32))
    turn = ROPE_THETA ** (-2 * fast / head)
    first.q_proj.weight[fast, _CONSTANT] = 1
    first.k_proj.weight[fast, _CONSTANT] = turn.cos()
    first.k_proj.weight[fast + head // 2, _CONSTANT] = turn.sin()
    _sharpen(first, torch.cat([fast, fast + head // 2]), _PREVIOUS_SHARPNESS)
    _carry(first, label, previous_label, gain=0.3)

    slow = torch.arange(head).view(2, -1).T.flatten()[-len(label) :]
    second.q_proj.weight[slow, label] += 0.5
    second.k_proj.weight[slow, previous_label] += 0.5
    _sharpen(second, slow, _MATCH_SHARPNESS)
    _carry(second, token, token, gain=0.45)


def _sharpen(attention: Any, coordinates: torch.Tensor, logit: float) -> None:
    for norm in (attention.q_norm, attention.k_norm):
        norm.weight[coordinates] = (logit * attention.scaling) ** 0.5


def _carry(attention: Any, source: torch.Tensor, target: torch.Tensor, gain: float) -> None:
    """The first head reads `source` where it attends, and writes that to `target`."""
    inner = torch.arange(len(source))
    attention.v_proj.weight[inner, source] += 0.3
    attention.o_proj.weight[target, inner] += gain
