"""The folder of a run, and the record of what in it is finished."""

import shutil
from pathlib import Path
from typing import Any

from oprover.errors import UserError
from oprover.files import read_versioned, write_versioned

FORMAT = 1

type Record = dict[str, Any]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.corpus = folder / "corpus"
        self.held_out = folder / "held_out"
        self._summary = folder / "summary.json"
        self.config = folder / "config.yaml"
        self.stages: list[Record] = []
        self.steps: dict[str, Record] = {}
        """What each finished step reported, in order. A step that is here is not run again."""
        self.refresh()

    @property
    def exists(self) -> bool:
        return self._summary.is_file() and self.config.is_file()

    def checkpoint(self, name: str) -> Path:
        return self.folder / "checkpoints" / name

    def snapshots(self, name: str) -> Path:
        return self.folder / "snapshots" / name

    def rows(self, kind: str, name: str) -> Path:
        return self.folder / kind / f"{name}.jsonl"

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
