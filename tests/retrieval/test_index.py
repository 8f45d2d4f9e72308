import copy

import pytest
from retrieval.index import TextIndex

from retrieval.errors import RetrievalError

TEXTS = ["xs.reverse.length = xs.length", "a + b = b + a", "p ∧ q → q ∧ p"]


def anything(query, entry):
    return True


@pytest.mark.parametrize("pair", [("a = b", "a ≠ b"), ("a ∈ s", "a ∉ s"), ("∀ x, p", "∃ x, p")])
def test_symbols_stay_distinct(pair, embedder):
    first, second = embedder.embed(pair)
    assert first @ second < 0.99


def test_a_saved_index_finds_the_same_neighbours(embedder, tmp_path):
    index = TextIndex(tmp_path, embedder)
    assert index.search(["x"], 1, anything) == [[]]
    index.add(TEXTS)
    index.save()
    assert TextIndex(tmp_path, embedder).search(["x + y = y + x"], 1, anything) == [[1]]


def test_search_looks_past_what_is_not_allowed(embedder, tmp_path):
    index = TextIndex(tmp_path, embedder)
    index.add([f"a + {number} = {number} + a" for number in range(100)] + TEXTS[:1])
    assert index.search(["a + 1 = 1 + a"], 2, lambda query, entry: entry == 100) == [[100]]


def test_another_embedder_is_refused(embedder, tmp_path):
    index = TextIndex(tmp_path, embedder)
    index.add(TEXTS)
    index.save()
    other = copy.copy(embedder)
    other.name = "other"
    with pytest.raises(RetrievalError, match="MiniLM"):
        TextIndex(tmp_path, other)
