"""Lends workers so that a job meets one that already holds its imports and its context."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice

from cachetools import LRUCache

from lean_repl.worker import Worker

_SPARE_WORKERS = 64
_SPARE_BYTES = 4 << 30
_LOOK_AHEAD = 256


@dataclass(frozen=True, eq=False)
class _Waiter:
    problem: bytes
    worker: asyncio.Future[Worker]
    since: float = field(default_factory=time.monotonic)


class Pool:
    """At most `size` workers run at once. More may sit idle, each warm for one key.

    A key names the imports. Among the workers of a key, a problem returns to the one that had it.
    """

    def __init__(self, size: int, new_worker: Callable[[], Worker]) -> None:
        self._size = size
        self._new_worker = new_worker
        self._waiting: dict[str, deque[_Waiter]] = {}
        self._busy: dict[Worker, str] = {}
        self._idle: dict[Worker, str] = {}  # The longest idle comes first.
        self._holders: LRUCache[bytes, Worker] = LRUCache(20_000)
        self._timer: asyncio.TimerHandle | None = None
        self._has_grown = False

    @asynccontextmanager
    async def lease(self, key: str, problem: bytes) -> AsyncIterator[Worker]:
        waiter = _Waiter(problem, asyncio.get_running_loop().create_future())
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
        for queue in self._waiting.values():
            for waiter in queue:
                waiter.worker.cancel()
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
            queue = self._waiting[key]
            # No worker idles: if each problem in sight is with a busy one, the oldest is shared.
            ahead = islice(queue, _LOOK_AHEAD)
            waiter = next((w for w in ahead if self._holder(w) not in self._busy), queue[0])
            queue.remove(waiter)
            if not queue:
                del self._waiting[key]
            if not waiter.worker.cancelled():
                waiter.worker.set_result(self._take(key, waiter))

    def _holder(self, waiter: _Waiter) -> Worker | None:
        return self._holders.get(waiter.problem)

    def _patience(self, key: str) -> float:
        """How much longer to wait for a busy worker of `key`: as long as warming another takes."""
        cost = max(worker.load_seconds for worker, held in self._busy.items() if held == key)
        return self._waiting[key][0].since + cost - time.monotonic()

    def _take(self, key: str, waiter: _Waiter) -> Worker:
        worker = self._holder(waiter)
        if worker not in self._idle:
            worker = next((w for w in reversed(self._idle) if self._idle[w] == key), None)
        if worker:
            del self._idle[worker]
        else:
            worker = self._new_worker()
            self._has_grown = True
        self._busy[worker] = key
        self._holders[waiter.problem] = worker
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
