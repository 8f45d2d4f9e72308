"""JSON over HTTP, to servers of OpenAI's protocol."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import aiohttp

from oprover.credentials import api_key, without_keys
from oprover.errors import UserError

T = TypeVar("T")

_RETRY_WAITS = (0, 0.5, 1, 2, 4, 8, 15, 30, 60)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class ServerRefusal(UserError):
    """The server will not take this request."""


class ServerFault(UserError):
    """The server did not answer, or failed in a way that may pass."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def http_session(reply_seconds: float) -> aiohttp.ClientSession:
    key = api_key()
    return aiohttp.ClientSession(
        # While the trainer works a server closes idle connections, so none is kept.
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=reply_seconds),
        headers={"Authorization": f"Bearer {key}"} if key else None,
    )


class Endpoint:
    def __init__(self, url: str, session: aiohttp.ClientSession) -> None:
        self.url = url.rstrip("/").removesuffix("/v1")
        self.in_flight = 0
        self._session = session

    async def ask(self, method: str, path: str, body: object = None) -> Any:
        self.in_flight += 1
        try:
            async with self._session.request(method, self.url + path, json=body) as reply:
                if reply.ok:
                    return await reply.json(content_type=None)
                cause = without_keys(await reply.text(errors="replace"))[:300]
                message = f"the server {self.url} answered {path} with {reply.status}: {cause}"
                if reply.status not in _PASSING_STATUSES:
                    raise ServerRefusal(message)
                wait = reply.headers.get("Retry-After", "")
                raise ServerFault(message, min(int(wait), 120) if wait.isdecimal() else 0)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = without_keys(str(error))
            raise ServerFault(f"the server {self.url} did not answer: {cause}") from error
        finally:
            self.in_flight -= 1


async def patiently(request: Callable[[], Awaitable[T]]) -> T:
    """Tries again for two minutes."""
    for wait in _RETRY_WAITS:
        try:
            return await request()
        except ServerFault as fault:
            await asyncio.sleep(max(wait, fault.retry_after))
    return await request()
