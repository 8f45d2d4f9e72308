"""A policy that samples from vLLM servers: token ids in, token ids and log-probabilities out."""

import asyncio
import math
import time
from array import array
from collections.abc import Sequence
from functools import partial
from typing import Any

from oprover.policy.base import Message, Sample, Sampling
from oprover.policy.chat import ChatTokenizer
from oprover.policy.http import Endpoint, ServerFault, patiently

_REST_SECONDS = 10
# Long enough to get past a template's opening words, into the theorem.
_ROUTING_TOKENS = 256


class Server(Endpoint):
    max_length = 0
    failed_at = -math.inf
    _model = ""

    async def connect(self) -> None:
        card = (await self.ask("GET", "/v1/models"))["data"][0]
        self._model, self.max_length = card["id"], card["max_model_len"]

    async def complete(self, prompt: Sequence[int], **options: Any) -> Any:
        # A server takes what a request leaves out from the model's generation_config.json.
        neutral = {"temperature": 1, "top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1}
        request = {"model": self._model, "prompt": list(prompt), "return_token_ids": True}
        reply = await self.ask("POST", "/v1/completions", request | neutral | options)
        if reply["choices"][0]["finish_reason"] not in ("stop", "length"):
            raise ServerFault(f"the vLLM server {self.url} aborted a request")
        return reply["choices"][0]


async def tell(servers: Sequence[Server], path: str, body: object = None) -> None:
    await asyncio.gather(*(server.ask("POST", path, body) for server in servers))


class VllmPolicy:
    """For servers that hold the same weights, under the weight version `weights`."""

    def __init__(self, servers: Sequence[Server], chat: ChatTokenizer, weights: str) -> None:
        self._servers, self._chat, self._weights = servers, chat, weights

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return self._chat.count_tokens(messages)

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        """Ignores the seed: one for each request slows vLLM, and crashes its CPU back end."""
        return await patiently(partial(self._try, self._chat.prompt(messages), sampling))

    async def _try(self, prompt: tuple[int, ...], sampling: Sampling) -> Sample:
        server = self._choose(prompt)
        room = min(sampling.max_tokens, server.max_length - len(prompt))
        if room < 1:
            return Sample("", truncated=True)
        try:
            if server.failed_at > -math.inf:
                await self._readmit(server)
            choice = await server.complete(
                prompt,
                max_tokens=room,
                temperature=sampling.temperature,
                top_p=sampling.top_p,
                stop_token_ids=[self._chat.stop_id],
                logprobs=0,
                cache_salt=self._weights,  # So no cached prefix outlives the weights that made it.
            )
        except ServerFault:
            server.failed_at = time.monotonic()
            raise
        return Sample(
            self._chat.decode(choice["token_ids"]),
            choice["finish_reason"] == "length",
            array("i", prompt),
            array("i", choice["token_ids"]),
            array("f", choice["logprobs"]["token_logprobs"]),
        )

    def _choose(self, prompt: tuple[int, ...]) -> Server:
        """The server that has this theorem's prefix cached, unless it is much the busiest."""
        rested = [s for s in self._servers if time.monotonic() > s.failed_at + _REST_SECONDS]
        servers = rested or [min(self._servers, key=lambda server: server.failed_at)]
        usual = servers[hash(prompt[:_ROUTING_TOKENS]) % len(servers)]
        idlest = min(servers, key=lambda server: server.in_flight)
        return usual if usual.in_flight <= 1.25 * idlest.in_flight + 8 else idlest

    async def _readmit(self, server: Server) -> None:
        """One that was restarted answers again, but with the weights that it started from."""
        if (await server.ask("GET", "/weight_info"))["weight_version"] != self._weights:
            raise ServerFault(f"the vLLM server {server.url} has lost its weights: run again")
        server.failed_at = -math.inf
