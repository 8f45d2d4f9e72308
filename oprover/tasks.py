import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Collection, Coroutine, Iterable
from itertools import islice
from typing import Any


async def together[T](work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like `gather`, but the first error ends the rest before it is raised, as itself."""
    tasks = [asyncio.create_task(one) for one in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await _end(tasks)


async def in_order[T](work: Iterable[Awaitable[T]], width: int) -> AsyncGenerator[T]:
    """The results in the order of the work, of which `width` pieces are under way at a time."""
    tasks = map(asyncio.ensure_future, work)
    pending = deque(islice(tasks, width))
    try:
        while pending:
            yield await pending.popleft()
            pending.extend(islice(tasks, 1))
    finally:
        await _end(pending)


async def _end(tasks: Collection[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
