"""For each entry of the memory, what a search must know of it, in one memory-mapped array."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from oprover.corpus import prints
from oprover.corpus.selection import is_flagged, originals
from oprover.corpus.store import Corpus
from oprover.files import read_versioned, replacing, write_versioned
from oprover.prover.goal import Goal

FORMAT = 1

_ENTRY = np.dtype(
    [
        ("statement", "i8"),
        ("proof", "i8"),
        ("length", "i8"),
        ("rank", "i8"),  # -1 outside a library.
        ("kind", "i8"),  # The position of the first statement that it duplicates.
        ("shape", "u8"),
        ("flagged", "?"),
    ]
)
_LONGEST = np.iinfo(np.int64).max


class Entries:
    """They are in the order in which their statements were first proved, and never leave."""

    def __init__(self, folder: Path, corpus: Corpus) -> None:
        self._about, self._file = folder / "entries.json", folder / "entries.npy"
        self._corpus = corpus
        self._originals: NDArray[np.int64] = np.empty(0, np.int64)
        self.array: NDArray[Any] = np.empty(0, _ENTRY)
        if not self._about.exists():
            write_versioned(self._about, FORMAT, {"snapshot": None, "proofs": 0, "prints": None})

    @staticmethod
    def suit(folder: Path, corpus: Corpus) -> bool:
        """Not if the corpus was replaced, or put back to an earlier state."""
        corpus.refresh()
        if not (about := folder / "entries.json").exists():
            return False
        return read_versioned(about, FORMAT)["snapshot"] in (None, *corpus.snapshots)

    def update(self) -> None:
        corpus, stored = self._corpus, read_versioned(self._about, FORMAT)
        wanted = {"snapshot": corpus.snapshot, "proofs": len(corpus.proofs)}
        wanted["prints"] = prints.VERSION
        if stored != wanted:
            old = np.load(self._file) if self._file.exists() else self.array
            with replacing(self._file) as draft, draft.open("wb") as file:
                np.save(file, self._extended(old, stored["proofs"]))
            write_versioned(self._about, FORMAT, wanted)
        self.array = np.asarray(np.load(self._file, mmap_mode="r"))

    def kind_of(self, goal: Goal) -> set[int]:
        """A library may state a theorem twice in different words, which only Lean can tell."""
        if goal.library_rank is None:
            return set()
        if len(self._originals) != len(self._corpus.statements):
            self._originals = originals(self._corpus)
        [position] = self._corpus.statements.find([goal.name])
        return {int(self._originals[position])} if position >= 0 else set()

    def _extended(self, old: NDArray[Any], proofs_seen: int) -> NDArray[Any]:
        corpus = self._corpus
        everything = np.zeros(len(corpus.statements), _ENTRY)
        everything["length"] = _LONGEST
        everything[old["statement"]] = old
        order = [old["statement"]]
        for batch in corpus.proofs.batches(proofs_seen, ["statement", "code"]):
            statements = corpus.statements.find(batch["statement"].to_pylist())
            lengths = pc.utf8_length(batch["code"]).to_numpy()
            by_length = lengths.argsort(kind="stable")
            best = by_length[np.unique(statements[by_length], return_index=True)[1]]
            before = everything["length"][statements[best]]
            order.append(statements[best[before == _LONGEST]])
            best = best[lengths[best] < before]
            everything["length"][statements[best]] = lengths[best]
            everything["proof"][statements[best]] = best + proofs_seen
            proofs_seen += len(batch)
        everything["statement"] = np.arange(len(everything))
        everything["rank"] = corpus.statements.column("library_rank").fill_null(-1).to_numpy()
        everything["kind"] = originals(corpus)
        everything["shape"] = prints.CorpusPrints(corpus).current()["shape"]
        everything["flagged"] = is_flagged(corpus)
        extended: NDArray[Any] = everything[np.concatenate(order)]
        return extended
