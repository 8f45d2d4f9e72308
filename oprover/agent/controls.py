"""What a user can see of the calls in flight, and do about them."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from oprover.policy.dialogue import Draft


@dataclass
class Controls:
    is_manual: bool = False
    drafts: dict[str, Draft] = field(default_factory=dict)
    """By who is speaking."""
    trouble: str = ""
    """Why a call waits for its server, until the next reply."""
    _running: dict[str, asyncio.Task[Any]] = field(default_factory=dict)
    _decision: asyncio.Future[bool] | None = None

    @property
    def is_waiting(self) -> bool:
        return bool(self._decision and not self._decision.done())

    def is_running(self, who: str) -> bool:
        return who in self._running

    def interrupt(self, who: str) -> None:
        if task := self._running.get(who):
            task.cancel()

    def decide(self, is_accepted: bool) -> None:
        if self._decision and self.is_waiting:
            self._decision.set_result(is_accepted)

    async def decision(self) -> bool:
        self._decision = asyncio.get_running_loop().create_future()
        return await self._decision

    async def interruptible[T](self, who: str, work: Coroutine[Any, Any, T]) -> T | None:
        """None if the user interrupts `who`."""
        self._running[who] = asyncio.create_task(work)
        try:
            return await self._running[who]  # type: ignore[no-any-return]
        except asyncio.CancelledError:
            if (own := asyncio.current_task()) and own.cancelling():
                raise
            return None
        finally:
            del self._running[who]
