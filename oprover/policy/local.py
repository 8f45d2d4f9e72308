"""A policy that samples in this process."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from oprover.policy.base import Message, Sample, Sampling
from oprover.policy.decode import Ids, decode
from oprover.policy.model import Model
from oprover.threads import in_passing_thread


@dataclass(frozen=True)
class _Request:
    prompt: Ids
    sampling: Sampling
    seed: int
    reply: asyncio.Future[Sample]


class LocalPolicy:
    """Batches the requests that wait, in a thread, so that Lean goes on checking meanwhile."""

    def __init__(self, model: Model, batch_tokens: int = 65536) -> None:
        self._model = model
        self._batch_tokens = batch_tokens
        self._waiting: list[_Request] = []
        self._server: asyncio.Task[None] | None = None

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return self._model.chat.count_tokens(messages)

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        future = asyncio.get_running_loop().create_future()
        request = _Request(self._model.chat.prompt(messages), sampling, seed, future)
        self._waiting.append(request)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await request.reply

    async def _serve(self) -> None:
        self._model.network.eval()
        while batch := self._next_batch():
            prompts, seeds = [r.prompt for r in batch], [r.seed for r in batch]
            try:
                sampling = batch[0].sampling
                replies = await in_passing_thread(decode, self._model, prompts, seeds, sampling)
            except Exception as error:
                for request in batch:
                    if not request.reply.done():
                        request.reply.set_exception(error)
                continue
            for request, reply in zip(batch, replies, strict=True):
                if not request.reply.done():
                    request.reply.set_result(reply)

    def _next_batch(self) -> list[_Request]:
        """The oldest request, with those nearest to it in length, so that little is padding."""
        self._waiting = [request for request in self._waiting if not request.reply.done()]
        if not self._waiting:
            return []
        oldest = self._waiting[0]
        alike = [request for request in self._waiting if request.sampling == oldest.sampling]
        alike.sort(key=lambda request: abs(len(request.prompt) - len(oldest.prompt)))
        batch: list[_Request] = []
        width = 0
        for request in alike:
            width = max(width, len(request.prompt) + oldest.sampling.max_tokens)
            if batch and width * (len(batch) + 1) > self._batch_tokens:
                break
            batch.append(request)
        return batch
