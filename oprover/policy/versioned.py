"""A policy whose weights change, and whose samples say which weights made them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from oprover.policy.base import Message, Policy, Sample, Sampling


class VersionedPolicy:
    def __init__(self, max_requests: int) -> None:
        self.current: Policy
        """Set it while `changing`."""
        self._version = 0
        self._slots = asyncio.Semaphore(max_requests)
        self._in_flight = 0
        self._is_open, self._is_idle = asyncio.Event(), asyncio.Event()
        self._is_idle.set()

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return self.current.count_tokens(messages)

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        async with self._slots:
            while not self._is_open.is_set():
                await self._is_open.wait()
            self._in_flight += 1
            self._is_idle.clear()
            try:
                sample = await self.current.sample(messages, sampling, seed)
                return replace(sample, version=self._version)
            finally:
                self._in_flight -= 1
                if not self._in_flight:
                    self._is_idle.set()

    @asynccontextmanager
    async def changing(self, version: int) -> AsyncIterator[None]:
        """Lets the replies in flight end and holds back new ones, so that none spans a change."""
        self._is_open.clear()
        await self._is_idle.wait()
        yield
        self._version = version
        self._is_open.set()
