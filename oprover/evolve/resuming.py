"""The recipe that a run was started with, and whether another may go on with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from oprover.errors import UserError
from oprover.evolve.recipe import Recipe, load_recipe
from oprover.evolve.run import Record, Run
from oprover.files import claimed, has_files, read_text, write_text

# These say how far a run goes and on what machines, and not what it computes.
_FREE_TO_CHANGE: dict[str, Any] = {
    **dict.fromkeys(
        ["iterations", "retrieval", "vllm", "snapshots", "keep_checkpoints", "trackers"], True
    ),
    "model": {"train_batch_tokens", "sample_batch_tokens", "gradient_checkpointing"},
    "lean": {"workers", "ray"},
}


def recipe_of(run: Run) -> Recipe:
    return load_recipe(str(run.config))


def check_can_hold(run: Run, recipe: Recipe) -> None:
    if run.config.is_file():
        if not (run.steps or has_files(run.corpus) or has_files(run.held_out)):
            return  # It stopped before any work, perhaps over the very setting that has changed.
        stored = yaml.safe_load(read_text(run.config))
        wanted = recipe.model_dump(mode="json", exclude=_FREE_TO_CHANGE)
        if changes := list(_differences(stored, wanted)):
            raise UserError(
                f"{run.folder} was started with other settings ({'; '.join(changes)}): "
                f"give {run.config} as the recipe, or choose another --output"
            )
    elif has_files(run.folder):
        raise UserError(f"{run.folder} is not empty and holds no run: choose another --output")


@contextmanager
def resumed(run: Run, recipe: Recipe) -> Iterator[None]:
    """Starts or resumes the run, and keeps other processes out of it."""
    with claimed(run.folder):
        check_can_hold(run, recipe)
        run.refresh()
        write_text(run.config, yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False))
        run.save()
        yield


def _differences(old: Record, new: Record, prefix: str = "") -> Iterator[str]:
    """A key that `old` lacks is newer than the run, and so is no change."""
    for key, value in new.items():
        if key not in old:
            continue
        if isinstance(value, dict) and isinstance(old[key], dict):
            yield from _differences(old[key], value, f"{prefix}{key}.")
        elif old[key] != value:
            yield f"{prefix}{key} was {old[key]}, is {value}"
