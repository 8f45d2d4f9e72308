"""Lends workers so that a job meets one that already holds its imports and its context."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from lean_repl.worker import Worker

_SPARE_WORKERS = 64
_SPARE_BYTES = 4 << 30


@dataclass(frozen=True)
class _Waiter:
    worker: asyncio.Future[Worker]
    since: float = field(default_factory=time.monotonic)


class Pool:
    """At most `size` workers run at once. More may sit idle, each warm for one key."""

    def __init__(self, size: int, new_worker: Callable[[], Worker]) -> None:
        self._size = size
        self._new_worker = new_worker
        self._waiting: dict[str, deque[_Waiter]] = {}
        self._busy: dict[Worker, str] = {}
        self._idle: dict[Worker, str] = {}  # The longest idle comes first.
        self._timer: asyncio.TimerHandle | None = None
        self._has_grown = False

    @asynccontextmanager
    async def lease(self, key: str) -> AsyncIterator[Worker]:
        waiter = _Waiter(asyncio.get_running_loop().create_future())
        self._waiting.setdefault(key, deque()).append(waiter)
        self._dispatch()
        try:
            yield await waiter.worker
        finally:
            if waiter.worker.done() and not waiter.worker.cancelled():
                worker = waiter.worker.result()
                self._idle[worker] = self._busy.pop(worker)
                self._dispatch()
                await self._evict()

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        await asyncio.gather(*(worker.stop() for worker in [*self._busy, *self._idle]))

    def _dispatch(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._waiting and len(self._busy) < self._size:
            taken = set(self._busy.values()).difference(self._idle.values())
            key = next((key for key in self._waiting if key not in taken), None)
            if key is None:
                key = min(self._waiting, key=self._patience)
                if (delay := self._patience(key)) > 0:
                    self._timer = asyncio.get_running_loop().call_later(delay, self._dispatch)
                    return
            waiter = self._waiting[key].popleft()
            if not self._waiting[key]:
                del self._waiting[key]
            if not waiter.worker.cancelled():
                waiter.worker.set_result(self._take(key))

    def _patience(self, key: str) -> float:
        """How much longer to wait for a busy worker of `key`: as long as warming another takes."""
        cost = max(worker.load_seconds for worker, held in self._busy.items() if held == key)
        return self._waiting[key][0].since + cost - time.monotonic()

    def _take(self, key: str) -> Worker:
        worker = next(
            (worker for worker in reversed(self._idle) if self._idle[worker] == key), None
        )
        if worker:
            del self._idle[worker]
        else:
            worker = self._new_worker()
            self._has_grown = True
        self._busy[worker] = key
        return worker

    async def _evict(self) -> None:
        if not self._has_grown:
            return
        self._has_grown = False
        while (spare := list(self._idle)[: -self._size]) and (
            len(spare) > _SPARE_WORKERS or sum(map(Worker.private_bytes, spare)) > _SPARE_BYTES
        ):
            del self._idle[spare[0]]
            await spare[0].stop()
