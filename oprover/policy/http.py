"""JSON over HTTP, to servers of OpenAI's protocol."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from typing import Any

import aiohttp

from oprover.credentials import api_key, without_keys
from oprover.errors import UserError

_RETRY_WAITS = (0, 0.5, 1, 2, 4, 8, 15, 30, 60)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class ServerRefusal(UserError):
    """The server will not take this request."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.is_about_the_request = status in (400, 413, 422)


class ServerFault(UserError):
    """The server did not answer, or failed in a way that may pass."""

    def __init__(self, message: str, retry_after: float = 0, status: int = 0) -> None:
        super().__init__(message)
        self.retry_after, self.status = retry_after, status
        # Some servers answer a bad request with 500, or in mid-stream.
        self.is_about_the_request = status in (0, 500)


def http_session(reply_seconds: float) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # While the trainer works a server closes idle connections, so none is kept.
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=reply_seconds),
        read_bufsize=1 << 22,  # An event is a line, and may hold a whole tool call.
    )


class Endpoint:
    def __init__(self, url: str, session: aiohttp.ClientSession, sends_key: bool = True) -> None:
        self.url = url.rstrip("/").removesuffix("/v1")
        self.in_flight = 0
        key = api_key(url) if sends_key else None
        self._send = partial(
            session.request, headers={"Authorization": f"Bearer {key}"} if key else None
        )

    async def ask(self, method: str, path: str, body: object = None) -> Any:
        async with self._request(method, path, body) as reply:
            return await reply.json(content_type=None)

    @asynccontextmanager
    async def events(self, path: str, body: object) -> AsyncIterator[AsyncIterator[Any]]:
        """Server-sent ones. A server that does not stream gives its whole reply as one."""

        async def read(reply: aiohttp.ClientResponse) -> AsyncIterator[Any]:
            if reply.content_type != "text/event-stream":
                yield self._checked(await reply.json(content_type=None))
            async for line in reply.content:
                if line.startswith(b"data:") and (data := line[5:].strip()) != b"[DONE]":
                    yield self._checked(json.loads(data))

        async with self._request("POST", path, body) as reply:
            yield read(reply)

    def _checked(self, event: object) -> Any:
        if isinstance(event, dict) and not event.get("error"):
            return event
        raise ServerFault(f"the server {self.url} failed with {without_keys(str(event))[:300]}")

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, body: object
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self.in_flight += 1
        try:
            async with self._send(method, self.url + path, json=body) as reply:
                if not reply.ok:
                    cause = without_keys(await reply.text(errors="replace"))[:300]
                    message = f"the server {self.url} answered {path} with {reply.status}: {cause}"
                    if reply.status not in _PASSING_STATUSES:
                        raise ServerRefusal(message, reply.status)
                    wait = reply.headers.get("Retry-After", "")
                    seconds = min(int(wait), 120) if wait.isdecimal() else 0
                    raise ServerFault(message, seconds, reply.status)
                yield reply
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = without_keys(str(error))
            raise ServerFault(f"the server {self.url} did not answer: {cause}") from error
        finally:
            self.in_flight -= 1


async def patiently[T](
    request: Callable[[], Awaitable[T]],
    outwait_rate_limits: bool = False,
    tell: Callable[[ServerFault], object] = str,
) -> T:
    """Tries again for two minutes, or for as long as a rate limit lasts. `tell` hears why."""
    waits = iter(_RETRY_WAITS)
    while True:
        try:
            return await request()
        except ServerFault as fault:
            is_outwaited = outwait_rate_limits and fault.status == HTTPStatus.TOO_MANY_REQUESTS
            if (wait := next(waits, _RETRY_WAITS[-1] if is_outwaited else None)) is None:
                raise
            tell(fault)
            await asyncio.sleep(max(wait, fault.retry_after))
