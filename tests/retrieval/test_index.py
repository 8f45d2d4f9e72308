import copy

import numpy as np
import pytest

from retrieval import vectors
from retrieval.base import search
from retrieval.dense import DenseIndex
from retrieval.embedder import ServerEmbedder
from retrieval.errors import RetrievalError
from retrieval.lexical import LexicalIndex
from retrieval.vectors import VectorIndex

TEXTS = ["xs.reverse.length = xs.length", "a + b = b + a", "p ∧ q → q ∧ p"]


@pytest.fixture(params=["lexical", "dense"])
def opened(request, embedder, tmp_path):
    if request.param == "lexical":
        return lambda: LexicalIndex(tmp_path, str.split)
    return lambda: DenseIndex(tmp_path, embedder)


@pytest.mark.parametrize("pair", [("a = b", "a ≠ b"), ("a ∈ s", "a ∉ s"), ("∀ x, p", "∃ x, p")])
def test_symbols_stay_distinct(pair, embedder, server):
    def blind(texts):
        return embedder.embed(
            [text.replace("≠", "=").encode("ascii", "ignore").decode() for text in texts]
        )

    for one in (embedder, ServerEmbedder(server(blind).url)):
        first, second = one.embed(pair)
        assert first @ second < 0.99


def test_a_saved_index_finds_the_same_neighbours(opened):
    assert opened().search(["x"], 1) == [[]]
    opened().add(TEXTS)
    assert opened().search(["x + y = y + x"], 1) == [[1]]


def test_search_looks_past_what_is_not_allowed(opened):
    (index := opened()).add([f"a + {number} = {number} + a" for number in range(100)] + TEXTS[:1])
    found = search([index], ["a + 1 = 1 + a"], 2, lambda _, near: [n for n in near if n == 100])
    assert found == [[100]]


def test_another_embedder_is_refused(embedder, tmp_path):
    DenseIndex(tmp_path, embedder).add(TEXTS)
    other = copy.copy(embedder)
    other.name = "other"
    with pytest.raises(RetrievalError, match="MiniLM"):
        DenseIndex(tmp_path, other)


def test_a_large_index_turns_approximate_and_keeps_growing(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 5000)
    generator = np.random.default_rng(0)
    points = (generator.normal(size=(12_100, 8)) @ generator.normal(size=(8, 32))).astype("f4")
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    stored, queries = points[:-100], points[-100:]
    for part in np.split(stored, [6000, 11_000]):
        (index := VectorIndex(tmp_path, 32)).add(part)
        index.organise()
    assert (tmp_path / "lists.faiss").exists()
    truth = np.argsort(-queries @ stored.T)[:, :5]
    found = VectorIndex(tmp_path, 32).search(queries, 5)
    assert np.mean([np.isin(*pair) for pair in zip(truth, found, strict=True)]) > 0.95
