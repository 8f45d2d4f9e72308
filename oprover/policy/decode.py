"""Batched sampling from a transformers model.

Unlike `generate`, this reads a prompt once however many replies it gets, stops computing for a
reply that has ended, and gives each reply a random stream of its own.
"""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from oprover.policy.base import Sample, Sampling
from oprover.policy.model import Model, round_up

type Ids = tuple[int, ...]


def decode(
    model: Model, prompts: Sequence[Ids], seeds: Sequence[int], sampling: Sampling
) -> list[Sample]:
    device = model.network.device
    streams = [random.Random(hash((seed, ids))) for seed, ids in zip(seeds, prompts, strict=True)]
    distinct = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
    width = round_up(max(map(len, prompts)))
    padded = [(model.chat.stop_id,) * (width - len(prompt)) + prompt for prompt in distinct]
    tokens = torch.tensor(padded, device=device)
    lengths = torch.tensor([len(prompt) for prompt in distinct], device=device)
    mask = torch.arange(width, device=device) >= width - lengths[:, None]
    replies: list[list[int]] = [[] for _ in prompts]
    scores: list[list[float]] = [[] for _ in prompts]
    active = list(range(len(prompts)))
    cache = None

    # Not `inference_mode`, under which autocast converts the weights again at every step.
    with torch.no_grad(), model.autocast():
        for step in range(sampling.max_tokens):
            output = model.network(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            cache = output.cache
            rows = list(range(len(active))) if step else [distinct[prompt] for prompt in prompts]
            draws = torch.tensor([streams[reply].random() for reply in active], device=device)
            chosen, logs = _choose(output.logits[rows, -1], draws, sampling)
            for reply, token, score in zip(active, chosen, logs, strict=True):
                replies[reply].append(token)
                scores[reply].append(score)
            going = [index for index, token in enumerate(chosen) if token != model.chat.stop_id]
            if not going:
                break
            kept = [rows[index] for index in going]
            if kept != list(range(len(mask))):
                cache.batch_select_indices(torch.tensor(kept, device=device))
            active = [active[index] for index in going]
            tokens = torch.tensor([[chosen[index]] for index in going], device=device)
            mask = torch.nn.functional.pad(mask[kept], (0, 1), value=True)
    return [
        Sample(model.chat.decode(ids), ids[-1] != model.chat.stop_id, prompt, tuple(ids), logs)
        for prompt, ids, logs in zip(prompts, replies, scores, strict=True)
    ]


def _choose(logits: Tensor, draws: Tensor, sampling: Sampling) -> tuple[list[int], list[float]]:
    """Where each row's cumulative probability passes its uniform draw, and that token's score."""
    probabilities = (logits.float() / sampling.temperature).softmax(-1)
    if sampling.top_p < 1:
        ranked, order = probabilities.sort(descending=True)
        outside = ranked.cumsum(-1) - ranked >= sampling.top_p
        probabilities = probabilities.scatter(-1, order, ranked.masked_fill(outside, 0))
    cumulative = probabilities.cumsum(-1)
    tokens = torch.searchsorted(cumulative, (1 - draws[:, None]) * cumulative[:, -1:])
    scores = (probabilities.gather(1, tokens) / cumulative[:, -1:]).log()
    return tokens[:, 0].tolist(), scores[:, 0].tolist()
