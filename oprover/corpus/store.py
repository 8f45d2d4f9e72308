"""The corpus: append-only Parquet tables, and a manifest that says which parts are committed."""

import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from oprover.files import read_versioned, write_versioned
from oprover.prover.goal import Goal

FORMAT = 1


@dataclass(frozen=True)
class Source:
    name: str
    text: str


@dataclass(frozen=True)
class Statement:
    name: str
    """Unique in its corpus."""
    source: str
    start: int
    """The source's text up to here is the statement's context."""
    text: str
    library_rank: int | None


@dataclass(frozen=True)
class VerifiedProof:
    statement: str
    code: str
    """The whole theorem, with any helpers."""
    origin: str
    """`library`, or the checkpoint that found it."""
    lean_version: str


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sources: dict[str, Source] = {}
        self.statements: dict[str, Statement] = {}
        self.proofs: dict[tuple[str, str], VerifiedProof] = {}
        """By statement and code, in the order in which they were added."""
        self._manifest = folder / "manifest.json"
        self._parts: list[str] = []
        self.refresh()

    def goal(self, name: str) -> Goal:
        row = self.statements[name]
        source = self.sources[row.source].text
        return Goal(name, source, row.start, row.text, library_rank=row.library_rank)

    def refresh(self) -> None:
        """Reads what other processes have committed."""
        if not self._manifest.exists():
            return
        for part in read_versioned(self._manifest, FORMAT)["parts"][len(self._parts) :]:
            for row in pq.read_table(self.folder / part).to_pylist():
                match Path(part).parent.name:
                    case "sources":
                        self.sources[row["name"]] = Source(**row)
                    case "statements":
                        self.statements[row["name"]] = Statement(**row)
                    case "proofs":
                        self.proofs[row["statement"], row["code"]] = VerifiedProof(**row)
            self._parts.append(part)

    def add(
        self,
        sources: Iterable[Source] = (),
        statements: Iterable[Statement] = (),
        proofs: Iterable[VerifiedProof] = (),
    ) -> None:
        """Commits the rows that are new: all of them or, if it is killed, none."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            self.refresh()
            tables: dict[str, Iterable[Source | Statement | VerifiedProof]] = {
                "sources": (row for row in sources if row.name not in self.sources),
                "statements": (row for row in statements if row.name not in self.statements),
                "proofs": (row for row in proofs if (row.statement, row.code) not in self.proofs),
            }
            parts = list(self._parts)
            for table, rows in tables.items():
                if new := [asdict(row) for row in dict.fromkeys(rows)]:
                    parts.append(f"{table}/{len(parts):06}-{uuid.uuid4().hex[:8]}.parquet")
                    (self.folder / table).mkdir(exist_ok=True)
                    pq.write_table(pa.Table.from_pylist(new), self.folder / parts[-1])
            write_versioned(self._manifest, FORMAT, {"parts": parts})
            self.refresh()
