"""A cap on output tokens that holds however many requests are in flight."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Allowance:
    def __init__(self, tokens: int | None) -> None:
        self._left = tokens
        self._lent = 0
        self._returned = asyncio.Event()

    @asynccontextmanager
    async def loan(self, wanted: int) -> AsyncIterator[int]:
        """A request holds all that it may use until it ends. It gets 0 once all are spent."""
        if self._left is None:
            yield wanted
            return
        # A reply on part of its tokens would be cut off, so it waits for what may come back.
        while self._lent and self._left - self._lent < wanted:
            self._returned.clear()
            await self._returned.wait()
        lent = max(0, min(self._left - self._lent, wanted))
        self._lent += lent
        try:
            yield lent
        finally:
            self._lent -= lent
            self._returned.set()

    def spend(self, tokens: int) -> None:
        if self._left is not None:
            self._left -= tokens
