"""The folder of a run, and the record of what in it is finished."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from oprover.errors import UserError
from oprover.evolve.recipe import Recipe, load_recipe
from oprover.files import claimed, has_files, read_text, read_versioned, write_text, write_versioned

FORMAT = 1

type Record = dict[str, Any]

# These say how far a run goes and on what machines, and not what it computes.
_FREE_TO_CHANGE: dict[str, Any] = {
    **dict.fromkeys(
        ["iterations", "retrieval", "vllm", "snapshots", "keep_checkpoints", "trackers"], True
    ),
    "model": {"train_batch_tokens", "sample_batch_tokens", "gradient_checkpointing"},
    "lean": {"workers", "ray"},
}


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.corpus = folder / "corpus"
        self.held_out = folder / "held_out"
        self._summary = folder / "summary.json"
        self._config = folder / "config.yaml"
        self.stages: list[Record] = []
        self.steps: dict[str, Record] = {}
        """What each finished step reported, in order. A step that is here is not run again."""
        self.refresh()

    @property
    def exists(self) -> bool:
        return self._summary.is_file() and self._config.is_file()

    def checkpoint(self, name: str) -> Path:
        return self.folder / "checkpoints" / name

    def snapshots(self, name: str) -> Path:
        return self.folder / "snapshots" / name

    def rows(self, kind: str, name: str) -> Path:
        return self.folder / kind / f"{name}.jsonl"

    def recipe(self) -> Recipe:
        return load_recipe(str(self._config))

    def last_checkpoint(self) -> Path:
        names = [name for name in self.steps if self.checkpoint(name).is_dir()]
        if not names:
            raise UserError(f"the run {self.folder} has no checkpoint yet")
        return self.checkpoint(names[-1])

    def refresh(self) -> None:
        if self.exists:
            summary = read_versioned(self._summary, FORMAT)
            self.stages, self.steps = summary["stages"], summary["steps"]

    def save(self) -> None:
        write_versioned(self._summary, FORMAT, {"stages": self.stages, "steps": self.steps})

    def prune(self, keep_checkpoints: int | None) -> None:
        """Deletes the snapshots of finished steps, and all but the newest checkpoints."""
        kept = [path for path in map(self.checkpoint, self.steps) if path.is_dir()]
        old = kept[:-keep_checkpoints] if keep_checkpoints else []
        for folder in [*map(self.snapshots, self.steps), *old]:
            shutil.rmtree(folder, ignore_errors=True)

    def check_can_hold(self, recipe: Recipe) -> None:
        if self._config.is_file():
            stored = yaml.safe_load(read_text(self._config))
            wanted = recipe.model_dump(mode="json", exclude=_FREE_TO_CHANGE)
            if changes := list(_differences(stored, wanted)):
                raise UserError(
                    f"{self.folder} was started with other settings ({'; '.join(changes)}): "
                    "restore them, or choose another --output"
                )
        elif has_files(self.folder):
            raise UserError(f"{self.folder} is not empty and holds no run: choose another --output")

    @contextmanager
    def claimed(self, recipe: Recipe) -> Iterator[None]:
        """Starts or resumes the run, and keeps other processes out of it."""
        with claimed(self.folder):
            self.check_can_hold(recipe)
            self.refresh()
            write_text(
                self._config, yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False)
            )
            self.save()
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
