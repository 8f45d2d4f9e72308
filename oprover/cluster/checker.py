"""A `Checker` whose Lean workers are on every node of a Ray cluster."""

import asyncio
import hashlib
import logging
import os
import socket
import uuid
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

import ray
from cachetools import LRUCache
from ray.exceptions import ActorDiedError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from lean_repl import Checker, Reason, SetupError, Transcript, Verdict
from lean_repl.source import Offsets
from oprover.cluster.link import Link, NodeLost
from oprover.cluster.node import Node, Request, identity
from oprover.threads import in_passing_thread

_LOOK_SECONDS = 2
_TRIES = 3
"""A request that outlives this many nodes may be what kills them."""
_LOST = Verdict(Reason.CHECKER_FAULT, f"{_TRIES} nodes were lost while they worked on it\n")
_SECONDS_WITHOUT_A_NODE = 600

log = logging.getLogger(__name__)


class ClusterChecker(Checker):
    """`workers` is for each node, and by default its CPUs as Ray counts them.

    This process needs the same Lean and project, to compare the nodes with. It starts no worker.
    """

    node_class: type = Node

    def __init__(self, address: str, workers: int | None = None, **options: Any) -> None:
        super().__init__(1, **options)
        self._address, self._workers_on_a_node = address, workers
        self._options = options | {"project": self.project and self.project.resolve()}
        meeting_place = [os.environ.get(name) for name in ("MASTER_ADDR", "MASTER_PORT")]
        self._launch = meeting_place if "LOCAL_RANK" in os.environ else uuid.uuid4()
        self._links: dict[str, Link] = {}
        self._members: dict[str, asyncio.Task[None]] = {}
        self._refusals: dict[str, str] = {}
        self._holders: LRUCache[int, str] = LRUCache(100_000)
        self._queue: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        try:
            self._identity = identity(self)
            self._connect()
            self._resources.push_async_callback(self._leave)
            await self._look()
            while self._members.keys() - self._links.keys():
                await asyncio.sleep(0.05)
            self._members["watch"] = asyncio.create_task(self._watch())
            if not self._links:
                cause = next(iter(self._refusals.values()), "none has a CPU")
                raise SetupError(f"no node of the Ray cluster can check: {cause}")
        except BaseException:
            await self.__aexit__()
            raise
        return self

    @property
    def has_workers(self) -> bool:
        return bool(self._links)

    async def check(self, problem: str, attempt: str, seconds: float | None = None) -> Verdict:
        verdict: Verdict = await self._ask(
            problem, Request("check", (problem, attempt, seconds), {})
        )
        return verdict or _LOST

    async def run(
        self, imports: Sequence[str], text: str, seconds: float | None = None
    ) -> Transcript:
        request = Request("run", (imports, text, seconds), {})
        return await self._ask(text.partition(":=")[0], request) or Transcript(fault=_LOST)

    async def _read(self, question: str, source: str, **more: object) -> tuple[Any, Offsets]:
        if not (read := await self._ask(source, Request("_read", (question, source), more))):
            raise SetupError(_LOST.feedback)
        return read[0], read[1]

    async def _ask(self, problem: str, request: Request) -> Any:
        for _ in range(_TRIES):
            link = await self._link_for(hash(problem))
            try:
                with suppress(NodeLost):
                    return await link.ask(request)
            finally:
                self._wake()
        return None

    async def _link_for(self, problem: int) -> Link:
        """The node that holds the problem if it has room, and else the one with the most."""
        is_first_in_line = not self._queue
        while True:
            if is_first_in_line and self._links:
                node = self._holders.get(problem)
                if node not in self._links or self._links[node].load >= 1:
                    node = min(self._links, key=lambda one: self._links[one].load)
                if self._links[node].load < 1:
                    self._holders[problem] = node
                    # Once this request is counted, the next may see whether there is still room.
                    asyncio.get_running_loop().call_soon(self._wake)
                    return self._links[node]
            turn = asyncio.get_running_loop().create_future()
            (self._queue.appendleft if is_first_in_line else self._queue.append)(turn)
            asyncio.get_running_loop().call_soon(self._wake)
            await turn
            is_first_in_line = True

    def _wake(self) -> None:
        while self._queue and any(link.load < 1 for link in self._links.values()):
            if not (turn := self._queue.popleft()).done():
                return turn.set_result(None)

    def _connect(self) -> None:
        if not ray.is_initialized():
            try:
                if (address := urlsplit(f"//{self._address}")).port:  # Ray would try for minutes.
                    socket.create_connection((address.hostname, address.port), 10).close()
                ray.init(
                    self._address,
                    namespace="oprover",
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            except (OSError, ValueError, RuntimeError, RayError) as error:
                raise SetupError(f"cannot reach Ray at {self._address}: {error}") from error
            self._resources.callback(ray.shutdown)

    async def _look(self) -> None:
        listed = await in_passing_thread(ray.nodes)
        nodes = {n["NodeID"]: n for n in listed if n["Alive"] and n["Resources"].get("CPU")}
        for node in nodes.keys() - self._members.keys() - self._refusals.keys():
            self._members[node] = asyncio.create_task(self._member(nodes[node]))

    async def _watch(self) -> None:
        seconds_alone = 0
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(RayError, OSError):  # Without its head a cluster soon has no node.
                await self._look()
            self._wake()
            seconds_alone = 0 if self._links else seconds_alone + _LOOK_SECONDS
            while self._queue and seconds_alone > _SECONDS_WITHOUT_A_NODE:
                if not (turn := self._queue.popleft()).done():
                    turn.set_exception(
                        SetupError("the Ray cluster has had no node for ten minutes")
                    )

    async def _member(self, node: dict[str, Any]) -> None:
        key, host = node["NodeID"], node["NodeManagerHostname"]
        workers = self._workers_on_a_node or max(1, int(node["Resources"]["CPU"]))
        try:
            actor = self._actor(key, workers)
            found = await actor.identity.remote()
            if differs := [part for part, own in self._identity.items() if found[part] != own]:
                raise SetupError(f"it has another version of {differs[0]} ({found[differs[0]]})")
            self._links[key] = Link(actor, workers)
            self.workers = sum(link.workers for link in self._links.values())
            self._wake()
            await self._links[key].carry()
        except (SetupError, RayError) as error:
            cannot_start = isinstance(error, ActorDiedError) and key not in self._links
            if cannot_start or isinstance(error, SetupError | RayTaskError):
                cause = str(getattr(error, "cause", error)).strip().splitlines()[-1]
                self._refusals[key] = f"{host} is refused: {cause}"
                log.warning("The node %s", self._refusals[key])
            elif key in self._links:
                log.warning("Lost the node %s: its checks go to the others", host)
        finally:
            self._links.pop(key, None)
            del self._members[key]

    def _actor(self, node: str, workers: int) -> Any:
        """The processes of one launch share it."""
        terms = f"{self._launch} {self.terms} {workers}"
        actor: Any = ray.remote(self.node_class)
        return actor.options(
            name=f"lean-{node[:16]}-{hashlib.sha256(terms.encode()).hexdigest()[:16]}",
            get_if_exists=True,
            num_cpus=0,
            max_restarts=-1,
            max_concurrency=10_000,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
        ).remote(self._options | {"workers": workers})

    async def _leave(self) -> None:
        members = list(self._members.values())
        for member in members:
            member.cancel()
        await asyncio.gather(*members, return_exceptions=True)
