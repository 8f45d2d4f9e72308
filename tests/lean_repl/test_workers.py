import asyncio
import subprocess
import sys
import time

import psutil
import pytest

from lean_repl import Checker, Limits, Reason

PROBLEM = "theorem t (a b : Nat) : a + b = b + a := sorry"
PROOF = "theorem t (a b : Nat) : a + b = b + a := by omega"
ENDLESS = """set_option maxHeartbeats 0
theorem s (a b : Nat) : a + b = 0 := by repeat rw [Nat.add_comm]"""


def workers(parent=None):
    return {p for p in psutil.Process(parent).children() if p.name().startswith("worker-")}


@pytest.mark.parametrize(
    ("limits", "attempt", "reason"),
    [
        (Limits(seconds=1), ENDLESS, Reason.TIMEOUT),
        (Limits(memory_bytes=300 << 20), ENDLESS, Reason.MEMORY),
        (Limits(attempt_characters=100), PROOF + " " * 100, Reason.TOO_LARGE),
    ],
    ids=["time", "memory", "size"],
)
def test_a_limit_rejects_and_the_next_check_works(limits, attempt, reason, wait):
    async def scenario():
        async with Checker(1, limits) as checker:
            return [(await checker.check(PROBLEM, text)).reason for text in (attempt, PROOF)]

    before = workers()
    assert wait(scenario()) == [reason, Reason.VERIFIED]
    assert workers() <= before


def test_killed_workers_lose_no_check(checker, wait):
    async def scenario():
        attempts = [f"{PROOF}\n-- {number}" for number in range(60)]
        checks = [asyncio.create_task(checker.check(PROBLEM, text)) for text in attempts]
        await checks[10]
        for worker in workers():
            worker.kill()
        return await asyncio.gather(*checks)

    assert all(verdict.verified for verdict in wait(scenario()))


def test_a_cancelled_check_does_not_answer_the_next(wait):
    async def scenario():
        async with Checker(1) as checker:
            slow = [asyncio.create_task(checker.check(PROBLEM, ENDLESS)) for _ in range(2)]
            await asyncio.sleep(0.5)
            for check in slow:
                check.cancel()
            return await checker.check(PROBLEM, PROOF)

    assert wait(scenario()).verified


@pytest.mark.parametrize("signal", [2, 9], ids=["SIGINT", "SIGKILL"])
def test_a_busy_worker_ends_with_its_parent(signal, tmp_path, checker):
    (tmp_path / "p.lean").write_text(PROBLEM)
    (tmp_path / "a.lean").write_text(ENDLESS)
    command = [sys.executable, "-m", "oprover", "check", "p.lean", "a.lean"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
        while not any(worker.cpu_times().user > 1 for worker in workers(parent.pid)):
            assert parent.poll() is None
            time.sleep(0.1)
        started = workers(parent.pid)
        parent.send_signal(signal)
        assert b"Traceback" not in parent.stderr.read()
    _, alive = psutil.wait_procs(started, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
