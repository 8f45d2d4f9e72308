"""Times `oprover serve` under 64 clients beside the local pool, and beside its peers.

All have one worker and the same attempts, and start cold. The last line is JSON.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
from checker import repl
from traffic import Case, repairs, unrelated

from lean_repl import BlockingChecker, Checker

CLIENTS = 64


def local(cases: list[Case]) -> list[bool]:
    with BlockingChecker(Checker(1)) as checker:
        return [one.verified for one in checker.check_all((c.problem, c.attempt) for c in cases)]


def asked(url: str, is_strict: bool, cases: list[Case]) -> list[bool]:
    verdicts: dict[int, bool] = {}
    queue = enumerate(cases)

    async def client() -> None:
        async with aiohttp.ClientSession(url) as session:
            for number, case in queue:
                body: Any = {"snippets": [{"id": str(number), "code": case.context + case.attempt}]}
                if is_strict:
                    body = {"problem": case.problem, "attempt": case.attempt}
                async with session.post(
                    "/api/verdict" if is_strict else "/api/check", json=body
                ) as got:
                    reply = await got.json()
                verdicts[number] = reply["verified"] if is_strict else is_valid(reply["results"][0])

    async def clients() -> None:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    asyncio.run(clients())
    return [verdicts[number] for number in range(len(cases))]


def served(is_strict: bool, cases: list[Case]) -> list[bool]:
    command = [sys.executable, "-m", "oprover", "serve", "--port=0", "--workers=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            return asked(server.stdout.readline().strip(), is_strict, cases)
        finally:
            server.terminate()


def is_valid(result: dict[str, Any]) -> bool:
    messages = result["response"].get("messages", ())
    return "sorries" not in result["response"] and all(m["severity"] != "error" for m in messages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--community", type=Path, help="leanprover-community/repl's executable")
    parser.add_argument("--kimina", metavar="URL", help="a fresh Kimina server with one REPL")
    parser.add_argument("--problems", type=int, default=6)
    options = parser.parse_args()
    contestants: dict[str, Callable[[list[Case]], list[bool]]] = {
        "local pool": local,
        "/api/check": partial(served, False),
        "/api/verdict": partial(served, True),
    }
    if options.kimina:
        contestants["kimina"] = partial(asked, options.kimina, False)
    if options.community:
        with BlockingChecker() as checker:
            peer = partial(repl, options.community, checker.toolchain, {})
        contestants["community"] = lambda cases: peer(cases, Path())
    made = [*repairs(0, options.problems, keeps_rest=True), *unrelated(0, 15 * options.problems)]
    cases, seconds, verdicts = list(dict.fromkeys(made)), {}, []
    for name, contestant in contestants.items():
        started = time.monotonic()
        verdicts.append(contestant(cases))
        seconds[name] = round(time.monotonic() - started, 1)
    agree = all(found == verdicts[0] for found in verdicts)
    print(json.dumps({"checks": len(cases), "same_verdicts": agree, "seconds": seconds}))


if __name__ == "__main__":
    main()
