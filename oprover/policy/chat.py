"""Messages to token ids, through the model's own chat template, for sampling and training alike."""

import re
from collections.abc import Sequence
from functools import lru_cache

from transformers import PreTrainedTokenizerBase

from oprover.policy.base import Message


class ChatTokenizer:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        control = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self._control = re.compile("|".join(map(re.escape, control)))
        self.stop_id = int(tokenizer.eos_token_id)
        # A prompt is measured, then sampled from several times.
        self._encode_prompt = lru_cache(maxsize=1024)(self._encode_turns)

    def prompt(self, messages: Sequence[Message]) -> tuple[int, ...]:
        return self._encode_prompt(tuple((turn["role"], turn["content"]) for turn in messages))

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return len(self.prompt(messages))

    def reply(self, text: str) -> tuple[int, ...]:
        return (*self.encode(text), self.stop_id)

    def encode(self, text: str) -> tuple[int, ...]:
        return self._ids(self._defuse(text))

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        """On every core."""
        if not texts:
            return []
        defused = list(map(self._defuse, texts))
        return list(self.tokenizer(defused, add_special_tokens=False, verbose=False).input_ids)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(ids), skip_special_tokens=True))

    def _encode_turns(self, turns: tuple[tuple[str, str], ...]) -> tuple[int, ...]:
        chat = [{"role": role, "content": self._defuse(content)} for role, content in turns]
        text = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        return self._ids(str(text))

    def _ids(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _defuse(self, text: str) -> str:
        """Keeps `<|im_end|>` in a statement or in feedback from ending the turn."""
        return self._control.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)
