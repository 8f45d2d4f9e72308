"""Retrieval in batches and off the event loop, so that sampling and checking go on meanwhile."""

import asyncio
from collections.abc import Callable, Sequence

from oprover.prover.goal import Goal
from oprover.threads import in_passing_thread

_BATCH = 256


class References:
    def __init__(self, retrieve: Callable[[Sequence[Goal]], Sequence[Sequence[str]]]) -> None:
        self._retrieve = retrieve
        self._waiting: list[tuple[Goal, asyncio.Future[Sequence[str]]]] = []
        self._task: asyncio.Task[None] | None = None

    async def of(self, goal: Goal) -> Sequence[str]:
        found: asyncio.Future[Sequence[str]] = asyncio.get_running_loop().create_future()
        self._waiting.append((goal, found))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._serve())
        return await found

    async def _serve(self) -> None:
        while batch := self._waiting[:_BATCH]:
            del self._waiting[:_BATCH]
            try:
                results = await in_passing_thread(self._retrieve, [goal for goal, _ in batch])
            except Exception as error:
                for _, found in batch:
                    if not found.done():
                        found.set_exception(error)
                continue
            for (_, found), result in zip(batch, results, strict=True):
                if not found.done():
                    found.set_result(result)
