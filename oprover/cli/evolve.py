"""`oprover evolve` and `oprover train`."""

from argparse import Namespace
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from oprover.evolve.recipe import DEFAULT, load_recipe
from oprover.evolve.resuming import check_can_hold
from oprover.evolve.run import Run

_COUNTS = {
    "corpus": "corpus",
    "new_proofs": "new proofs",
    "repair_examples": "repairs",
    "hard_cases": "hard cases",
    "gspo_steps": "GSPO steps",
}


async def run(options: Namespace) -> int:
    words = options.recipe
    is_named = bool(words) and ("=" not in words[0] or Path(words[0]).is_file())
    recipe = load_recipe(words[0], words[1:]) if is_named else load_recipe(DEFAULT, words)
    folder = Run(options.output or Path("runs", options.stage or "evolve"))
    check_can_hold(folder, recipe)

    # These take seconds to import: after the checks that do not.
    if options.dry_run:
        from oprover.cli.dry_run import print_plan

        print_plan(recipe, options.stage)
        return 0
    from oprover.evolve.loop import Loop
    from oprover.evolve.setup import opened

    async with opened(recipe, folder, options.project, options.stage) as steps:
        if options.command == "train":
            await Loop(steps).train(options.stage)
        else:
            await Loop(steps).evolve()
        if steps.ranks.is_main:
            if options.command == "evolve":
                Console(width=100).print(_table(folder))
            print(f"Last checkpoint: {folder.last_checkpoint()}")
    return 0


def _table(run: Run) -> Table:
    headers = ["held-out solved", *_COUNTS.values(), "time"]
    table = Table("stage", *(Column(header, justify="right") for header in headers), box=box.SIMPLE)
    for stage in run.stages:
        solved, problems = stage["held_out"]["solved"], stage["held_out"]["problems"]
        table.add_row(
            stage["name"],
            f"{solved}/{problems} ({solved / max(1, problems):.0%})",
            *(str(stage.get(key, "-")) for key in _COUNTS),
            f"{stage['seconds']:.0f} s",
        )
    return table
