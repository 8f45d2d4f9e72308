"""The corpus: append-only tables, and a manifest that says which of their parts are committed."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from oprover.corpus import migration
from oprover.corpus.rows import (
    BenchmarkProblem,
    Document,
    Flag,
    Label,
    Proof,
    Repair,
    Rollout,
    Row,
    Source,
    Statement,
)
from oprover.corpus.table import Part, Table
from oprover.errors import UserError
from oprover.files import flush, has_files, read_versioned, write_text, write_versioned
from oprover.prover.goal import Goal

FORMAT = 2
MANIFEST = "manifest.json"


class Corpus:
    """With a `snapshot`, it shows the corpus as it was then, and is only for reading."""

    def __init__(self, folder: Path, snapshot: str | None = None) -> None:
        self.folder = folder
        self.sources = Table(folder, "sources", Source)
        self.statements = Table(folder, "statements", Statement)
        self.proofs = Table(folder, "proofs", Proof)
        self.trajectories = Table(folder, "trajectories", Rollout)
        self.repairs = Table(folder, "repairs", Repair)
        self.labels = Table(folder, "labels", Label)
        self.flags = Table(folder, "flags", Flag)
        self.benchmarks = Table(folder, "benchmarks", BenchmarkProblem)
        self.documents = Table(folder, "documents", Document)
        self.tables: dict[str, Table[Any]] = {
            name: table for name, table in vars(self).items() if isinstance(table, Table)
        }
        self.snapshots: list[str] = []
        """A name for each commit that added rows."""
        self.jobs: dict[str, Any] = {}
        """How far each job has come. It is committed with that job's rows."""
        self._commits: list[dict[str, Any]] = []
        self._pinned = snapshot
        self._lock = FileLock(folder / ".lock")
        self.refresh()
        if snapshot and snapshot != self.snapshot:
            raise UserError(f"the corpus {folder} has no snapshot {snapshot}")

    @classmethod
    def existing(cls, folder: Path, snapshot: str | None = None) -> Corpus:
        """A run stands for its corpus."""
        for place in (folder, folder / "corpus"):
            if (place / MANIFEST).is_file():
                return cls(place, snapshot)
        raise UserError(f"{folder} holds no corpus: make one with `oprover corpus add` or `mine`")

    @property
    def snapshot(self) -> str | None:
        return self.snapshots[-1] if self.snapshots else None

    def goals(self, statements: Sequence[Statement]) -> list[Goal]:
        sources = self.sources.get([row.source for row in statements])
        return [
            Goal(row.id, source.text, row.start, row.text, library_rank=row.library_rank)
            for row, source in zip(statements, sources, strict=True)
        ]

    def refresh(self) -> None:
        """Reads what other processes have committed."""
        if not (file := self.folder / MANIFEST).is_file():
            return
        if migration.is_needed(file):
            with self._lock:
                migration.migrate(file, self.tables)
        manifest = read_versioned(file, FORMAT)
        self.jobs = manifest["jobs"]
        for commit in manifest["commits"][len(self._commits) :]:
            if self._pinned and self._pinned == self.snapshot:
                break
            self._commits.append(commit)
            self.snapshots.append(commit["snapshot"])
            for path, rows in commit["parts"].items():
                self.tables[Path(path).parent.name].parts.append(Part(path, rows))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out, and starts from all that they have committed."""
        assert not self._pinned
        self.folder.mkdir(parents=True, exist_ok=True)
        is_made = (self.folder / MANIFEST).exists
        # Looked for again after the listing: another writer makes the manifest first.
        if not is_made() and has_files(self.folder) and not is_made():
            raise UserError(f"{self.folder} is not empty and holds no corpus: choose another")
        with self._lock:
            if not is_made():
                self._write_manifest([], {})
            self.refresh()
            yield

    def add(self, rows: Iterable[Row], jobs: Mapping[str, Any] | None = None) -> Counter[str]:
        """Commits the rows that are new, and counts them: all or, whatever goes wrong, none."""
        by_kind: dict[type, list[Row]] = {}
        for row in rows:
            by_kind.setdefault(type(row), []).append(row)
        with self.locked():
            snapshot = f"{len(self._commits):06}-{uuid.uuid4().hex[:8]}"
            new = {
                f"{name}/{snapshot}.parquet": (table, unseen)
                for name, table in self.tables.items()
                if (unseen := table.unseen(by_kind.get(table.kind, [])))
            }
            progress = self.jobs | dict(jobs or {})
            if not new and progress == self.jobs:
                return Counter()
            commit = {"snapshot": snapshot, "parts": {p: len(r) for p, (_, r) in new.items()}}
            try:
                self._write_parts(new)
                self._write_manifest([*self._commits, *[commit] * bool(new)], progress)
            finally:
                self.refresh()
                self._set_aside_uncommitted()
            self._write_card()
        return Counter({table.name: len(rows) for table, rows in new.values()})

    def _write_parts(self, new: Mapping[str, tuple[Table[Any], list[Row]]]) -> None:
        """No `*.parquet` is ever partial, since other tools do not read the manifest."""
        drafts = {path: self.folder / f".{Path(path).parent}.partial" for path in new}
        try:
            for path, (table, rows) in new.items():
                (self.folder / table.name).mkdir(exist_ok=True)
                table.write(rows, drafts[path])
                flush(drafts[path])
            for path, draft in drafts.items():
                flush(draft.replace(self.folder / path).parent)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def _write_manifest(self, commits: list[dict[str, Any]], jobs: dict[str, Any]) -> None:
        write_versioned(self.folder / MANIFEST, FORMAT, {"commits": commits, "jobs": jobs})

    def _set_aside_uncommitted(self) -> None:
        for name, table in self.tables.items():
            listed = {self.folder / part.path for part in table.parts}
            for file in set((self.folder / name).glob("*.parquet")) - listed:
                file.replace(file.with_name(f".{file.stem}.uncommitted"))

    def _write_card(self) -> None:
        """So that `datasets.load_dataset(folder, "proofs")` finds each table.

        Its cache goes by this text and not by the files, so the text names each table's newest.
        """
        configs = "".join(
            f"- config_name: {name}\n  data_files: {name}/*.parquet\n"
            f"  description: up to {table.parts[-1].path}\n"
            + "  default: true\n"
            * (name == "statements")
            for name, table in self.tables.items()
            if table.parts
        )
        card = self.folder / "README.md"
        # What follows the front matter is the user's to edit.
        old = card.read_text("utf-8") if card.exists() else "---\n---\nAn OProver corpus.\n"
        if configs not in old:
            write_text(card, f"---\nconfigs:\n{configs}---\n" + old.split("---\n", 2)[-1])
