"""The choice of how a memory is searched. It stands apart so that naming one imports no index."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["bm25", "dense", "fused"]


@dataclass(frozen=True)
class Retrieval:
    method: Method | None = None
    """By default `fused`, the best, if an embedder is named or the corpus has embeddings."""
    embedder: str | None = None
    """A model or a server's URL. By default the one that made the index, or else a small one."""

    def with_choices(self, method: Method | None, embedder: str | None) -> Retrieval:
        return Retrieval(method or self.method, embedder or self.embedder)
