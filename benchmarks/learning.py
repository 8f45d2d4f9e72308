"""What has a run learnt? Its stages, the paper's ablations and baselines, on its held-out theorems.

Every row has the same number of attempts at a theorem, with other draws than the run's own.
`gain` is the last checkpoint's share solved less the row's, paired by theorem. The last line
is JSON.
"""

import argparse
import asyncio
import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lean_repl import Checker
from oprover.corpus.memory import Memory
from oprover.corpus.store import Corpus
from oprover.evaluate.summary import interval, pass_at
from oprover.evolve.run import Run
from oprover.evolve.setup import opened
from oprover.problems.theorem import proofs_in
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget, Prover, no_references

TACTICS = (
    *("rfl", "simp", "omega", "decide", "simp_all", "grind", "trivial", "intros; simp_all"),
    *("ext; simp", "constructor <;> simp_all", "split <;> simp_all", "ac_rfl"),
)

type Successes = list[list[bool]]
"""For each theorem, which of its rollouts ended verified."""


async def tried(checker: Checker, goals: Sequence[Goal], proofs: list[list[str]]) -> Successes:
    async def any_of(goal: Goal, endings: list[str]) -> list[bool]:
        for ending in endings:
            if (await checker.check(goal.problem, goal.statement + ending)).verified:
                return [True]
        return [False]

    return await asyncio.gather(*map(any_of, goals, proofs, strict=True))


async def measure(run: Run, others: Sequence[Path]) -> tuple[dict[str, Successes], str]:
    recipe, held_out = run.recipe(), Corpus(run.held_out)
    goals, budget = held_out.goals(list(held_out.statements)), recipe.evaluation
    attempts, last = budget.samples * budget.rounds, run.stages[-1]["name"]
    rows: dict[str, Successes] = {}
    async with opened(recipe, run) as steps:
        retrieve = Memory(Corpus(run.corpus), recipe.retrieval, steps.embedder).retrieve

        async def add(name: str, checkpoint: Path, budget: Budget = budget, **shown: Any) -> None:
            await steps.sampler.serve(checkpoint)
            shown = {"retrieve": retrieve} | shown
            prover = Prover(steps.sampler.policy, steps.checker, recipe.prover, **shown)
            groups = await prover.roll_out(goals, budget, recipe.seed + 1, name)
            rows[name] = [[bool(one.proof) for one in group.rollouts] for group in groups]

        for stage in run.stages[1:]:
            await add(stage["name"], run.checkpoint(stage["name"]))
        for checkpoint in others:
            await add(str(checkpoint), checkpoint)
        final = run.checkpoint(last)
        await add("no feedback", final, shows_feedback=False)
        await add("no feedback, no retrieval", final, shows_feedback=False, retrieve=no_references)
        await add("one round, more samples", final, Budget(samples=attempts, rounds=1))
        listed = [f" := by {tactic}" for tactic in TACTICS[:attempts]]
        rows["list of tactics"] = await tried(steps.checker, goals, [listed] * len(goals))
        copies = list(map(proofs_in, retrieve(goals, attempts, 10**6)))
        rows["retrieved proofs, copied"] = await tried(steps.checker, goals, copies)
    return rows, last


def figures(row: Successes, last: Successes) -> dict[str, Any]:
    solved = sum(map(any, row))
    gains = [any(ours) - any(theirs) for ours, theirs in zip(last, row, strict=True)]
    return {
        "solved": solved,
        "interval": interval(solved / len(row), len(row)),
        "pass_at_1": round(statistics.fmean(pass_at(1, len(one), sum(one)) for one in row), 3),
        "gain": round(statistics.fmean(gains), 3),
        "gain_within": round(1.96 * statistics.stdev(gains) / len(gains) ** 0.5, 3),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("others", type=Path, nargs="*", help="more checkpoints to measure")
    options = parser.parse_args()
    rows, last = asyncio.run(measure(Run(options.run), options.others))
    print(json.dumps({name: figures(row, rows[last]) for name, row in rows.items()}))
