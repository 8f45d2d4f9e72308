"""The baseline of SFT alone: a run's warm start, drawn out by the time that its iterations took.

It starts from the run's pretrained checkpoint, and writes `OUTPUT/checkpoints/sft_alone` for
`learning.py`. Measuring the held-out theorems counts for neither side.
"""

import argparse
import asyncio
import shutil
from pathlib import Path

from oprover.evolve.resuming import recipe_of
from oprover.evolve.run import Run
from oprover.evolve.training import Training
from oprover.train.ranks import Ranks

_LESSONS = "warm_start_lessons"


def train(run: Run, output: Run, more_seconds: float | None) -> None:
    seconds = {name: step["seconds"] for name, step in run.steps.items() if "held_out" not in name}
    more_seconds = more_seconds or sum(s for name, s in seconds.items() if "iteration" in name)
    usual = (recipe := recipe_of(run)).warm_start.sft
    epochs = usual.epochs * (1 + more_seconds / seconds["warm_start"])
    shutil.copytree(run.checkpoint("cpt"), output.checkpoint("cpt"), dirs_exist_ok=True)
    (lessons := output.rows("lessons", _LESSONS)).parent.mkdir(exist_ok=True)
    shutil.copy(run.rows("lessons", _LESSONS), lessons)
    longer = usual.model_copy(update={"epochs": epochs})
    asyncio.run(Training(recipe, output, Ranks()).sft("sft_alone", "cpt", _LESSONS, longer))
    print(f"{epochs:.1f} epochs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seconds", type=float, help="for the iterations, if they are under way")
    options = parser.parse_args()
    train(Run(options.run), Run(options.output), options.seconds)
