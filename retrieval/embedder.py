"""Text to unit vectors."""

import json
import re
import unicodedata
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPException
from typing import Any, Protocol
from urllib.parse import urldefrag

import numpy as np
from numpy.typing import NDArray

from retrieval.errors import RetrievalError

type Vectors = NDArray[np.float32]

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_TEXTS_IN_A_REQUEST, _REQUESTS_AT_ONCE = 64, 8
_REPLY_SECONDS = 300
# A server refuses more tokens than its model takes, where a local model would cut them off.
_SENT_CHARACTERS = 4000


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
        readable = [_NOT_ASCII.sub(lambda symbol: self._spell(symbol[0]), text) for text in texts]
        vectors = self._model.encode(readable, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def _readable(self, symbol: str) -> str:
        """In words, if the tokenizer loses it. MiniLM drops `∀` and reads `≠` as `=`."""
        tokenizer = self._model.tokenizer
        is_kept = tokenizer.decode(tokenizer.encode(symbol, add_special_tokens=False)) == symbol
        return symbol if is_kept else _in_words(symbol)


class ServerEmbedder:
    """A server of OpenAI's protocol. `URL#NAME` picks a model other than its first."""

    def __init__(self, url: str, key: str | None = None) -> None:
        address, name = urldefrag(url)
        self._url, self._key = address.rstrip("/").removesuffix("/v1") + "/v1", key
        self.name: str = name or self._ask("/models", None, "id")[0]
        equal, unequal, every, some = self._request(["a = b", "a ≠ b", "∀ a", "∃ a"])
        self._loses_symbols = max(equal @ unequal, every @ some) > 0.9999

    def embed(self, texts: Sequence[str]) -> Vectors:
        if self._loses_symbols:
            texts = [_NOT_ASCII.sub(lambda symbol: _in_words(symbol[0]), text) for text in texts]
        starts = range(0, len(texts), _TEXTS_IN_A_REQUEST)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            batches = (texts[start : start + _TEXTS_IN_A_REQUEST] for start in starts)
            return np.vstack(list(threads.map(self._request, batches)))

    def _request(self, texts: Sequence[str]) -> Vectors:
        body = {"model": self.name, "input": [text[:_SENT_CHARACTERS] for text in texts]}
        vectors = np.array(self._ask("/embeddings", body, "embedding"), np.float32)
        if len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise RetrievalError(f"{self._url} did not give a vector for each text")
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def _ask(self, path: str, body: object, field: str) -> list[Any]:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            self._url + path, data, {"Content-Type": "application/json"}
        )
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with urllib.request.urlopen(request, timeout=_REPLY_SECONDS) as reply:
                first, *rest = sorted(json.load(reply)["data"], key=lambda i: i.get("index", 0))
                return [item[field] for item in (first, *rest)]
        except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
            raise RetrievalError(f"the embedding server {self._url} failed: {error}") from error


def _in_words(symbol: str) -> str:
    return f" {unicodedata.name(symbol, '').lower()} "
