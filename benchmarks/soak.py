"""Sends mixed checks with known verdicts while workers are killed at random.

Fails if a check is lost or wrong. The last line is JSON, with the memory in each tenth of the run.
"""

import argparse
import asyncio
import contextlib
import json
import random
import sys
import time
from collections import Counter

import psutil

from lean_repl import Checker, Limits, Reason
from oprover.progress import progress

_ENDLESS = (
    "set_option maxHeartbeats 0 in\nexample (a b : Nat) : a + b = 0 := by repeat rw [Nat.add_comm]"
)


def case(number: int) -> tuple[str, str, Reason]:
    """No two are equal, so none is answered from the cache of verdicts."""
    generator, n = random.Random(number), number // 25
    context = f"{'import Std' * (n % 2)}\ndef size := {n}\n"
    statement = f"theorem t (a : Nat) (h : a = size) : a = {n} := by"
    mixture = [
        (f"{statement} exact h", Reason.VERIFIED, 300),
        (f"{statement}\n  unfold size at h\n  omega", Reason.VERIFIED, 50),
        (f"{statement} exact absent_{number}", Reason.ERROR, 300),
        (f"{statement}\n  have : a < {number % 7} := by omega\n  rfl", Reason.ERROR, 50),
        (f"{statement} exact (", Reason.ERROR, 50),
        (f"{statement} sorry", Reason.SORRY, 100),
        ("theorem t : True := trivial", Reason.STATEMENT_CHANGED, 100),
        (f"#eval 1\n{statement} exact h", Reason.RUNS_CODE, 50),
        (_ENDLESS, Reason.TIMEOUT, 0.1),
    ]
    [(attempt, reason, _)] = generator.choices(mixture, [weight for *_, weight in mixture])
    return f"{context}{statement} sorry", f"{attempt} -- {number}", reason


def private_megabytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total >> 20


async def soak(checks: int, workers: int, kill_seconds: float) -> dict[str, object]:
    counts: Counter[str] = Counter(lost=checks, wrong=0)
    peaks = {"python": [0] * 10, "lean": [0] * 10}
    numbers, this = iter(range(checks)), psutil.Process()

    async def client(checker: Checker) -> None:
        for number in numbers:
            problem, attempt, expected = case(number)
            verdict = await checker.check(problem, attempt)
            counts.update(lost=-1, wrong=verdict.reason is not expected)
            bar.update()

    async def disturb() -> None:
        generator = random.Random(0)
        while True:
            await asyncio.sleep(0.25)
            tenth = min(9, 10 * (checks - counts["lost"]) // checks)
            children = this.children()
            for name, processes in [("python", [this]), ("lean", children)]:
                peaks[name][tenth] = max(peaks[name][tenth], private_megabytes(processes))
            if children and generator.random() < 0.25 / kill_seconds:
                with contextlib.suppress(psutil.Error):
                    generator.choice(children).kill()
                    counts["killed"] += 1

    started = time.monotonic()
    async with Checker(workers, Limits(seconds=1)) as checker:
        disturbing = asyncio.create_task(disturb())
        with progress("Soaking", checks) as bar:
            await asyncio.gather(*(client(checker) for _ in range(256)))
        disturbing.cancel()
    seconds = round(time.monotonic() - started)
    return {"checks": checks, **counts, "seconds": seconds, "peak_megabytes": peaks}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--kill-seconds", type=float, default=5, help="the mean time between kills")
    options = parser.parse_args()
    result = asyncio.run(soak(options.checks, options.workers, options.kill_seconds))
    print(json.dumps(result))
    sys.exit(bool(result["lost"] or result["wrong"]))
