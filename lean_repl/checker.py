"""The checker: a pool of warm Lean workers that turns attempts into verdicts."""

import hashlib
import logging
import os
import re
import shutil
from pathlib import Path
from typing import Any, Self

import psutil
from cachetools import LRUCache

from lean_repl.build import worker_executable
from lean_repl.errors import ProblemError, SetupError
from lean_repl.pool import Pool
from lean_repl.source import Declaration, Hole, Offsets, normalize
from lean_repl.toolchain import Toolchain, is_project, managed_lean
from lean_repl.verdict import Proof, Reason, Status, Verdict
from lean_repl.worker import Limits, Worker, WorkerLost

# Only routes a problem to a warm worker: Lean itself reads the header.
_HEADER_LINE = re.compile(r"\n((?:module|prelude)\b|(?:public |meta )*import [^\n]*)")
_PROBLEMS_PER_PROCESS = 2000
_REMEMBERED_CHARACTERS = 64 << 20

log = logging.getLogger(__name__)


class Checker:
    """Use as `async with Checker() as checker`. Entering finds Lean and tests it."""

    toolchain: Toolchain
    _pool: Pool

    def __init__(
        self, workers: int | None = None, limits: Limits | None = None, project: Path | None = None
    ) -> None:
        self.workers = workers or psutil.cpu_count(logical=False) or 1
        self.limits = limits or Limits()
        self._project = project
        # Samples repeat each other often.
        self._verdicts: LRUCache[bytes, Verdict] = LRUCache(_REMEMBERED_CHARACTERS, _size)

    async def __aenter__(self) -> Self:
        if self._project and not is_project(self._project):
            raise SetupError(f"{self._project} is not a Lake project: it has no lakefile")
        if chosen := os.environ.get("OPROVER_LEAN"):
            return await self._start(chosen)
        if on_path := shutil.which("lean"):
            try:
                return await self._start(on_path)
            except SetupError as error:
                if self._project:  # Only the Lean that built a project can load it.
                    raise
                log.warning("Not using the Lean on PATH: %s", error)
        return await self._start(await managed_lean())

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()

    async def check(self, problem: str, attempt: str) -> Verdict:
        """Judges `attempt` as a proof of the last declaration of `problem` that holds a `sorry`."""
        if len(attempt) > self.limits.attempt_characters:
            limit = self.limits.attempt_characters
            return Verdict(Reason.TOO_LARGE, f"error: the attempt exceeds {limit} characters\n")
        problem, attempt = normalize(problem), normalize(attempt)
        digest = _digest(problem)
        key = digest + _digest(attempt)
        if known := self._verdicts.get(key):
            return known
        async with self._pool.lease(_route(problem)) as worker:
            if known := self._verdicts.get(key):
                return known
            verdict = await self._judge(worker, problem, digest, attempt)
            # Retry in a fresh process what may be the fault of an old one.
            if verdict.reason in (Reason.CRASH, Reason.MEMORY, Reason.CHECKER_FAULT):
                await worker.stop()
                verdict = await self._judge(worker, problem, digest, attempt)
            if verdict.status is not Status.UNKNOWN and _size(verdict) < _REMEMBERED_CHARACTERS:
                self._verdicts[key] = verdict
            return verdict

    async def declarations(self, source: str) -> list[Declaration]:
        """The declarations of a file that hold a `sorry`, with places in its normalized text."""
        source = normalize(source)
        async with self._pool.lease(_route(source)) as worker:
            try:
                reply = await worker.load({"outline": {"source": source}})
            except WorkerLost as lost:
                raise ProblemError(str(lost)) from lost
        if "failed" in reply:
            raise ProblemError(reply["failed"])
        offsets = Offsets(source)
        return [
            Declaration(
                outline["name"],
                offsets.span(outline),
                offsets.span(outline["proof"]),
                tuple(Hole(offsets.span(hole), hole["isTactic"]) for hole in outline["holes"]),
            )
            for outline in reply["outlines"]
        ]

    async def _start(self, lean: str | Path) -> Self:
        self.toolchain = Toolchain.of_executable(lean, self._project)
        executable = worker_executable(self.toolchain)
        self._pool = Pool(self.workers, lambda: Worker(self.toolchain, executable, self.limits))
        try:
            await self._self_test()
        except BaseException:
            await self._pool.close()
            raise
        return self

    async def _self_test(self) -> None:
        for claim, expected in [("1 = 1", Reason.VERIFIED), ("1 = 2", Reason.ERROR)]:
            statement = f"theorem self_test : {claim} := by "
            verdict = await self.check(statement + "sorry", statement + "rfl")
            if verdict.reason is not expected:
                raise SetupError(
                    f"{self.toolchain.version} fails the checker's self-test: "
                    f"a proof of {claim} gave `{verdict.reason}` {verdict.feedback}"
                )

    async def _judge(self, worker: Worker, problem: str, digest: bytes, attempt: str) -> Verdict:
        if digest not in worker.problems:
            if len(worker.problems) >= _PROBLEMS_PER_PROCESS:
                await worker.stop()
            try:
                reply = await worker.load({"load": {"source": problem}})
            except (WorkerLost, OSError) as error:
                return Verdict(Reason.CHECKER_FAULT, f"the problem did not load: {error}\n")
            if "failed" in reply:
                return Verdict(Reason.BAD_PROBLEM, reply["failed"])
            worker.problems[digest] = reply["problem"], Offsets(problem).index(reply["start"])
        handle, start = worker.problems[digest]
        try:
            request = {"check": {"problem": handle, "attempt": attempt}}
            reply = await worker.ask(request, self.limits.seconds)
        except WorkerLost as lost:
            return Verdict(lost.reason, f"error: {lost}\n")
        if accepted := reply.get("accepted"):
            return Verdict(Reason.VERIFIED, proof=_proof(problem[:start], attempt, accepted))
        if rejected := reply.get("rejected"):
            feedback = rejected["feedback"][: self.limits.feedback_characters]
            return Verdict(Reason(rejected["reason"]), feedback)
        return Verdict(Reason.CHECKER_FAULT, reply["failed"])


def _route(problem: str) -> str:
    return "\n".join(_HEADER_LINE.findall("\n" + problem))


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def _size(verdict: Verdict) -> int:
    return 300 + len(verdict.feedback) + (len(verdict.proof.file) if verdict.proof else 0)


def _proof(context: str, attempt: str, accepted: dict[str, Any]) -> Proof:
    offsets = Offsets(attempt)
    dropped = [offsets.span(span) for span in accepted["dropped"]]
    declaration, body = offsets.span(accepted["declaration"]), offsets.span(accepted["proof"])

    def kept(start: int, stop: int) -> str:
        pieces = []
        for span in dropped:
            if start <= span.start and span.stop <= stop:
                pieces.append(attempt[start : span.start])
                start = span.stop
        return "".join(pieces) + attempt[start:stop]

    return Proof(
        context=context,
        helpers=kept(0, declaration.start).lstrip("\n"),
        statement=attempt[declaration.start : body.start],
        body=body.of(attempt),
        closing=kept(body.stop, len(attempt)),
    )
