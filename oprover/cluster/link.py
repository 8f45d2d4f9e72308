"""A coordinator's line to one node."""

import asyncio
import uuid
from itertools import count
from typing import Any

from oprover.cluster.node import Request
from oprover.tasks import together

# Enough that no worker idles while answers travel, and that each can stay with its problem.
_REQUESTS_FOR_A_WORKER = 16


class NodeLost(Exception):
    pass


class Link:
    def __init__(self, actor: Any, workers: int) -> None:
        self.workers = workers
        self._actor, self._client = actor, uuid.uuid4().hex
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._unsent: list[tuple[int, Request | None]] = []
        self._has_unsent = asyncio.Event()

    @property
    def load(self) -> float:
        """1 when it may take no more."""
        return len(self._waiting) / (self.workers * _REQUESTS_FOR_A_WORKER)

    async def ask(self, request: Request) -> Any:
        number = next(self._numbers)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send(number, request)
        try:
            return await answer
        except asyncio.CancelledError:
            self._send(number, None)
            raise
        finally:
            del self._waiting[number]

    async def carry(self) -> None:
        """Until the node is lost. What it had not answered then fails, to be asked elsewhere."""
        try:
            await together([self._submit(), self._collect()])
        finally:
            for answer in self._waiting.values():
                if not answer.done():
                    answer.set_exception(NodeLost())

    def _send(self, number: int, request: Request | None) -> None:
        self._unsent.append((number, request))
        self._has_unsent.set()

    async def _submit(self) -> None:
        while await self._has_unsent.wait():
            self._has_unsent.clear()
            requests, self._unsent = self._unsent, []
            await self._actor.submit.remote(self._client, requests)

    async def _collect(self) -> None:
        while True:
            for number, result in await self._actor.collect.remote(self._client):
                if (answer := self._waiting.get(number)) and not answer.done():
                    (answer.set_exception if isinstance(result, Exception) else answer.set_result)(
                        result
                    )
