"""The order of the steps: for the whole loop, and for one stage of training on its own."""

import time
from collections.abc import Awaitable, Callable

from oprover.evolve.run import Record
from oprover.evolve.steps import Steps

_FIRST_LESSONS = "warm_start_lessons"


class Loop:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._seconds = 0.0

    async def evolve(self) -> None:
        steps, recipe = self._steps, self._steps.recipe
        proofs, repairs = await self._prepare()
        await self._stage("initial", {"corpus": proofs})
        await self._together("cpt", steps.training.cpt, "initial")
        await self._together(
            "warm_start", steps.training.sft, "cpt", _FIRST_LESSONS, recipe.warm_start.sft
        )
        await self._stage("warm_start", {"corpus": proofs, "repair_examples": repairs})
        start = "warm_start"
        for number in range(1, recipe.iterations + 1):
            name = f"iteration_{number}"
            await self._stage(name, await self._iterate(name, start))
            start = name

    async def train(self, stage: str) -> None:
        """One stage, from the recipe's model."""
        steps = self._steps
        if stage == "sft" or not steps.recipe.model.name:
            await self._prepare()
        else:
            await self._alone("library", steps.split)
            await self._alone("initial", steps.first_model, _FIRST_LESSONS)
        if stage == "cpt":
            await self._together("cpt", steps.training.cpt, "initial")
        elif stage == "sft":
            settings = steps.recipe.warm_start.sft
            await self._together("sft", steps.training.sft, "initial", _FIRST_LESSONS, settings)
        else:
            await self._alone("index", steps.index)
            await self._together("gspo_pool", steps.explore, "initial")
            await self._together("gspo", steps.gspo, "initial", "gspo_pool")

    async def _prepare(self) -> tuple[int, int]:
        """Returns the numbers of proofs and of repair examples that the library gave."""
        steps = self._steps
        split = await self._alone("library", steps.split)
        await self._alone("index", steps.index)
        lessons = await self._alone(_FIRST_LESSONS, steps.first_lessons)
        await self._alone("initial", steps.first_model, _FIRST_LESSONS)
        return split["proofs"], lessons["repair_examples"]

    async def _iterate(self, name: str, start: str) -> Record:
        steps = self._steps
        pool, lessons, tuned = f"{name}_pool", f"{name}_lessons", f"{name}_sft"
        await self._together(pool, steps.explore, start)
        harvest = await self._alone(lessons, steps.harvest, start, pool, _FIRST_LESSONS)
        await self._together(tuned, steps.training.sft, start, lessons, steps.recipe.iteration.sft)
        gspo = await self._together(name, steps.gspo, tuned, pool)
        return {
            "corpus": harvest["proofs"],
            "new_proofs": harvest["new_proofs"],
            "repair_examples": harvest["repair_examples"],
            "hard_cases": harvest["hard_cases"],
            "gspo_steps": gspo["steps_with_advantage"],
        }

    async def _stage(self, name: str, counts: Record) -> None:
        """Measures the checkpoint `name`, and closes the stage that made it."""
        run = self._steps.run
        measured = await self._together(f"{name}_held_out", self._steps.measure, name)
        if all(stage["name"] != name for stage in run.stages):
            held_out = {key: value for key, value in measured.items() if key != "seconds"}
            seconds = round(self._seconds, 1)
            run.stages.append({"name": name, "held_out": held_out, **counts, "seconds": seconds})
            if self._steps.ranks.is_main:
                run.save()
        self._seconds = 0.0

    async def _together(
        self, name: str, step: Callable[..., Awaitable[Record]], *arguments: object
    ) -> Record:
        """Runs a step on every rank, unless the run has it already."""
        run, ranks = self._steps.run, self._steps.ranks
        if name not in run.steps:
            started = time.monotonic()
            record = await step(name, *arguments)
            record["seconds"] = round(time.monotonic() - started, 1)
            run.steps[name] = ranks.gather([record])[0]
            if ranks.is_main:
                run.save()
                run.prune(self._steps.recipe.keep_checkpoints)
        self._seconds += run.steps[name]["seconds"]
        return run.steps[name]

    async def _alone(
        self, name: str, step: Callable[..., Awaitable[Record]], *arguments: object
    ) -> Record:
        """Like `_together`, but the other ranks wait for the first."""
        return await self._together(name, step if self._steps.ranks.is_main else _idle, *arguments)


async def _idle(*_: object) -> Record:
    return {}
