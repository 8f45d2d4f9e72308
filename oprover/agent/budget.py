"""Output tokens and time, over all roles and all sittings of a run."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from oprover.agent.events import Spent
from oprover.agent.log import RunLog
from oprover.agent.settings import AgentSettings
from oprover.prover.allowance import Allowance

_RESERVED_SHARE, _RESERVED_TOKENS, _RESERVED_SECONDS = 0.1, 2048, 120
_TICK_SECONDS, _QUIET_SECONDS = 1, 5


class OutOfBudget(Exception):
    pass


class Budget:
    """A part of each is kept back for the discussion."""

    def __init__(self, log: RunLog, settings: AgentSettings, has_reserve: bool = True) -> None:
        self._log, self._settings = log, settings
        self._share = _RESERVED_SHARE * has_reserve
        self._unlogged, self._logged_at = 0, time.monotonic()
        self._allowance = Allowance(None)

    @property
    def tokens(self) -> int:
        return self._log.state.tokens + self._unlogged

    @property
    def seconds(self) -> float:
        return self._log.state.seconds + time.monotonic() - self._logged_at

    @property
    def used(self) -> float:
        """The greater share, of the two."""
        most = self._settings.max_tokens
        return max(self.tokens / most if most else 0, self.seconds / self._settings.max_time)

    @asynccontextmanager
    async def spending(self, with_reserve: bool = False) -> AsyncIterator[None]:
        """Raises `OutOfBudget` in the midst of whatever is running."""
        tokens, seconds = self._settings.max_tokens, self._settings.max_time
        if not with_reserve:
            tokens = tokens and tokens - min(_RESERVED_TOKENS, round(tokens * self._share))
            seconds -= min(_RESERVED_SECONDS, seconds * self._share)
        self._allowance = Allowance(None if tokens is None else tokens - self.tokens)
        if seconds <= self.seconds:
            raise OutOfBudget
        clock = asyncio.create_task(self._tick())
        try:
            async with asyncio.timeout(seconds - self.seconds):
                yield
        except TimeoutError:
            raise OutOfBudget from None
        finally:
            clock.cancel()
            self.record()

    @asynccontextmanager
    async def loan(self, wanted: int) -> AsyncIterator[int]:
        """The tokens that one call may use. It must `charge` what it does use."""
        async with self._allowance.loan(wanted) as lent:
            if not lent:
                raise OutOfBudget
            try:
                yield lent
            finally:
                self.record()

    def charge(self, tokens: int) -> None:
        self._unlogged += tokens

    def settle(self, tokens: int) -> None:
        """All that a call used, just before its loan ends."""
        self._allowance.spend(tokens)

    def record(self) -> None:
        now = time.monotonic()
        self._log.add(Spent(self._unlogged, round(now - self._logged_at, 3)))
        self._unlogged, self._logged_at = 0, now

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if self._unlogged or time.monotonic() - self._logged_at > _QUIET_SECONDS:
                self.record()
