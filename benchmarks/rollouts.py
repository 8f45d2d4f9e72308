"""Times the rollout loop beside one that waits for each round, with the same generator and workers.

The simulated generator has a fixed number of slots, and a reply holds one for a time that grows
with its length. Lengths are those of `--replies`, or else log-normal. Check times are measured
here, on real proofs of Lean's library, and scaled so that the workers have `--lean-load` times the
generator's work. With `--run`, both loops also run that run's real model and real Lean. The last
line is JSON.
"""

import argparse
import asyncio
import json
import random
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, cast

from lean_repl import Checker, Limits, Proof, Reason, Verdict, mine
from oprover.corpus.store import Corpus
from oprover.models import open_model
from oprover.policy.base import Message, Policy, Sample, Sampling
from oprover.prover.goal import Goal
from oprover.prover.prompt import Prompter, State, Template
from oprover.prover.reply import parse_reply
from oprover.prover.rollout import Budget, Prover, ProverSettings

MODULES = ("Init.Data.List.Nat.TakeDrop", "Init.Data.List.Sort.Lemmas", "Init.Data.Int.Gcd")
SUCCESS = 0.25


class Slots:
    """What a job takes depends on its key alone, so that both loops get the same work."""

    def __init__(self, count: int, times: Sequence[float], mean: float) -> None:
        scale = mean / statistics.fmean(times)
        self.count, self.busy = count, 0.0
        self._times, self._free = [one * scale for one in times], asyncio.Semaphore(count)

    async def work(self, key: str) -> None:
        async with self._free:
            await asyncio.sleep(seconds := random.Random(key).choice(self._times))
            self.busy += seconds


class Generator(Slots):
    def count_tokens(self, messages: Sequence[Message]) -> int:
        return 0

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        key = f"{messages[0]['content'].split()[1]}_{seed}"
        await self.work(key)
        return Sample(f"```lean4\nexact {key}\n```")


class Workers(Slots):
    async def check(self, problem: str, attempt: str) -> Verdict:
        await self.work(attempt)
        if random.Random(f"{attempt}?").random() < SUCCESS:
            return Verdict(Reason.VERIFIED, proof=Proof("", "", "", attempt, ""))
        return Verdict(Reason.ERROR, "error")


type Loop = Callable[[Policy, Checker, ProverSettings, Sequence[Goal], Budget], Awaitable[int]]


async def overlapped(
    policy: Policy,
    checker: Checker,
    settings: ProverSettings,
    goals: Sequence[Goal],
    budget: Budget,
) -> int:
    groups = await Prover(policy, checker, settings).roll_out(goals, budget, seed=0)
    return sum(len(rollout.rounds) for group in groups for rollout in group.rollouts)


async def in_lockstep(
    policy: Policy,
    checker: Checker,
    settings: ProverSettings,
    goals: Sequence[Goal],
    budget: Budget,
) -> int:
    prompt = Prompter(Template(settings.template), settings.max_prompt_tokens, policy.count_tokens)
    live = [
        (g, index * budget.rounds, State.of(g, ()))
        for g in goals
        for index in range(budget.samples)
    ]
    rounds = 0
    for number in range(budget.rounds):
        samples = await asyncio.gather(
            *(
                policy.sample(prompt(state), settings.sampling, seed + number)
                for _, seed, state in live
            )
        )
        codes = [parse_reply(sample.text).code for sample in samples]
        verdicts = await asyncio.gather(
            *(
                checker.check(g.problem, g.attempt(c))
                for (g, *_), c in zip(live, codes, strict=True)
            )
        )
        rounds += len(live)
        live = [
            (goal, seed, State.of(goal, (), code, verdict.feedback))
            for (goal, seed, _), code, verdict in zip(live, codes, verdicts, strict=True)
            if not verdict.verified
        ]
    return rounds


LOOPS: dict[str, Loop] = {"oprover": overlapped, "lockstep": in_lockstep}


async def check_times() -> list[float]:
    times = []
    async with Checker(1) as checker:
        for module in mine(checker.toolchain, MODULES):
            for theorem in module.theorems:
                goal = Goal(theorem.name, module.source, theorem.start, theorem.statement)
                await goal.compiles(checker)
                started = time.perf_counter()
                await checker.check(goal.problem, theorem.statement + theorem.proof)
                times.append(time.perf_counter() - started)
    return times


def reply_lengths(file: Path | None) -> list[float]:
    if file:
        return [len(json.loads(line)["reply"]) for line in file.read_bytes().splitlines()]
    generator = random.Random(0)
    return [generator.lognormvariate(0, 1) for _ in range(120)]


async def simulated(
    options: argparse.Namespace, checks: list[float], load: float
) -> dict[str, Any]:
    goals = [Goal(f"t{n}", "", 0, f"theorem t{n} : True") for n in range(options.theorems)]
    settings, results = ProverSettings(template="compact"), {}
    for name, loop in LOOPS.items():
        generator = Generator(options.slots, reply_lengths(options.replies), options.reply_seconds)
        mean = load * options.reply_seconds * options.workers / options.slots
        workers = cast(Checker, Workers(options.workers, checks, mean))
        started = time.monotonic()
        rounds = await loop(generator, workers, settings, goals, Budget(samples=8, rounds=4))
        seconds = time.monotonic() - started
        busy = generator.busy / (seconds * generator.count)
        results[name] = {"rounds": rounds, "seconds": round(seconds, 1), "busy": round(busy, 3)}
    return with_ratio(results)


async def real(run: Path) -> dict[str, Any]:
    held_out, results = Corpus(run / "held_out"), {}
    goals = held_out.goals(list(held_out.statements))
    async with open_model(str(run)) as model:
        for name, loop in LOOPS.items():
            async with Checker(limits=Limits(seconds=5)) as checker:
                started, budget = time.monotonic(), Budget(samples=4, rounds=3)
                rounds = await loop(model.policy, checker, model.settings, goals, budget)
                results[name] = {"rounds": rounds, "seconds": round(time.monotonic() - started, 1)}
    return with_ratio(results)


def with_ratio(results: dict[str, dict[str, float]]) -> dict[str, Any]:
    return {
        "ratio": round(results["lockstep"]["seconds"] / results["oprover"]["seconds"], 2),
        **results,
    }


async def main(options: argparse.Namespace) -> None:
    checks, results = await check_times(), {}
    for name, values in {"checks": checks, "replies": reply_lengths(options.replies)}.items():
        print(name, "longest / median:", max(values) / statistics.median(values), file=sys.stderr)
    for load in options.lean_load:
        results[f"lean load {load}"] = await simulated(options, checks, load)
        print(load, results[f"lean load {load}"], file=sys.stderr)
    results |= {"real": await real(options.run)} if options.run else {}
    print(json.dumps({"ratio": next(iter(results.values()))["ratio"], **results}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=Path, help="JSON lines with a real model's `reply`")
    parser.add_argument("--run", type=Path, help="a run of `oprover evolve`")
    parser.add_argument("--theorems", type=int, default=256, help="of 8 rollouts of 4 rounds")
    parser.add_argument("--slots", type=int, default=128)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--reply-seconds", type=float, default=0.5, help="the mean")
    parser.add_argument("--lean-load", type=float, nargs="+", default=[0.8, 0.25])
    asyncio.run(main(parser.parse_args()))
