import asyncio
import subprocess
import sys
import time
from collections import defaultdict
from unittest.mock import Mock

import psutil
import pytest

from lean_repl import BlockingChecker, Checker, Limits, Reason, Status
from lean_repl.pool import Pool

PROBLEM = "theorem t (a b : Nat) : a + b = b + a := sorry"
PROOF = "theorem t (a b : Nat) : a + b = b + a := by omega"
ENDLESS = """set_option maxHeartbeats 0
theorem s (a b : Nat) : a + b = 0 := by repeat rw [Nat.add_comm]"""
HUGE = "example : 1 <<< 4000000000 % 3 = 1 := by decide +kernel"


def workers(parent=None):
    return {p for p in psutil.Process(parent).children() if p.name().startswith("worker-")}


@pytest.mark.parametrize(
    ("limits", "attempt", "reason"),
    [
        (Limits(seconds=1), ENDLESS, Reason.TIMEOUT),
        (Limits(memory_bytes=300 << 20), HUGE, Reason.MEMORY),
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


def test_a_worker_that_is_always_killed_gives_no_rejection(wait):
    async def scenario():
        others = workers()
        async with Checker(1) as checker:
            check = asyncio.create_task(checker.check(PROBLEM, ENDLESS))
            while not check.done():
                await asyncio.sleep(0.6)
                for worker in workers() - others:
                    worker.kill()
            return check.result()

    assert wait(scenario()).status is Status.UNKNOWN


def test_a_timeout_keeps_the_imports_unless_lean_is_stuck():
    others = workers()
    with BlockingChecker(Checker(1, Limits(seconds=1))) as checker:
        assert checker.check(PROBLEM, PROOF).verified
        [warm] = workers() - others
        assert checker.check(PROBLEM, ENDLESS).reason is Reason.TIMEOUT
        assert workers() - others == {warm}
        warm.suspend()
        assert checker.check(PROBLEM, f"{PROOF} ").reason is Reason.TIMEOUT
        assert not warm.is_running()
        assert checker.check(PROBLEM, f"{PROOF}  ").verified


def test_a_problem_returns_to_the_worker_that_holds_it(wait):
    pool = Pool(2, lambda: Mock(load_seconds=0))
    met = defaultdict(list)

    async def job(problem):
        async with pool.lease("imports", problem) as worker:
            met[problem].append(worker)
            await asyncio.sleep(0)

    async def scenario():
        await asyncio.gather(*(job(problem) for problem in "ab" + "a" * 9 + "b" * 9))

    wait(scenario())
    assert len(set(met["a"])) == len(set(met["b"])) == 1
    assert met["a"][0] is not met["b"][0]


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
