"""What every index of texts does, and searching through one or several."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

_FIRST_DEPTH, _GREATEST_DEPTH = 32, 1 << 15
_FINDS_AT_ONCE = 1 << 18
# Reciprocal rank fusion, with a small constant since only the first few finds are wanted.
_RANK_OFFSET = 5


class TextIndex(Protocol):
    """Its entries are numbered in the order of adding. One process adds at a time."""

    def __len__(self) -> int: ...

    def reload(self) -> None:
        """Sees what other processes have added."""

    def add(self, texts: Sequence[str]) -> None: ...

    def organise(self) -> None:
        """To call after the last of many `add`s."""

    def search(self, queries: Sequence[str], depth: int) -> list[list[int]]:
        """For each query, up to `depth` entries, the nearest first."""


def search(
    indexes: Sequence[TextIndex],
    queries: Sequence[str],
    count: int,
    choose: Callable[[int, list[int]], list[int]],
) -> list[list[int]]:
    """Looks deeper until `choose(query, entries)` keeps `count`. Several indexes are fused."""
    chosen: list[list[int]] = [[] for _ in queries]
    short, depth = list(range(len(queries) if count else 0)), max(_FIRST_DEPTH, 2 * count)
    while short:
        going_on = []
        for start in range(0, len(short), size := max(1, _FINDS_AT_ONCE // depth)):
            batch = short[start : start + size]
            found = [index.search([queries[query] for query in batch], depth) for index in indexes]
            for query, *rankings in zip(batch, *found, strict=True):
                chosen[query] = choose(query, _fused(rankings))
                if len(chosen[query]) < count and max(map(len, rankings)) == depth:
                    going_on.append(query)
        short, depth = going_on if depth < _GREATEST_DEPTH else [], 8 * depth
    return chosen


def _fused(rankings: Sequence[list[int]]) -> list[int]:
    if len(rankings) == 1:
        return rankings[0]
    scores: Counter[int] = Counter()
    for ranking in rankings:
        scores.update({entry: 1 / (_RANK_OFFSET + rank) for rank, entry in enumerate(ranking)})
    return [entry for entry, _ in scores.most_common()]
