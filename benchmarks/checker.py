"""Times `oprover check` at one worker beside two Lean REPLs, on the same traffic.

Each time is that of a whole process, start-up included. A peer elaborates each context once, and
only the part that an earlier context lacks. Its verdict is "no error and no sorry". The last line
is JSON.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from traffic import Case, library, recorded, repairs, unrelated, with_repeats

from lean_repl import Checker, Toolchain

type Contestant = Callable[[list[Case], Path], list[bool]]


def oprover(options: list[str], cases: list[Case], file: Path) -> list[bool]:
    command = [sys.executable, "-m", "oprover", "check", str(file), "--json", "--workers=1"]
    result = subprocess.run(command + options, capture_output=True, text=True)
    if result.returncode > 1:
        sys.exit(result.stderr)
    return [json.loads(line)["verified"] for line in result.stdout.splitlines()]


def repl(
    executable: Path, lean: Toolchain, options: dict[str, bool], cases: list[Case], _: Path
) -> list[bool]:
    # The environment sets LEAN_SYSROOT, without which a REPL starts a process for each command.
    with subprocess.Popen(
        executable, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=lean.environment, text=True
    ) as process:

        def ask(command: str, env: int | None) -> Any:
            assert process.stdin
            assert process.stdout
            request = json.dumps({"cmd": command, "env": env, **options}, ensure_ascii=False)
            print(request, end="\n\n", file=process.stdin, flush=True)
            lines = iter(partial(next, process.stdout), "\n")
            return json.loads("".join(lines))

        envs: dict[str, int | None] = {"": None}
        verdicts = []
        for case in cases:
            if case.context not in envs:
                known = max(filter(case.context.startswith, envs), key=len)
                envs[case.context] = ask(case.context.removeprefix(known), envs[known])["env"]
            # LeanInteract resumes from the last text that shares a whole command with this one.
            marker = f"universe problem_{zlib.crc32(case.statement.encode())}\n" if options else ""
            reply = ask(marker + case.attempt, envs[case.context])
            severities = {message["severity"] for message in reply.get("messages", [])}
            verdicts.append(
                "env" in reply and "error" not in severities and not reply.get("sorries")
            )
        process.kill()
    return verdicts


def race(contestants: dict[str, Contestant], cases: list[Case], repeats: int) -> dict[str, Any]:
    times: dict[str, list[float]] = {name: [] for name in contestants}
    verdicts = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cases.jsonl")
        rows = ({"problem": case.problem, "attempt": case.attempt} for case in cases)
        file.write_bytes("\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode())
        for _ in range(repeats):
            for name, contestant in contestants.items():
                started = time.perf_counter()
                verdicts[name] = contestant(cases, file)
                times[name].append(time.perf_counter() - started)
    seconds = {name: round(statistics.median(values), 2) for name, values in times.items()}
    others = [name for name in contestants if name != "oprover"]
    peers = [name for name in others if not name.startswith("oprover")]
    return {
        "checks": len(cases),
        "verified": sum(verdicts["oprover"]),
        "seconds": seconds,
        "ratio": {peer: round(seconds[peer] / seconds["oprover"], 2) for peer in peers},
        "other_verdicts": {
            name: sum(a != b for a, b in zip(verdicts["oprover"], verdicts[name], strict=True))
            for name in others
        },
    }


async def find_lean() -> Toolchain:
    async with Checker() as checker:
        return checker.toolchain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--community", type=Path, help="leanprover-community/repl's executable")
    parser.add_argument("--interact", type=Path, help="augustepoiroux/repl's executable")
    parser.add_argument("--run", type=Path, help="a run of `oprover evolve`, for its rollouts")
    parser.add_argument("--problems", type=int, default=12, help="for the made-up repairs")
    parser.add_argument("--module", default="Init.Data.List.Nat.TakeDrop", help="for real proofs")
    parser.add_argument("--only", default="", help="time the traffic whose name holds this")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    lean = asyncio.run(find_lean())
    contestants: dict[str, Contestant] = {
        "oprover": partial(oprover, []),
        "oprover --first-error": partial(oprover, ["--first-error"]),
    }
    if options.community:
        contestants["community"] = partial(repl, options.community, lean, {})
    if options.interact:
        contestants["interact"] = partial(repl, options.interact, lean, {"incrementality": True})
    seed, problems = options.seed, options.problems
    traffic = {
        "one step repaired": with_repeats(repairs(seed, problems, keeps_rest=True), seed),
        "rest rewritten": with_repeats(repairs(seed, problems, keeps_rest=False), seed),
        "library": library(lean, options.module, seed),
        "unrelated": with_repeats(unrelated(seed, 15 * problems), seed),
    } | ({"recorded": recorded(options.run)} if options.run else {})

    results = {}
    for kind, sent in traffic.items():
        for name, cases in [(f"{kind}, distinct", [*dict.fromkeys(sent)]), (f"{kind}, all", sent)]:
            if options.only in name:
                results[name] = race(contestants, cases, options.repeats)
                print(name, results[name], file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
