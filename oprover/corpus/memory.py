"""The retrieval memory: an entry for each proved statement of a corpus, with its shortest proof."""

import shutil
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from oprover.corpus import terms
from oprover.corpus.benchmarks import Benchmarks
from oprover.corpus.entries import Entries
from oprover.corpus.retrieval import Method, Retrieval
from oprover.corpus.rows import Proof
from oprover.corpus.store import Corpus
from oprover.credentials import api_key, is_url
from oprover.problems.fingerprint import fingerprint
from oprover.problems.lexer import blanked
from oprover.progress import progress
from oprover.prover.goal import Goal
from retrieval.base import TextIndex, search
from retrieval.dense import DenseIndex, embedder_of
from retrieval.embedder import Embedder, SentenceEmbedder, ServerEmbedder
from retrieval.lexical import LexicalIndex

SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

_SERVED = "served"


def can_embed() -> bool:
    """The base install cannot, except through a server."""
    return find_spec("sentence_transformers") is not None


def load_embedder(name: str, dtype: str = "float32") -> Embedder:
    if is_url(name):
        return ServerEmbedder(name, api_key(name))
    from oprover.policy.model import hide_weight_bars

    hide_weight_bars()
    return SentenceEmbedder(name, dtype)


class Memory:
    """Opening it, or `update`, brings it up to date, and embeds only what is newly proved."""

    def __init__(
        self, corpus: Corpus, method: Method = "bm25", embedder: Embedder | None = None
    ) -> None:
        self._corpus = corpus
        folder = _folder(corpus)
        self._lock = FileLock(corpus.folder / ".index.lock")
        self._one_search = threading.Lock()
        self._indexes: dict[TextIndex, int] = {}
        """With how many texts each takes between saves."""
        with self._lock:
            if not Entries.suit(folder, corpus):
                shutil.rmtree(folder, ignore_errors=True)
            self._entries = Entries(folder, corpus)
            if method != "dense":
                self._indexes[LexicalIndex(folder / f"bm25-{terms.VERSION}", terms.terms)] = 50_000
            if method != "bm25":
                assert embedder
                self._indexes[DenseIndex(folder / "dense", embedder)] = 2048
        self.update()

    @classmethod
    def of(cls, corpus: Corpus, retrieval: Retrieval) -> Memory:
        dense, name = _folder(corpus) / "dense", retrieval.embedder
        # What a server embedded with may be far too large to load here unasked.
        own = None if (dense / _SERVED).exists() else embedder_of(dense)
        method = retrieval.method or ("fused" if name or (own and can_embed()) else "bm25")
        if method == "bm25":
            return cls(corpus)
        memory = cls(corpus, method, load_embedder(name or embedder_of(dense) or SMALL_EMBEDDER))
        if name and is_url(name):
            (dense / _SERVED).touch()
        return memory

    def __len__(self) -> int:
        return len(self._entries.array)

    def update(self) -> None:
        with self._lock:
            self._corpus.refresh()
            self._entries.update()
            self._benchmarks = Benchmarks(list(self._corpus.benchmarks))
            for index, size in self._indexes.items():
                index.reload()
                missing = self._entries.array["statement"][len(index) :]
                with progress("Indexing" if len(missing) else None, len(missing)) as bar:
                    for start in range(0, len(missing), size):
                        rows = self._corpus.statements.take(missing[start : start + size].tolist())
                        index.add([_searchable(row.text) for row in rows])
                        bar.update(len(rows))
                index.organise()

    def search(
        self, goals: Sequence[Goal], count: int, max_characters: float = float("inf")
    ) -> list[list[Proof]]:
        """Proofs of distinct statements near each goal: never its own, nor what may rest on it."""
        entries = self._entries.array
        shapes = [fingerprint(goal.statement).shape for goal in goals]

        def choose(query: int, found: list[int]) -> list[int]:
            goal, chosen = goals[query], []
            near = entries[[entry for entry in found if entry < len(entries)]]
            is_fit = ~near["flagged"]
            if goal.library_rank is not None:
                is_fit &= near["rank"] < goal.library_rank
            seen = {shapes[query], *near["kind"][near["shape"] == shapes[query]].tolist()}
            seen |= self._entries.kind_of(goal)
            room = max_characters - len(goal.statement)
            for proof, length, *names in near[is_fit][
                ["proof", "length", "shape", "kind"]
            ].tolist():
                if length <= room and seen.isdisjoint(names):
                    seen.update(names)
                    room -= length
                    chosen.append(proof)
                    if len(chosen) == count:
                        break
            return chosen

        queries = [_searchable(goal.statement) for goal in goals]
        chosen = search(list(self._indexes), queries, count, choose)
        proofs = iter(self._corpus.proofs.take([proof for one in chosen for proof in one]))
        found = ([next(proofs) for _ in one] for one in chosen)
        return [[p for p in one if not self._benchmarks.are_lemmas_of(p.code)] for one in found]

    def retrieve(self, goals: Sequence[Goal], count: int, max_characters: float) -> list[list[str]]:
        """For any thread."""
        with self._one_search:
            return [[p.code for p in found] for found in self.search(goals, count, max_characters)]


def _folder(corpus: Corpus) -> Path:
    return corpus.folder / "index" / "memory"


def _searchable(statement: str) -> str:
    return " ".join(blanked(statement).split())
