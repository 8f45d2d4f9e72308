"""A vLLM server that lives as long as the run."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from oprover.errors import UserError
from oprover.policy.http import ServerFault
from oprover.policy.vllm import Server
from oprover.processes import end_with_parent
from oprover.train.settings import VllmSettings

# With these a server would try to join the trainer's process group.
_LAUNCHER_VARIABLES = re.compile(r"(\w+_)?(RANK|WORLD_SIZE)|(MASTER|TORCHELASTIC|ACCELERATE)_\w+")


def check_launch(settings: VllmSettings, trainers: int, devices: int) -> None:
    """On a node with so many trainers, and so many GPUs in all."""
    if not shutil.which(settings.command):
        raise UserError(f"vllm.command: there is no program `{settings.command}`")
    named = [gpu for gpus in settings.gpus for gpu in gpus]
    if len(set(named)) < len(named):
        raise UserError("vllm.gpus names a GPU twice")
    if named and max(named) >= devices:
        raise UserError(f"vllm.gpus names GPU {max(named)}, and this process sees {devices} GPUs")
    if settings.transfer == "nccl" and not (all(settings.gpus) and min(named) >= trainers):
        raise UserError(
            f"the trainers take GPUs 0 to {trainers - 1}, and vllm.transfer=nccl cannot share one: "
            "name others in vllm.gpus"
        )


@asynccontextmanager
async def launched(
    settings: VllmSettings,
    gpus: Sequence[int],
    options: Sequence[str],
    log: Path,
    session: aiohttp.ClientSession,
) -> AsyncIterator[Server]:
    """`options` name the model. The server is on loopback: its weight routes take no key."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        *(settings.command, "serve", *options, "--host=127.0.0.1", f"--port={port}"),
        *("--enable-prefix-caching", "--logprobs-mode=processed_logprobs"),
        f"--seed={port}",  # Or all replicas would draw the same numbers.
        f"--tensor-parallel-size={len(gpus) or 1}",
        *(['--weight-transfer-config={"backend":"nccl"}'] if settings.transfer == "nccl" else []),
        *settings.arguments,
    ]
    environment = {k: v for k, v in os.environ.items() if not _LAUNCHER_VARIABLES.fullmatch(k)}
    environment |= {"VLLM_SERVER_DEV_MODE": "1", "VLLM_NO_USAGE_STATS": "1"}
    if gpus:
        # The numbers count within what a scheduler has given this job.
        given = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = [given.split(",")[gpu] if given else str(gpu) for gpu in gpus]
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(names)
    log.parent.mkdir(exist_ok=True)
    with log.open("ab") as file:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
            preexec_fn=end_with_parent,
        )
    try:
        server = Server(f"http://127.0.0.1:{port}", session)
        deadline = time.monotonic() + settings.start_seconds
        while not await _answers(server):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"the vLLM server did not start: see {log}")
            await asyncio.sleep(0.5)
        yield server
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(process.wait, 20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


async def _answers(server: Server) -> bool:
    with suppress(ServerFault):
        await server.connect()
        return True
    return False
