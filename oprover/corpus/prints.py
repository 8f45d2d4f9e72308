"""The fingerprints of a corpus's statements, as an array. They are cached beside its index."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash

from oprover.corpus.rows import Statement
from oprover.corpus.store import Corpus
from oprover.files import replacing
from oprover.problems.fingerprint import digest, fingerprint, scopes

# Raise it with any change to how a statement is fingerprinted.
VERSION = f"2.{RMinHash.ALGORITHM_VERSION}"
NEAR = 0.7
"""The least Jaccard similarity of near duplicates, over runs of three tokens."""

_PERMUTATIONS = 64
# `meaning` and `near` take in the definitions of the context. The others do not.
_PRINT = np.dtype(
    [(name, "u8") for name in ("meaning", "near", "shape", "bag", "facts")]
    + [("sketch", "u1", _PERMUTATIONS)]
)

type Prints = NDArray[Any]


def prints_of_texts(texts: Sequence[str]) -> Prints:
    prints = np.empty(len(texts), _PRINT)
    for start in range(0, len(texts), 1024):
        found = list(map(fingerprint, texts[start : start + 1024]))
        chunk = prints[start : start + 1024]
        chunk["meaning"] = [one.exact for one in found]
        for key in ("near", "shape", "bag", "facts"):
            chunk[key] = [getattr(one, key) for one in found]
        shingles = [one.shingles for one in found]
        sketches = RMinHash.digests_from_token_sets(shingles, _PERMUTATIONS, 0)
        chunk["sketch"] = np.array(sketches, np.uint32) % 251
    return prints


def prints_of(statements: Sequence[Statement], sources: Mapping[str, str]) -> Prints:
    prints = prints_of_texts([row.text for row in statements])
    scopes_of = cache(lambda source: scopes(sources[source]))

    def scope(row: Statement) -> int:
        if row.elaborated:
            return digest([row.elaborated])
        found = scopes_of(row.source)
        return found[bisect_right(found, row.start, key=lambda place: place[0]) - 1][1]

    # Lean has said which of a library's theorems are the same, whatever their text.
    is_mined = np.array([bool(row.elaborated) for row in statements], bool)
    defined = np.fromiter(map(scope, statements), np.uint64, len(statements))
    for key in ("meaning", "near"):
        prints[key] = np.where(is_mined, defined, prints[key] ^ defined)
    return prints


def similarity(sketches: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.float64]:
    estimate: NDArray[np.float64] = (sketches == others).mean(-1)
    return estimate


class CorpusPrints:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._store = np.empty(0, _PRINT)
        self._parts = self._length = 0

    def current(self) -> Prints:
        """For each statement, by its position."""
        table = self._corpus.statements
        for part in table.parts[self._parts :]:
            if (file := self._file(part.path)).exists():
                prints = np.load(file)
            else:
                rows = table.take(range(self._length, self._length + part.rows))
                sources = self._corpus.sources.get(list({row.source for row in rows}))
                prints = prints_of(rows, {source.id: source.text for source in sources})
                self.remember(part.path, prints)
            if (stop := self._length + part.rows) > len(self._store):
                self._store = np.resize(self._store, max(len(table), 3 * stop // 2))
            self._store[self._length : stop] = prints
            self._parts, self._length = self._parts + 1, stop
        return self._store[: self._length]

    def remember(self, part: str, prints: Prints) -> None:
        with suppress(OSError), replacing(self._file(part)) as draft, draft.open("wb") as file:
            np.save(file, prints)

    def _file(self, part: str) -> Path:
        return self._corpus.folder / "index" / f"prints-{VERSION}" / f"{Path(part).stem}.npy"
