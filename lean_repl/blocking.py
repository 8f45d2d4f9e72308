"""The checker for code that has no event loop, or must not share its own."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable
from typing import Any, Self

from lean_repl.checker import Checker
from lean_repl.verdict import Verdict


class BlockingChecker:
    """Runs a `Checker` in a thread of its own. Any thread may call it."""

    def __init__(self, checker: Checker | None = None) -> None:
        self._checker = checker or Checker()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._wait(self._checker.__aenter__())
        except BaseException:
            self.close()
            raise
        self.toolchain = self._checker.toolchain

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check(self, problem: str, attempt: str) -> Verdict:
        return self._wait(self._checker.check(problem, attempt))

    def check_all(self, pairs: Iterable[tuple[str, str]]) -> list[Verdict]:
        """The verdict for each (problem, attempt), in order, from all the workers at once."""

        async def check_all() -> list[Verdict]:
            return await asyncio.gather(*(self._checker.check(*pair) for pair in pairs))

        return self._wait(check_all())

    def close(self) -> None:
        if not self._loop.is_closed():
            self._wait(self._shut_down())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _shut_down(self) -> None:
        checks = asyncio.all_tasks() - {asyncio.current_task()}
        for check in checks:
            check.cancel()
        await asyncio.gather(*checks, return_exceptions=True)
        await self._checker.__aexit__()

    def _wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, nobody waits for it.
