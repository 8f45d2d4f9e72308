"""A cap on output tokens that holds however many requests are in flight."""

import asyncio
from collections.abc import Sequence

from oprover.policy.base import Message, Policy, Sample, Sampling


class Allowance:
    def __init__(self, policy: Policy, tokens: int | None) -> None:
        self._policy = policy
        self._left = tokens
        self._lent = 0
        self._changed = asyncio.Condition()

    async def sample(
        self, messages: Sequence[Message], sampling: Sampling, seed: int
    ) -> Sample | None:
        """None once the tokens are spent. A request holds all that it may use until it ends."""
        if self._left is None:
            return await self._policy.sample(messages, sampling, seed)
        async with self._changed:
            # A reply on part of its tokens would be cut off, so it waits for what may come back.
            await self._changed.wait_for(
                lambda: self._free >= sampling.max_tokens or not self._lent
            )
            if (loan := min(self._free, sampling.max_tokens)) < 1:
                return None
            self._lent += loan
        try:
            capped = sampling.model_copy(update={"max_tokens": loan})
            sample = await self._policy.sample(messages, capped, seed)
            self._left -= sample.tokens
            return sample
        finally:
            self._lent -= loan
            async with self._changed:
                self._changed.notify_all()

    @property
    def _free(self) -> int:
        return (self._left or 0) - self._lent
