"""Attention over a pack's segments, in memory that is linear in their lengths."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.attention.bias import causal_lower_right
from transformers import AttentionInterface

from oprover.train.packing import Segment

IMPLEMENTATION = "oprover_segments"


def _attend_to_segments(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    segments: Sequence[Segment],
    scaling: float | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """Tensors are [1, heads, tokens, width]. transformers builds no mask for a name it lacks."""
    lengths = [segment.length for segment in segments]
    # On a CPU, bfloat16 attention compiles kernels for each new length, and is no faster.
    dtype = value.dtype if value.is_cuda else torch.float32
    if value.is_cuda and dtype == torch.float32:  # No fused kernel takes these with grouped heads.
        key, value = (t.repeat_interleave(query.shape[1] // t.shape[1], 1) for t in (key, value))
    queries, keys, values = (t.to(dtype).split(lengths, 2) for t in (query, key, value))
    outputs = []
    with torch.autocast(value.device.type, enabled=False):
        for index, segment in enumerate(segments):
            seen = (*segment.ancestors, index)
            output = _attend(queries[index], _join(keys, seen), _join(values, seen), scaling)
            outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, 1).to(value.dtype), None


def _join(parts: Sequence[Tensor], chosen: Sequence[int]) -> Tensor:
    return torch.cat([parts[i] for i in chosen], 2) if len(chosen) > 1 else parts[chosen[0]]


def _attend(query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
    """Causal attention, where the queries belong to the last keys."""
    attend = partial(nn.functional.scaled_dot_product_attention, scale=scale, enable_gqa=True)
    own, seen = query.shape[2], key.shape[2]
    if own == seen:
        return attend(query, key, value, is_causal=True)
    if query.is_cuda:
        bias = causal_lower_right(1, 1)  # Given the real sizes, it allocates their product.
        bias.seq_len_q, bias.seq_len_kv = own, seen
        return attend(query, key, value, attn_mask=bias)
    # On a CPU that bias becomes a dense mask. Take the cheaper of two ways around it.
    if 2 * own > seen:
        square = nn.functional.pad(query, (0, 0, seen - own, 0))
        return attend(square, key, value, is_causal=True)[:, :, -own:]
    # With the queries reversed the mask depends on row + column alone, so one line holds it.
    line = nn.functional.pad(query.new_zeros(seen), (0, own), value=-torch.inf)
    return attend(query.flip(2), key, value, attn_mask=line.as_strided((own, seen), (1, 1))).flip(2)


AttentionInterface.register(IMPLEMENTATION, _attend_to_segments)
