"""The checker over HTTP."""

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from aiohttp import web
from cachetools import LRUCache
from pydantic import BaseModel, PositiveFloat, ValidationError

from lean_repl import Checker, Reason, Verdict
from lean_repl.judge import digest
from oprover.cluster import kimina
from oprover.tasks import together

MAX_REQUEST_BYTES = 16 << 20


class Case(BaseModel):
    problem: str
    attempt: str
    timeout: PositiveFloat | None = None


class Service:
    def __init__(self, checker: Checker, key: str | None, most: int, trusts_problems: bool) -> None:
        """`most` checks may be running or waiting."""
        self.is_draining = False
        self._checker, self._key, self._most = checker, key, most
        self._trusts_problems = trusts_problems
        self._harmless: LRUCache[bytes, bool] = LRUCache(20_000)
        self._screening: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()
        self._admitted = 0
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES, middlewares=[self._guard])
        app.add_routes(web.get(path, self._health) for path in ("/", "/health", "/health/"))
        app.add_routes(web.post(path, self._check) for path in ("/api/check", "/api/check/"))
        app.add_routes(
            web.post(path, self._verify) for path in ("/verify", "/one_pass_verify_batch")
        )
        app.add_routes([web.post("/api/verdict", self._verdict)])
        return app

    async def drain(self) -> None:
        """Takes no more work, and returns when all that it has taken is answered."""
        self.is_draining = True
        await self._is_idle.wait()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ").strip()
        is_known = hmac.compare_digest(given.encode(errors="replace"), (self._key or "").encode())
        if request.method == "POST" and self._key and not is_known:
            raise _refusal(web.HTTPUnauthorized, "the API key is missing or wrong")
        if "Origin" in request.headers and not self._key:
            raise _refusal(web.HTTPForbidden, "a web page may not call a server that has no key")
        if self.is_draining:
            raise _refusal(web.HTTPServiceUnavailable, "the server is shutting down")
        if not self._checker.has_workers:
            raise _refusal(web.HTTPServiceUnavailable, "the cluster has no node")
        return await handler(request)

    async def _health(self, _: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _check(self, request: web.Request) -> web.Response:
        body = await _parsed(request, kimina.CheckBody)
        work = [
            partial(kimina.result_of, one, self._checker, body.timeout) for one in body.snippets
        ]
        return web.json_response({"results": await self._admit(work)})

    async def _verify(self, request: web.Request) -> web.Response:
        body = await _parsed(request, kimina.OldBody)
        work = [
            partial(kimina.old_result_of, one, self._checker, body.timeout) for one in body.codes
        ]
        return web.json_response({"results": await self._admit(work)})

    async def _verdict(self, request: web.Request) -> web.Response:
        [verdict] = await self._admit([partial(self._judge, await _parsed(request, Case))])
        return web.json_response(verdict.as_row())

    async def _judge(self, case: Case) -> Verdict:
        if not self._trusts_problems:
            # A problem's own code would run in a worker that other clients share.
            async with self._screening.setdefault(key := digest(case.problem), asyncio.Lock()):
                if key not in self._harmless and (objection := await self._objection(case.problem)):
                    return objection
                self._harmless[key] = True
        return await self._checker.check(case.problem, case.attempt, case.timeout)

    async def _objection(self, problem: str) -> Verdict | None:
        transcript = await self._checker.run(kimina.imports_to_load(problem), problem)
        errors = [one["data"] for one in transcript.messages if one["severity"] == "error"]
        if fault := transcript.fault:
            is_ours = fault.reason is Reason.CHECKER_FAULT
            return fault if is_ours else Verdict(Reason.BAD_PROBLEM, fault.feedback)
        return Verdict(Reason.BAD_PROBLEM, "\n".join(errors)) if errors else None

    async def _admit(self, work: Sequence[Callable[[], Coroutine[Any, Any, Any]]]) -> list[Any]:
        if len(work) > self._most:
            raise _refusal(web.HTTPBadRequest, f"a request may hold {self._most} snippets")
        if self.is_draining:
            raise _refusal(web.HTTPServiceUnavailable, "the server is shutting down")
        if self._admitted + len(work) > self._most:
            raise _refusal(web.HTTPTooManyRequests, "the queue is full", {"Retry-After": "1"})
        self._admitted += len(work)
        self._is_idle.clear()
        try:
            return await together(one() for one in work)
        finally:
            self._admitted -= len(work)
            if not self._admitted:
                self._is_idle.set()


async def _parsed[Body: BaseModel](request: web.Request, kind: type[Body]) -> Body:
    try:
        return kind.model_validate_json((await request.read()).removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = "info trees are not offered" if "infotree" in place else first["msg"]
        raise _refusal(web.HTTPUnprocessableEntity, f"{place}: {cause}".lstrip(": ")) from error


def _refusal(kind: Any, detail: str, headers: dict[str, str] | None = None) -> web.HTTPException:
    text = json.dumps({"detail": detail})
    refusal: web.HTTPException = kind(text=text, content_type="application/json", headers=headers)
    return refusal
