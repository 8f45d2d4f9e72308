"""Texts by the nearness of their embeddings."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from retrieval.embedder import Embedder, Vectors
from retrieval.errors import RetrievalError

FORMAT = 2
_ABOUT = "index.json"
_REMEMBERED_BYTES = 256 << 20


def embedder_of(folder: Path) -> str | None:
    """The name of the model that made the index in a folder."""
    if not (file := folder / _ABOUT).exists():
        return None
    about = json.loads(file.read_bytes())
    if about["format"] != FORMAT:
        raise RetrievalError(f"{file} has format {about['format']}; this release reads {FORMAT}")
    return str(about["embedder"])


class DenseIndex:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        from retrieval.vectors import VectorIndex  # FAISS takes a while to import.

        if (known := embedder_of(folder)) not in (None, embedder.name):
            raise RetrievalError(
                f"the index in {folder} was made by {known}, not {embedder.name}: "
                "use that, or delete the folder"
            )
        self._embedder = embedder
        # A statement is both a query and, once proved, an entry.
        self._embedded: LRUCache[str, Vectors] = LRUCache(_REMEMBERED_BYTES, lambda v: v.nbytes)
        width = self._embed(["theorem"]).shape[1]
        about = json.dumps({"format": FORMAT, "embedder": embedder.name, "width": width})
        if not known:
            folder.mkdir(parents=True, exist_ok=True)
            (draft := folder / ".partial").write_text(about)
            draft.replace(folder / _ABOUT)
        elif (folder / _ABOUT).read_text() != about:
            raise RetrievalError(f"{known} now gives vectors of another width than in {folder}")
        self._vectors = VectorIndex(folder, width)

    def __len__(self) -> int:
        return len(self._vectors)

    def reload(self) -> None:
        self._vectors.reload()

    def add(self, texts: Sequence[str]) -> None:
        self._vectors.add(self._embed(texts))

    def organise(self) -> None:
        self._vectors.organise()

    def search(self, queries: Sequence[str], depth: int) -> list[list[int]]:
        return [row[row >= 0].tolist() for row in self._vectors.search(self._embed(queries), depth)]

    def _embed(self, texts: Sequence[str]) -> Vectors:
        vectors = {text: self._embedded[text] for text in texts if text in self._embedded}
        if missing := list(dict.fromkeys(text for text in texts if text not in vectors)):
            vectors.update(zip(missing, self._embedder.embed(missing), strict=True))
            self._embedded.update(vectors)
        return np.stack([vectors[text] for text in texts])
