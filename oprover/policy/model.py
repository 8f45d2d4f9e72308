"""A causal language model in this process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from oprover.errors import UserError
from oprover.policy.chat import ChatTokenizer

Precision = Literal["auto", "bfloat16", "float32"]


def hide_weight_bars() -> None:
    """Hides the bars for loading and saving weights, which a run does at every step."""
    logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))


def compute_dtype(precision: Precision) -> str:
    """`auto` is bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return "bfloat16" if is_native else "float32"


def device() -> str:
    """Under a launcher, `cuda` is this process's own GPU."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def load_chat(name: str) -> ChatTokenizer:
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot load the tokenizer of {name}: {error}") from error
    if not tokenizer.chat_template:
        raise UserError(f"the model {name} has no chat template: use its instruct version")
    return ChatTokenizer(tokenizer)


def round_up(size: int) -> int:
    """Few distinct shapes: on a CPU each new one compiles kernels, dearer than padding."""
    return -(-size // 32) * 32


@dataclass(frozen=True)
class Model:
    network: Any
    chat: ChatTokenizer
    precision: Precision = "auto"

    @classmethod
    def load(
        cls,
        name: str,
        precision: Precision = "auto",
        dtype: str = "float32",
        to_device: bool = True,
    ) -> Model:
        """`dtype` is that of the weights. Small updates vanish in less than float32."""
        try:
            network = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load the model {name}: {error}") from error
        # An adapter is often saved without a tokenizer, and then takes its base model's.
        is_bare = Path(name, "adapter_config.json").is_file() and not any(
            Path(name).glob("tokenizer*")
        )
        chat = load_chat(str(network.config.name_or_path) if is_bare else name)
        return cls(network.to(device()) if to_device else network, chat, precision)

    @classmethod
    def for_sampling(cls, name: str, precision: Precision = "auto") -> Model:
        # A CPU compiles and keeps bfloat16 kernels for each shape, and sampling has thousands.
        chosen: Precision = precision if device() == "cuda" else "float32"
        return cls.load(name, chosen, compute_dtype(chosen))

    def autocast(self) -> torch.autocast:
        enabled = compute_dtype(self.precision) == "bfloat16"
        return torch.autocast(device(), torch.bfloat16, enabled=enabled)
