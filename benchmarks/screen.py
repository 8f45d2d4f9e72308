"""How soon does the agent's screen answer a key, with a long history and many workers streaming?

It runs `oprover agent` in a pseudo-terminal, against a scripted server on loopback. Each key opens
another view, and is timed until that view's text reaches the terminal. The last line is JSON.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import termios
import time
from itertools import count, cycle, islice
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer

# No view shows the text of the one after it.
SHOWN_BY_KEY = {b"2": b"NOTE", b"3": b"THEOREM", b"4": b"NOTE", b"1": b"STREAM"}


def scripted(options: argparse.Namespace) -> web.Application:
    steps = count(1)

    async def models(_: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "scripted"}]})

    async def chat(request: web.Request) -> web.StreamResponse:
        is_planner = (await request.json())["messages"][-1]["content"] != "TASK"
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def say(text: str, end: str | None = "stop") -> None:
            chunk = {"choices": [{"delta": {"content": text}, "finish_reason": end}]}
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        while not is_planner:
            await say("STREAM ", end=None)
            await asyncio.sleep(1 / options.tokens_per_second)
        if next(steps) <= options.steps:
            await say(
                f'<call name="write_whiteboard"><whiteboard>{"NOTE " * 200}</whiteboard></call>'
            )
        else:
            await say('<call name="spawn"><description>TASK</description></call>' * options.workers)
        await response.write(b"data: [DONE]\n\n")
        return response

    app = web.Application()
    app.add_routes([web.get("/v1/models", models), web.post("/v1/chat/completions", chat)])
    return app


async def measure(options: argparse.Namespace, folder: Path) -> list[float]:
    (folder / "theorem.md").write_text("THEOREM")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    output = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: output.extend(os.read(ours, 1 << 16)))

    async def shown(text: bytes) -> None:
        output.clear()
        async with asyncio.timeout(300):
            while text not in output:
                await asyncio.sleep(0.002)

    async with TestServer(scripted(options)) as server:
        agent = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "oprover", "agent", "theorem.md", "--output=run"),
            *(f"--model={server.make_url('/v1')}", f"--max-workers={options.workers}"),
            *("--no-native-tools", "--reply-tokens=16000"),
            cwd=folder,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        try:
            await shown(b"STREAM")
            seconds = []
            for key, text in islice(cycle(SHOWN_BY_KEY.items()), options.keys):
                await asyncio.sleep(0.5)
                started = time.monotonic()
                os.write(ours, key)
                await shown(text)
                seconds.append(time.monotonic() - started)
            return seconds
        finally:
            agent.kill()
            await agent.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--tokens-per-second", type=float, default=50, help="for each worker")
    parser.add_argument("--keys", type=int, default=40)
    with tempfile.TemporaryDirectory() as name:
        times = [round(1000 * one) for one in asyncio.run(measure(parser.parse_args(), Path(name)))]
    print(json.dumps({"median_ms": statistics.median(times), "worst_ms": max(times)}))
