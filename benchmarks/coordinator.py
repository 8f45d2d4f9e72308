"""How many rollouts and checks one coordinator sustains, against Ray nodes that answer at once.

It starts a cluster of two nodes on this machine. The last line is JSON.
"""

import argparse
import asyncio
import json
import os
import secrets
import sys
import time
from collections.abc import Sequence
from itertools import count
from typing import Any

import psutil
from ray.cluster_utils import Cluster

from lean_repl import Reason, Verdict
from oprover.cluster.checker import ClusterChecker
from oprover.cluster.node import Node, Request
from oprover.policy.base import Message, Sample, Sampling
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget, Prover, ProverSettings

BUDGET = Budget(samples=8, rounds=4)


class InstantNode(Node):
    async def answer(self, request: Request) -> Any:
        return Verdict(Reason.ERROR, "attempt.lean:2:2: error: unsolved goals\n" * 10)


class InstantChecker(ClusterChecker):
    node_class = InstantNode


class InstantPolicy:
    replies = 0

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return 0

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        self.replies += 1
        return Sample(f"A plan.\n```lean4\nintro h\nsimp [lemma_{self.replies}]\nomega\n```")


async def measure(address: str, rollouts: int, seconds: int) -> dict[str, Any]:
    policy, numbers, memory = InstantPolicy(), count(), []
    async with InstantChecker(address, workers=64) as checker:
        prover = Prover(policy, checker, ProverSettings())

        async def lane() -> None:
            for n in numbers:
                await prover.search(
                    Goal("t", "", 0, f"theorem t (x : Nat) : x + {n} > 0"), BUDGET, 0
                )

        lanes = [asyncio.create_task(lane()) for _ in range(rollouts // BUDGET.samples)]
        await asyncio.sleep(5)
        before, started = policy.replies, time.monotonic()
        for _ in range(6):
            await asyncio.sleep(seconds / 6)
            memory.append(psutil.Process().memory_info().rss >> 20)
        rate = (policy.replies - before) / (time.monotonic() - started)
        for task in lanes:
            task.cancel()
        await asyncio.gather(*lanes, return_exceptions=True)
    return {"rollouts": rollouts, "checks_per_second": round(rate), "memory_mb": memory}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=90)
    options = parser.parse_args()
    # Ray reads these when it is imported, so start again with them.
    if (
        os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0"
        or "RAY_AUTH_TOKEN" not in os.environ
    ):
        on_loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        os.execve(sys.executable, sys.orig_argv, os.environ | on_loopback | token)
    cluster: Any = Cluster()
    try:
        for _ in range(2):
            node = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
            cluster.add_node(num_cpus=1, include_dashboard=False, **node)
        print(json.dumps(asyncio.run(measure(cluster.address, options.rollouts, options.seconds))))
    finally:
        cluster.shutdown()
