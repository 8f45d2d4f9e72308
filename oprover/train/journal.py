"""How far a stage of training has come: its metrics, and the snapshots that it resumes from."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from oprover.errors import UserError
from oprover.files import read_versioned, write_versioned
from oprover.train.metrics import Metrics, append_metrics, read_metrics, write_metrics
from oprover.train.settings import Snapshots
from oprover.train.trainer import Trainer

FORMAT = 1


class Journal:
    """Opening one puts the trainer where its newest snapshot left off."""

    def __init__(
        self,
        trainer: Trainer,
        metrics: Path,
        snapshots: Path,
        settings: Snapshots,
        earlier_steps: int = 0,
    ) -> None:
        self.rows: list[Metrics] = []
        """One for each finished step."""
        self.position: Any = None
        """Where the data stood after the last of them."""
        self._trainer, self._ranks = trainer, trainer.ranks
        self._metrics, self._snapshots, self._settings = metrics, snapshots, settings
        self._earlier_steps = earlier_steps
        self._seconds: Metrics = defaultdict(float)
        if newest := self._ranks.from_main(self._finished_snapshots)[-1:]:
            self._resume(*newest)
        self._ranks.from_main(lambda: write_metrics(metrics, self.rows))
        self._last_snapshot = time.monotonic()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Times a part of the step that is under way."""
        started = time.monotonic()
        yield
        self._seconds[f"seconds_{name}"] += time.monotonic() - started

    def record(self, metrics: Metrics, position: Any = None) -> None:
        """Closes a step, on every rank."""
        seconds = {name: round(value, 4) for name, value in self._seconds.items()}
        self.rows.append({"step": len(self.rows), **metrics, **seconds})
        self.position = position
        self._seconds.clear()
        if self._ranks.from_main(self._report):
            with self.phase("snapshot"):
                self._snapshot()

    def _report(self) -> bool:
        """Returns whether a snapshot is due."""
        row = self.rows[-1]
        append_metrics(self._metrics, row)
        named = {f"{self._metrics.stem}/{key}": value for key, value in row.items()}
        # W&B drops a step that is not later than the last, so the stages count on from each other.
        self._ranks.accelerator.log(named, step=self._earlier_steps + len(self.rows))
        return time.monotonic() - self._last_snapshot >= self._settings.every_seconds

    def _snapshot(self) -> None:
        draft = self._snapshots / ".partial"
        self._ranks.from_main(lambda: shutil.rmtree(draft, ignore_errors=True))
        self._trainer.save_state(draft)
        self._ranks.wait()
        self._ranks.from_main(lambda: self._commit(draft))
        self._last_snapshot = time.monotonic()

    def _commit(self, draft: Path) -> None:
        state = {"steps": len(self.rows), "position": self.position, "launch": self._launch()}
        write_versioned(draft / "state.json", FORMAT, state)
        draft.rename(self._snapshots / f"{len(self.rows):09}")
        for old in self._finished_snapshots()[: -self._settings.keep]:
            shutil.rmtree(old)

    def _resume(self, snapshot: Path) -> None:
        state = read_versioned(snapshot / "state.json", FORMAT)
        if state["launch"] != self._launch():
            raise UserError(
                f"{self._snapshots} was saved {state['launch']}, and this is {self._launch()}: "
                "launch as before, or delete that folder to start its stage again"
            )
        self._trainer.load_state(snapshot)
        self.position = state["position"]
        self.rows = self._ranks.from_main(
            lambda: list(islice(read_metrics(self._metrics), state["steps"]))
        )

    def _finished_snapshots(self) -> list[Path]:
        return sorted(self._snapshots.glob("[0-9]*"))

    def _launch(self) -> str:
        """What a snapshot depends on. Only DeepSpeed's are split by rank."""
        if not self._ranks.uses_deepspeed:
            return "without DeepSpeed"
        config = self._ranks.accelerator.state.deepspeed_plugin.deepspeed_config
        return f"under ZeRO-{config['zero_optimization']['stage']} on {self._ranks.count} processes"
