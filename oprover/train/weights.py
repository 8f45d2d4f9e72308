"""A network's weights, whether they are whole, split by ZeRO-3, or under LoRA adapters."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from oprover.policy.model import Model
from oprover.train.settings import Lora

_ADAPTER = "default"
_BASE = ".base_layer."


def add_adapters(network: Any, settings: Lora) -> None:
    from peft import LoraConfig, inject_adapter_in_model  # Takes a second to import.

    torch.manual_seed(0)
    config = LoraConfig(r=settings.rank, lora_alpha=settings.alpha, target_modules="all-linear")
    inject_adapter_in_model(config, network, _ADAPTER)


def trained_shards(network: Any) -> Iterator[Tensor]:
    """The part of each trained weight that this rank holds."""
    for parameter in network.parameters():
        if parameter.requires_grad:
            yield getattr(parameter, "ds_tensor", parameter).data


def weight_shapes(network: Any) -> dict[str, tuple[int, ...]]:
    """What `whole_weights` will yield."""
    return {
        name.replace(_BASE, "."): tuple(getattr(weight, "ds_shape", weight.shape))
        for name, weight in _base_weights(network)
    }


def whole_weights(network: Any) -> Iterator[tuple[str, Tensor]]:
    """Each weight of the plain model, a tied head included. Every rank must go through them all.

    Under ZeRO-3 a weight is whole only until the next is asked for.
    """
    for name, weight in _base_weights(network):
        owner, is_adapted, kind = name.partition(_BASE)
        if is_adapted and kind == "weight":
            layer = network.get_submodule(owner)
            down, up = layer.lora_A[_ADAPTER].weight, layer.lora_B[_ADAPTER].weight
            with _gathered([weight, down, up]):
                change = up.data.float() @ down.data.float() * layer.scaling[_ADAPTER]
                yield f"{owner}.weight", _rounded(weight.data + change, weight.dtype)
        else:
            with _gathered([weight]):
                yield name.replace(_BASE, "."), weight.data


def collect_weights(
    network: Any, is_kept: bool, dtype: torch.dtype | None = None
) -> dict[str, Tensor]:
    """On the CPU of the ranks that keep them. The others only take part."""
    return {
        name: weight.to("cpu", dtype if weight.is_floating_point() else None, copy=True)
        for name, weight in whole_weights(network)
        if is_kept
    }


def write_model(folder: Path, model: Model, weights: dict[str, Tensor], untied: bool) -> None:
    network = model.network
    dtype = next(iter(weights.values())).dtype
    left_out = () if untied else network.all_tied_weights_keys
    network.save_pretrained(
        folder, state_dict={name: weights[name] for name in weights if name not in left_out}
    )
    config = copy.deepcopy(network.config)
    config.dtype = dtype
    if untied:
        config.tie_word_embeddings = False
    config.save_pretrained(folder)
    model.chat.tokenizer.save_pretrained(folder)


def _rounded(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """Up or down at random, and right on average. To the nearest, a small change would vanish."""
    if dtype != torch.bfloat16:
        return weight.to(dtype)
    bits = weight.view(torch.int32)
    # Seeded by the weight, so that all ranks agree and no stage repeats another's draws.
    generator = torch.Generator(weight.device).manual_seed(int(bits.sum()) % 2**63)
    noise = torch.empty_like(bits).random_(1 << 16, generator=generator)
    return (bits + noise & -(1 << 16)).view(torch.float32).to(dtype)


def _base_weights(network: Any) -> list[tuple[str, Tensor]]:
    return [item for item in network.state_dict(keep_vars=True).items() if ".lora_" not in item[0]]


def _gathered(weights: Sequence[Tensor]) -> AbstractContextManager[object]:
    if not hasattr(weights[0], "ds_id"):
        return nullcontext()
    from deepspeed.runtime.zero import GatheredParameters

    context: AbstractContextManager[object] = GatheredParameters(list(weights))
    return context
