"""The choice of how a memory is searched. It stands apart so that naming one imports no index."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["bm25", "dense", "fused"]


@dataclass(frozen=True)
class Retrieval:
    method: Method = "bm25"
    embedder: str | None = None
    """A model or a server's URL. By default the one that made the index, or else a small one."""

    def with_choices(self, method: Method | None, embedder: str | None) -> "Retrieval":
        """Naming an embedder asks for it to be used."""
        implied = "fused" if embedder and self.method == "bm25" else self.method
        return Retrieval(method or implied, embedder or self.embedder)
