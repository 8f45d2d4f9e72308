import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


async def in_passing_thread(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Like `asyncio.to_thread`, but the thread ends with the work.

    A thread that has used torch keeps a team of OpenMP threads. While there are more of those than
    cores, all sleep between operations, which halves the speed of a small model.
    """
    thread = ThreadPoolExecutor(1)
    result = thread.submit(work, *arguments)
    thread.shutdown(wait=False)
    return await asyncio.wrap_future(result)
