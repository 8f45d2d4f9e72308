"""What has a run learnt? Its stages, the paper's ablations and baselines, on its held-out theorems.

Every row has the same number of attempts at a theorem. A `lead` is the last checkpoint's share
solved less the row's, paired by theorem. Intervals are at 95%, and take the files as the
independent draws. Ablations, other checkpoints and copying all retrieve from the run's last memory.
The last line is JSON.
"""

import argparse
import asyncio
import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scipy import stats

from lean_repl import Checker
from oprover.corpus.memory import Memory
from oprover.corpus.store import Corpus
from oprover.corpus.trajectories import read_trajectories
from oprover.evaluate.summary import pass_at
from oprover.evolve.resuming import recipe_of
from oprover.evolve.run import Run
from oprover.evolve.setup import opened
from oprover.problems.theorem import proofs_in
from oprover.prover.goal import Goal
from oprover.prover.rollout import Prover, no_references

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


async def measure(run: Run, others: Sequence[Path]) -> tuple[dict[str, Successes], list[Goal]]:
    recipe, held_out = recipe_of(run), Corpus(run.held_out)
    goals, budget = held_out.goals(list(held_out.statements)), recipe.evaluation
    attempts = budget.samples * budget.rounds
    rows: dict[str, Successes] = {}
    for stage in run.stages:
        theorems = read_trajectories(run.rows("trajectories", f"{stage['name']}_held_out"))
        proved = {one.name: [bool(each.proof) for each in one.rollouts] for one in theorems}
        rows[stage["name"]] = [proved[goal.name] for goal in goals]
    async with opened(recipe, run) as steps:
        retrieve = Memory(Corpus(run.corpus), recipe.retrieval, steps.embedder).retrieve

        async def add(name: str, checkpoint: Path, **shown: Any) -> None:
            await steps.sampler.serve(checkpoint)
            shown = {"retrieve": retrieve} | shown
            prover = Prover(steps.sampler.policy, steps.checker, recipe.prover, **shown)
            groups = await prover.roll_out(goals, budget, recipe.seed, name)
            rows[name] = [[bool(one.proof) for one in group.rollouts] for group in groups]

        final = run.checkpoint(run.stages[-1]["name"])
        await add("no feedback", final, shows_feedback=False)
        await add("no feedback, no retrieval", final, shows_feedback=False, retrieve=no_references)
        for checkpoint in others:
            await add(str(checkpoint) if checkpoint.name in rows else checkpoint.name, checkpoint)
        listed = [f" := by {tactic}" for tactic in TACTICS[:attempts]]
        rows["list of tactics"] = await tried(steps.checker, goals, [listed] * len(goals))
        copies = list(map(proofs_in, retrieve(goals, attempts, 10**6)))
        rows["retrieved proofs, copied"] = await tried(steps.checker, goals, copies)
        mixed = [listed[: attempts // 2] + own[: attempts // 2] for own in copies]
        rows["half of each"] = await tried(steps.checker, goals, mixed)
    return rows, goals


def estimate(values: Sequence[float], goals: Sequence[Goal]) -> tuple[float, float]:
    """The mean, and half the width of its interval. The theorems of a file are much alike."""
    mean, by_file = statistics.fmean(values), defaultdict[str, float](float)
    for value, goal in zip(values, goals, strict=True):
        by_file[goal.source if goal.library_rank is not None else goal.name] += value - mean
    if (files := len(by_file)) < 2:
        raise SystemExit("an interval needs held-out theorems from two files or more")
    error = statistics.stdev(by_file.values()) * files**0.5 / len(values)
    return round(mean, 4), round(float(stats.t.ppf(0.975, files - 1)) * error, 4)


def figures(row: Successes, last: Successes, goals: Sequence[Goal]) -> dict[str, Any]:
    def rates(successes: Successes, k: int) -> list[float]:
        return [pass_at(min(k, len(one)), len(one), sum(one)) for one in successes]

    def lead(k: int) -> tuple[float, float]:
        pairs = zip(rates(last, k), rates(row, k), strict=True)
        return estimate([ours - theirs for ours, theirs in pairs], goals)

    found: dict[str, Any] = {"solved": sum(map(any, row)), "lead": lead(len(last[0]))}
    found["share"] = estimate(rates(row, len(row[0])), goals)
    if len(row[0]) > 1:
        found["pass_at"] = [estimate(rates(row, k + 1), goals) for k in range(len(row[0]))]
        found["lead_at_1"] = lead(1)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("others", type=Path, nargs="*", help="more checkpoints to measure")
    options = parser.parse_args()
    rows, goals = asyncio.run(measure(run := Run(options.run), options.others))
    last = rows[run.stages[-1]["name"]]
    print(json.dumps({name: figures(row, last, goals) for name, row in rows.items()}))
