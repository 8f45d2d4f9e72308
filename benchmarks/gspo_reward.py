"""Does GSPO alone raise the reward on its hard cases?

Takes a run of `oprover evolve`. For each iteration it rolls out the checkpoints from just before
and just after GSPO on that iteration's hard cases, with fresh draws. The last line is JSON.
"""

import argparse
import asyncio
import json
import statistics
from pathlib import Path

from oprover.corpus.store import Corpus
from oprover.corpus.trajectories import read_trajectories
from oprover.evolve.resuming import recipe_of
from oprover.evolve.run import Run
from oprover.evolve.setup import opened
from oprover.prover.rollout import Budget
from oprover.train.gspo import judged_rounds, reward


async def measure(run: Run, samples: int) -> list[dict[str, float]]:
    recipe, corpus = recipe_of(run), Corpus(run.corpus)
    budget = Budget(samples=samples, rounds=recipe.iteration.gspo.rollouts.rounds)
    rows = []
    async with opened(recipe, run) as steps:
        for number in range(1, recipe.iterations + 1):
            name = f"iteration_{number}"
            pool = read_trajectories(run.rows("trajectories", f"{name}_pool"))
            hard = corpus.goals(corpus.statements.get([one.name for one in pool if one.is_hard]))
            rewards = []
            for checkpoint in (f"{name}_sft", name):
                await steps.sampler.serve(run.checkpoint(checkpoint))
                groups = await steps.prover().roll_out(hard, budget, seed=1, label=checkpoint)
                rewards.append([statistics.fmean(map(reward, judged_rounds(g))) for g in groups])
            gains = [after - before for before, after in zip(*rewards, strict=True)]
            rows.append(
                {
                    "iteration": number,
                    "hard_cases": len(hard),
                    "before": round(statistics.fmean(rewards[0]), 3),
                    "after": round(statistics.fmean(rewards[1]), 3),
                    "gain_standard_error": round(statistics.stdev(gains) / len(gains) ** 0.5, 3),
                }
            )
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--samples", type=int, default=8)
    options = parser.parse_args()
    print(json.dumps(asyncio.run(measure(Run(options.run), options.samples))))
