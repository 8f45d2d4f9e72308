"""A policy that samples from vLLM servers: token ids in, token ids and log-probabilities out."""

import asyncio
import math
import os
import time
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import aiohttp

from oprover.errors import UserError
from oprover.policy.base import Message, Sample, Sampling
from oprover.policy.chat import ChatTokenizer

_RETRY_WAITS = (0, 0.5, 1, 2, 4, 8, 15, 30, 60)
_REST_SECONDS = 10
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# Long enough to get past a template's opening words, into the theorem.
_ROUTING_TOKENS = 256


class ServerFault(UserError):
    """The server did not answer, or failed in a way that may pass."""


def http_session(reply_seconds: float) -> aiohttp.ClientSession:
    key = os.environ.get("VLLM_API_KEY")
    return aiohttp.ClientSession(
        # While the trainer works a server closes idle connections, so none is kept.
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=reply_seconds),
        headers={"Authorization": f"Bearer {key}"} if key else None,
    )


class Server:
    def __init__(self, url: str, session: aiohttp.ClientSession) -> None:
        self.url = url.rstrip("/").removesuffix("/v1")
        self.max_length = 0
        self.in_flight = 0
        self.failed_at = -math.inf
        self._model = ""
        self._session = session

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

    async def ask(self, method: str, path: str, body: object = None) -> Any:
        self.in_flight += 1
        try:
            async with self._session.request(method, self.url + path, json=body) as reply:
                if reply.ok:
                    return await reply.json(content_type=None)
                kind = ServerFault if reply.status in _PASSING_STATUSES else UserError
                cause = f"{reply.status}: {(await reply.text(errors='replace'))[:300]}"
                raise kind(f"the vLLM server {self.url} answered {path} with {cause}")
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise ServerFault(f"the vLLM server {self.url} did not answer: {error}") from error
        finally:
            self.in_flight -= 1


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
        prompt = self._chat.prompt(messages)
        for wait in _RETRY_WAITS:
            with suppress(ServerFault):
                return await self._try(prompt, sampling)
            await asyncio.sleep(wait)
        return await self._try(prompt, sampling)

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
