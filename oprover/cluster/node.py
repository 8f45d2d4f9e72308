"""The Ray actor on each node: a checker, behind calls that carry many requests at once."""

import asyncio
import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lean_repl import Checker
from oprover import __version__


class Request(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any]


def identity(checker: Checker) -> dict[str, str]:
    """What two nodes must share to give the same verdicts. Lake keeps a hash of each module."""
    built = hashlib.sha256()
    for folder in filter(None, checker.toolchain.import_path.split(os.pathsep)):
        if not Path(folder).is_relative_to(checker.toolchain.prefix):
            for file in sorted(Path(folder).rglob("*.olean*.hash")):
                built.update(f"{file.relative_to(folder)} {file.read_text()}".encode())
    return {
        "OProver": __version__,
        "Lean": checker.toolchain.version,
        "project": built.hexdigest()[:12],
    }


class Node:
    """Several coordinators may share it. Each answer leaves as soon as it is ready."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        own_copy = options["project"] and os.environ.get("OPROVER_NODE_PROJECT")
        self._checker = Checker(**{**options, "project": own_copy or options["project"]})
        self._entered: asyncio.Task[Checker] | None = None
        self._tasks: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._answers: dict[str, asyncio.Queue[tuple[int, Any]]] = defaultdict(asyncio.Queue)

    async def identity(self) -> dict[str, str]:
        self._entered = self._entered or asyncio.create_task(self._checker.__aenter__())
        return identity(await self._entered)

    async def submit(self, client: str, requests: Sequence[tuple[int, Request | None]]) -> None:
        """None withdraws the request of that number."""
        for number, request in requests:
            if request:
                self._tasks[client, number] = asyncio.create_task(
                    self._run(client, number, request)
                )
            elif task := self._tasks.pop((client, number), None):
                task.cancel()

    async def collect(self, client: str) -> list[tuple[int, Any]]:
        """Waits for one answer, and gives all that are ready."""
        answers = self._answers[client]
        first = await answers.get()
        return [first, *(answers.get_nowait() for _ in range(answers.qsize()))]

    async def answer(self, request: Request) -> Any:
        return await getattr(self._checker, request.method)(*request.arguments, **request.keywords)

    async def _run(self, client: str, number: int, request: Request) -> None:
        try:
            answer = await self.answer(request)
        except Exception as error:  # The coordinator raises it.
            answer = error
        self._tasks.pop((client, number), None)
        self._answers[client].put_nowait((number, answer))
