"""Text to unit vectors."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from retrieval.errors import RetrievalError

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class SentenceEmbedder:
    """Any sentence-transformers model."""

    def __init__(self, name: str, dtype: str = "float32") -> None:
        from sentence_transformers import SentenceTransformer  # Takes seconds to import.

        self.name = name
        try:
            self._model = SentenceTransformer(name, model_kwargs={"dtype": dtype})
        except (OSError, ValueError) as error:
            raise RetrievalError(f"cannot load the embedding model {name}: {error}") from error
        self._spell = cache(self._readable)

    def embed(self, texts: Sequence[str]) -> Vectors:
        readable = ["".join(map(self._spell, text)) for text in texts]
        vectors = self._model.encode(readable, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def _readable(self, character: str) -> str:
        """A symbol that the tokenizer loses, in words. MiniLM drops `∀` and reads `≠` as `=`."""
        tokenizer = self._model.tokenizer
        ids = tokenizer.encode(character, add_special_tokens=False)
        if character.isascii() or tokenizer.decode(ids) == character:
            return character
        return f" {unicodedata.name(character, '').lower()} "
