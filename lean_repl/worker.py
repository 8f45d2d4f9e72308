"""One Lean process, held to its limits."""

import asyncio
import contextlib
import json
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from lean_repl.toolchain import Toolchain
from lean_repl.verdict import Reason

_WATCH_SECONDS = 0.1
# Replies take over the pipe, so that nothing an attempt prints can be read as one.
_LAUNCH = 'exec "$0" serve /dev/fd/3 3>&1 >/dev/null 2>&1'


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    """For one attempt. Loading its problem does not count."""
    load_seconds: float = 900
    memory_bytes: int = 6 << 30
    """Private memory of one worker; the libraries that it maps are shared."""
    attempt_characters: int = 1_000_000
    feedback_characters: int = 100_000


class WorkerLost(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Worker:
    """Starts when first asked, and again after it is lost."""

    def __init__(self, toolchain: Toolchain, executable: Path, limits: Limits) -> None:
        self._toolchain = toolchain
        self._executable = executable
        self._limits = limits
        self._process: asyncio.subprocess.Process | None = None
        self.problems: dict[bytes, tuple[int, int]] = {}
        """By digest: the handle of each problem that the process holds, and where it starts."""
        self.load_seconds = 0.0
        """What it cost to warm this worker, and so what a second one would cost."""

    async def load(self, request: dict[str, Any]) -> dict[str, Any]:
        """Sends a request that elaborates a trusted file."""
        started = time.monotonic()
        reply = await self.ask(request, self._limits.load_seconds)
        self.load_seconds = max(self.load_seconds, time.monotonic() - started)
        return reply

    async def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        try:
            process = self._process or await self._start()
            assert process.stdin
            line = json.dumps(request, ensure_ascii=False) + "\n"
            process.stdin.write(line.encode(errors="replace"))
            reply: dict[str, Any] = json.loads(await self._reply(process, seconds))
            return reply
        except BaseException:
            # On cancellation too: the late reply would be taken for the next request's.
            await self.stop()
            raise

    def private_bytes(self) -> int:
        if self._process:
            with contextlib.suppress(psutil.Error):
                memory = psutil.Process(self._process.pid).memory_info()
                return int(memory.rss - getattr(memory, "shared", 0))
        return 0

    async def stop(self) -> None:
        process, self._process = self._process, None
        self.problems.clear()
        if process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()

    async def _start(self) -> asyncio.subprocess.Process:
        self._process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _LAUNCH, self._executable),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=self._toolchain.environment,
            start_new_session=True,
            limit=self._limits.memory_bytes,
        )
        return self._process

    async def _reply(self, process: asyncio.subprocess.Process, seconds: float) -> bytes:
        assert process.stdout
        # Counted in ticks, so that a suspension of this process costs an attempt little.
        for _ in range(max(1, round(seconds / _WATCH_SECONDS))):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_SECONDS):
                    line = await process.stdout.readline()
                if not line.endswith(b"\n"):
                    raise WorkerLost(Reason.CRASH, "Lean crashed")
                return line
            if self.private_bytes() > self._limits.memory_bytes:
                megabytes = self._limits.memory_bytes >> 20
                raise WorkerLost(Reason.MEMORY, f"Lean needed more than {megabytes} MB")
        raise WorkerLost(Reason.TIMEOUT, f"Lean did not finish in {seconds:g} s")
