"""A policy that chats with any server of OpenAI's protocol."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from urllib.parse import urldefrag

from oprover.credentials import storable
from oprover.errors import UserError
from oprover.policy.base import (
    LEAN_BYTES_IN_A_TOKEN,
    REQUESTS_AT_ONCE,
    Message,
    PromptTooLong,
    Sample,
    Sampling,
)
from oprover.policy.http import Endpoint, ServerFault, ServerRefusal, http_session, patiently

_REPLY_SECONDS = 7200
_TOO_LONG = re.compile(
    r"(?is)context.(length|size|window)|max_model_len|\A(?!.*max_tokens).*too (long|large)"
)


class ServerPolicy:
    def __init__(self, endpoint: Endpoint, model: str, max_length: int | None) -> None:
        self.model = model
        self.endpoint, self.max_length = endpoint, max_length
        self._slots = asyncio.Semaphore(REQUESTS_AT_ONCE)

    @classmethod
    @asynccontextmanager
    async def connected(cls, url: str) -> AsyncIterator[ServerPolicy]:
        """`URL#NAME` picks a model other than the server's first."""
        address, name = urldefrag(url)
        async with http_session(_REPLY_SECONDS) as session:
            endpoint = Endpoint(address, session)
            match await endpoint.ask("GET", "/v1/models"):
                case {"data": [{"id": str()}, *_] as cards}:
                    card: Any = next((one for one in cards if name in ("", one.get("id"))), {})
                case _:
                    raise UserError(f"the server {endpoint.url} lists no model at /v1/models")
            yield cls(endpoint, name or card["id"], card.get("max_model_len"))

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return round(
            sum(len(turn["content"].encode()) for turn in messages) / LEAN_BYTES_IN_A_TOKEN
        )

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        """Ignores the seed: one for each request slows vLLM, and crashes its CPU back end."""
        body = {"model": self.model, "messages": messages, **sampling.model_dump()}
        if self.max_length and sampling.max_tokens + self.count_tokens(messages) > self.max_length:
            del body["max_tokens"]  # The server then stops where its context ends, which is sooner.
        try:
            async with self._slots:
                ask = partial(self.endpoint.ask, "POST", "/v1/chat/completions", body)
                return self._sample(await patiently(ask))
        except ServerRefusal as refusal:
            if self.is_too_long(refusal):
                raise PromptTooLong(str(refusal)) from refusal
            raise

    @staticmethod
    def is_too_long(error: ServerRefusal | ServerFault) -> bool:
        """A rate limit or a gateway may speak of too much as well."""
        return error.is_about_the_request and bool(_TOO_LONG.search(str(error)))

    def _sample(self, reply: Any) -> Sample:
        match reply:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                text = str(message.get("content") or "")
                if reasoning := message.get("reasoning") or message.get("reasoning_content"):
                    text = f"<think>\n{reasoning}\n</think>\n{text}"
                text = storable(text)
                counted = (reply.get("usage") or {}).get("completion_tokens")
                estimate = self.count_tokens([Message(role="assistant", content=text)])
                is_cut = choice.get("finish_reason") == "length"
                return Sample(text, is_cut, counted_tokens=counted or estimate)
        raise UserError(f"the server {self.endpoint.url} gave a reply with no message")
