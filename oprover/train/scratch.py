"""A new model: random Qwen3 weights, and a tokenizer that has seen Lean."""

from collections.abc import Iterable

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM

from oprover.policy.chat import ChatTokenizer
from oprover.policy.model import Model
from oprover.train.copying_heads import ROPE_THETA, add_copying_heads
from oprover.train.settings import Architecture

_START, _END = "<|im_start|>", "<|im_end|>"
_CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# The parts of a name split the same way wherever it stands, which makes it easier to copy.
_WORD = r"[ _.]?[\p{L}]+|[ ]?\p{N}|[ ]?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def new_model(architecture: Architecture, texts: Iterable[str], seed: int) -> Model:
    tokenizer = _new_tokenizer(architecture.vocabulary, texts)
    config = scratch_config(architecture)
    config.vocab_size, config.eos_token_id = len(tokenizer), tokenizer.eos_token_id
    if copies := architecture.copies and architecture.layers > 1:
        config.rope_parameters = {"rope_type": "default", "rope_theta": ROPE_THETA}
    torch.manual_seed(seed)
    network = Qwen3ForCausalLM(config)
    if copies:
        add_copying_heads(network)
    return Model(network, ChatTokenizer(tokenizer))


def scratch_config(architecture: Architecture) -> Qwen3Config:
    return Qwen3Config(
        vocab_size=architecture.vocabulary,
        hidden_size=architecture.width,
        intermediate_size=3 * architecture.width,
        num_hidden_layers=architecture.layers,
        num_attention_heads=architecture.heads,
        num_key_value_heads=architecture.key_value_heads,
        head_dim=architecture.width // architecture.heads,
        tie_word_embeddings=True,
    )


def _new_tokenizer(size: int, texts: Iterable[str]) -> PreTrainedTokenizerFast:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_WORD), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=[_END, _START],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=_END, pad_token=_END, chat_template=_CHAT_TEMPLATE
    )
