"""The retrieval memory: one entry for each proved statement of a corpus."""

from collections.abc import Sequence

from filelock import FileLock

from oprover.corpus.duplicates import statement_key
from oprover.corpus.store import Corpus
from oprover.progress import progress
from oprover.prover.goal import Goal
from retrieval.embedder import Embedder
from retrieval.index import TextIndex

_CHUNK = 1024


class Memory:
    def __init__(self, corpus: Corpus, embedder: Embedder) -> None:
        self._corpus = corpus
        self._folder = corpus.folder / "index"
        self._index = TextIndex(self._folder, embedder)
        self._entries: list[tuple[str, int | None, str]] = []
        """The key, the library rank and the shortest proof of each indexed statement."""

    def __len__(self) -> int:
        return len(self._index)

    def update(self) -> None:
        """Catches up with the corpus, embedding only the statements that are newly proved."""
        self._corpus.refresh()
        shortest: dict[str, str] = {}
        for proof in self._corpus.proofs.values():
            shortest[proof.statement] = min(
                shortest.get(proof.statement, proof.code), proof.code, key=len
            )
        rows = [self._corpus.statements[name] for name in shortest]
        self._entries = [(statement_key(r.text), r.library_rank, shortest[r.name]) for r in rows]
        if new := [row.text for row in rows[len(self) :]]:
            with progress("Indexing", total=len(new)) as bar:
                for start in range(0, len(new), _CHUNK):
                    self._index.add(chunk := new[start : start + _CHUNK])
                    bar.update(len(chunk))
            with FileLock(f"{self._folder}.lock"):
                self._index.save()

    def retrieve(self, goals: Sequence[Goal], count: int) -> list[list[str]]:
        """Proofs of the nearest statements: never the goal itself, nor what may rest on it."""
        keys = [statement_key(goal.statement) for goal in goals]

        def allowed(query: int, entry: int) -> bool:
            key, rank, _ = self._entries[entry]
            limit = goals[query].library_rank
            return key != keys[query] and (limit is None or rank is None or rank < limit)

        found = self._index.search([goal.statement for goal in goals], count, allowed)
        return [[self._entries[entry][2] for entry in entries] for entries in found]
