"""One attempt on one worker."""

import hashlib
import re
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

from lean_repl.launch import Launch
from lean_repl.source import Offsets, normalize
from lean_repl.verdict import Proof, Reason, Transcript, Verdict
from lean_repl.worker import Worker, WorkerLost

_TRIES = 4
# A false alarm costs only a recheck.
_CODE = re.compile(r"run_|#eval|#guard|elab|macro|[tT]actic|simproc|unsafe|extern|debug")


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


@dataclass(frozen=True)
class Problem:
    source: str
    digest: bytes

    @staticmethod
    @lru_cache(maxsize=64)  # A long context comes with each of its attempts.
    def of(text: str) -> Problem:
        source = normalize(text)
        return Problem(source, digest(source))

    @cached_property
    def may_skip_the_kernel(self) -> bool:
        return bool(_CODE.search(self.source))


@dataclass(frozen=True)
class Judge:
    launch: Launch
    paranoid: bool

    async def __call__(
        self, worker: Worker, problem: Problem, attempt: str, seconds: float
    ) -> Verdict:
        return await _retried(worker, partial(self._try, worker, problem, attempt, seconds))

    async def run(self, worker: Worker, header: Problem, text: str, seconds: float) -> Transcript:
        async def once() -> Transcript | Verdict:
            if fault := await _load(worker, header):
                return fault
            request = {"problem": worker.problems[header.digest][0], "text": text}
            try:
                reply = await worker.ask({"snippet": request}, seconds)
            except WorkerLost as lost:
                return Verdict(lost.reason, f"error: {lost}\n")
            if "messages" not in reply:
                return _refusal(reply)
            return Transcript(tuple(reply["messages"]), tuple(reply["holes"]), reply["usesSorry"])

        result = await _retried(worker, once)
        return Transcript(fault=result) if isinstance(result, Verdict) else result

    async def _try(self, worker: Worker, problem: Problem, attempt: str, seconds: float) -> Verdict:
        if fault := await _load(worker, problem):
            return fault
        handle, start = worker.problems[problem.digest]
        is_suspect = not self.launch.settings.trusts_problems and problem.may_skip_the_kernel
        certificate = (
            self.launch.scratch / uuid.uuid4().hex if self.paranoid or is_suspect else None
        )
        request = {
            "problem": handle,
            "attempt": attempt,
            "certificate": certificate and str(certificate),
        }
        try:
            reply = await worker.ask({"check": request}, seconds)
            if "accepted" not in reply:
                return _refusal(reply)
            if certificate and (objection := await self.recheck(str(certificate))):
                return objection
        except WorkerLost as lost:
            return Verdict(lost.reason, f"error: {lost}\n")
        finally:
            if certificate:
                certificate.unlink(missing_ok=True)
        proof = _proof(problem.source[:start], attempt, reply["accepted"])
        return Verdict(Reason.VERIFIED, proof=proof)

    async def recheck(self, certificate: str) -> Verdict | None:
        """What a fresh process, with the kernel alone, holds against an accepted proof."""
        fresh = Worker(self.launch)
        try:
            request = {"recheck": {"certificate": certificate}}
            reply = await fresh.ask(request, self.launch.settings.limits.load_seconds)
        except WorkerLost as lost:
            return Verdict(Reason.CHECKER_FAULT, f"the recheck did not end: {lost}\n")
        finally:
            await fresh.stop()
        if "failed" in reply:
            return Verdict(Reason.CHECKER_FAULT, reply["failed"])
        return Verdict(Reason.KERNEL, f"error: {reply['fault']}\n") if reply["fault"] else None


async def _retried[T](worker: Worker, once: Callable[[], Awaitable[T]]) -> T:
    """Tries again, in a fresh process, what may be the fault of an old one."""
    await worker.stop_if_grown()
    for number in range(_TRIES):
        result = await once()
        reason = result.reason if isinstance(result, Verdict) else None
        has_died = reason in (Reason.CRASH, Reason.MEMORY)
        if not (reason is Reason.CHECKER_FAULT or (has_died and number == 0)):
            break
        await worker.stop()
    return result


async def _load(worker: Worker, problem: Problem) -> Verdict | None:
    """None once the worker holds the problem."""
    if problem.digest not in worker.problems:
        try:
            reply = await worker.load({"load": {"source": problem.source}})
        except WorkerLost as lost:
            await worker.stop()
            reason = Reason.BAD_PROBLEM if lost.reason is Reason.TIMEOUT else Reason.CHECKER_FAULT
            return Verdict(reason, f"the problem did not load: {lost}\n")
        if "failed" in reply:
            return Verdict(Reason.BAD_PROBLEM, reply["failed"])
        start = Offsets(problem.source).index(reply["start"])
        worker.problems[problem.digest] = reply["problem"], start
    return None


def _refusal(reply: dict[str, Any]) -> Verdict:
    if rejected := reply.get("rejected"):
        return Verdict(Reason(rejected["reason"]), rejected["feedback"])
    return Verdict(Reason.CHECKER_FAULT, reply["failed"])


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
