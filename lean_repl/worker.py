"""One Lean process, held to its limits."""

import asyncio
import contextlib
import json
import os
import resource
import signal
import sys
import time
from typing import Any

import psutil

from lean_repl.launch import Launch
from lean_repl.verdict import Reason

_WATCH_SECONDS = 0.1
_INTERRUPT_SECONDS = 0.5
_SCRATCH_FILE_BYTES = 1 << 30
_RESERVED_BYTES = 4 << 30
_PROBLEMS_PER_PROCESS = 2000


class WorkerLost(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Worker:
    """Starts when first asked, and again after it is lost."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._limits = launch.settings.limits
        self._process: asyncio.subprocess.Process | None = None
        self._warm_bytes = 0
        self._weighed_at = 0.0
        self.problems: dict[bytes, tuple[int, int]] = {}
        """By digest: the handle of each problem that the process holds, and where it starts."""
        self.load_seconds = 0.0
        """What it cost to warm this worker, and so what a second one would cost."""
        self.sandbox: tuple[str, ...] = ()
        """What the system enforces on the process."""

    async def load(self, request: dict[str, Any]) -> dict[str, Any]:
        """Sends a request that reads a trusted file."""
        if len(self.problems) >= _PROBLEMS_PER_PROCESS:
            await self.stop()
        started = time.monotonic()
        reply = await self.ask(request, self._limits.load_seconds)
        self.load_seconds = max(self.load_seconds, time.monotonic() - started)
        if not self._warm_bytes:
            self._warm_bytes = self.private_bytes()
            self._set_hard_limits()
        return reply

    async def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        try:
            process = self._process or await self._start()
        except BaseException:
            await self.stop()
            raise
        assert process.stdin
        process.stdin.write(
            json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n"
        )
        try:
            reply: dict[str, Any] = json.loads(await self._line(process, seconds))
        except BaseException:
            # On cancellation too: the late reply would be taken for the next request's.
            await self._interrupt(process)
            raise
        return reply

    async def stop_if_grown(self) -> None:
        """Keeps for the next attempt at least half the memory that the first one had."""
        if (now := time.monotonic()) - self._weighed_at > _WATCH_SECONDS:
            self._weighed_at = now
            if self.private_bytes() > (self._warm_bytes + self._limits.memory_bytes) / 2:
                await self.stop()

    def private_bytes(self) -> int:
        if self._process:
            with contextlib.suppress(psutil.Error):
                memory = psutil.Process(self._process.pid).memory_info()
                return int(memory.rss - getattr(memory, "shared", 0))
        return 0

    async def stop(self) -> None:
        process, self._process = self._process, None
        self.problems.clear()
        self._warm_bytes = 0
        if process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()

    async def _start(self) -> asyncio.subprocess.Process:
        try:
            self._process = await asyncio.create_subprocess_exec(
                *self._launch.command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                cwd=self._launch.scratch,
                env=self._launch.environment,
                start_new_session=True,
                limit=self._limits.memory_bytes,
            )
        except OSError as error:
            raise WorkerLost(Reason.CHECKER_FAULT, f"Lean did not start: {error}") from error
        measures = await self._line(self._process, self._limits.load_seconds)
        self.sandbox = tuple(filter(None, measures.decode().strip().split(",")))
        return self._process

    def _set_hard_limits(self) -> None:
        """For what outruns the watch, such as one huge allocation."""
        if sys.platform == "linux" and self._process:
            with contextlib.suppress(psutil.Error, OSError, OverflowError, ValueError):
                pid = self._process.pid
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (_SCRATCH_FILE_BYTES,) * 2)
                # Stacks and mapped libraries count as data too, so it starts from what is there.
                data = psutil.Process(pid).memory_info().data + _RESERVED_BYTES
                resource.prlimit(pid, resource.RLIMIT_DATA, (data + self._limits.memory_bytes,) * 2)

    async def _interrupt(self, process: asyncio.subprocess.Process) -> None:
        """Lean mostly stops when asked, and then keeps its imports. If not, it is killed."""
        assert process.stdin
        has_stopped = False
        try:
            if process.returncode is None:
                process.stdin.write(b"\n")
                has_stopped = bool(await self._line(process, _INTERRUPT_SECONDS))
        except WorkerLost:
            pass
        finally:
            if not has_stopped:
                await self.stop()

    async def _line(self, process: asyncio.subprocess.Process, seconds: float) -> bytes:
        assert process.stdout
        # Counted in ticks, so that a suspension of this process costs an attempt little.
        for _ in range(max(1, round(seconds / _WATCH_SECONDS))):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_SECONDS):
                    line = await process.stdout.readline()
                    if line.endswith(b"\n"):
                        return line
                    # Lean raises neither signal, so the attempt is not to blame.
                    if await process.wait() in (-signal.SIGKILL, -signal.SIGTERM):
                        raise WorkerLost(Reason.CHECKER_FAULT, "Lean was killed")
                    raise WorkerLost(Reason.CRASH, "Lean crashed")
            if self.private_bytes() > self._limits.memory_bytes:
                megabytes = self._limits.memory_bytes >> 20
                await self.stop()
                raise WorkerLost(Reason.MEMORY, f"Lean needed more than {megabytes} MB")
        raise WorkerLost(Reason.TIMEOUT, f"Lean did not finish in {seconds:g} s")
