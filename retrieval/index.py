"""An exact FAISS index of texts, numbered in the order in which they were added."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
from cachetools import LRUCache

from retrieval.embedder import Embedder, Vectors
from retrieval.errors import RetrievalError

FORMAT = 1
_REMEMBERED_BYTES = 256 << 20


class TextIndex:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self._vectors_file = folder / "vectors.faiss"
        self._manifest_file = folder / "index.json"
        self._manifest = {"format": FORMAT, "embedder": embedder.name}
        self._embedder = embedder
        # A statement is both a query and, once proved, an entry.
        self._embedded: LRUCache[str, Vectors] = LRUCache(_REMEMBERED_BYTES, lambda v: v.nbytes)
        self._index: faiss.Index | None = None
        if self._vectors_file.exists():
            stored = json.loads(self._manifest_file.read_bytes())
            if stored != self._manifest:
                raise RetrievalError(f"the index in {folder} is {stored}, not {self._manifest}")
            self._index = faiss.read_index(str(self._vectors_file))

    def __len__(self) -> int:
        return 0 if self._index is None else int(self._index.ntotal)

    def add(self, texts: Sequence[str]) -> None:
        vectors = self._embed(texts)
        if self._index is None:
            self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)

    def save(self) -> None:
        if self._index is None:
            return
        if not self._vectors_file.exists():
            self._manifest_file.parent.mkdir(parents=True, exist_ok=True)
            self._manifest_file.write_text(json.dumps(self._manifest))
        draft = self._vectors_file.with_suffix(".partial")
        faiss.write_index(self._index, str(draft))
        draft.replace(self._vectors_file)

    def search(
        self, queries: Sequence[str], k: int, allowed: Callable[[int, int], bool]
    ) -> list[list[int]]:
        """For each query, nearest first, `k` entries for which `allowed(query, entry)`."""
        found: list[list[int]] = [[] for _ in queries]
        if self._index is None or not queries or not k:
            return found
        vectors = self._embed(queries)
        short, depth = list(range(len(queries))), k
        while short:
            depth = min(8 * depth, len(self))
            _, neighbours = self._index.search(vectors[short], depth)
            for query, entries in zip(short, neighbours, strict=True):
                found[query] = list(islice(filter(partial(allowed, query), entries.tolist()), k))
            short = [query for query in short if len(found[query]) < k and depth < len(self)]
        return found

    def _embed(self, texts: Sequence[str]) -> Vectors:
        vectors = {text: self._embedded[text] for text in texts if text in self._embedded}
        if missing := list(dict.fromkeys(text for text in texts if text not in vectors)):
            vectors.update(zip(missing, self._embedder.embed(missing), strict=True))
            self._embedded.update(vectors)
        return np.stack([vectors[text] for text in texts])
