import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread


async def in_passing_thread[*Arguments, T](
    work: Callable[[*Arguments], T], *arguments: *Arguments
) -> T:
    """Like `asyncio.to_thread`, but the thread ends with the work.

    A thread that has used torch keeps a team of OpenMP threads. While there are more of those than
    cores, all sleep between operations, which halves the speed of a small model.
    """
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work(*arguments))
            except BaseException as error:
                result.set_exception(error)

    # A daemon, so that a collective whose peer has died cannot keep the process from ending.
    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
