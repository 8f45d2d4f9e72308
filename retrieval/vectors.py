"""Nearest neighbours among unit vectors on disk: exactly while they are few, then through FAISS.

All that is large is memory-mapped, so that processes share one copy. One process writes at a time.
"""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from retrieval.embedder import Vectors

EXACT_UP_TO = 50_000

# The newest vectors are searched exactly, so that adding a few rewrites nothing.
_LONGEST_TAIL = 4096
_CHUNK_BYTES = 64 << 20
_TRAINED_FOR_GROWTH = 4
_POINTS_PER_LIST = 40
_WANTED_RECALL = 0.98
_CALIBRATION_QUERIES, _CALIBRATION_DEPTH = 400, 5

type Neighbours = NDArray[np.int64]


class VectorIndex:
    def __init__(self, folder: Path, width: int) -> None:
        self._raw, self._built = folder / "vectors.f32", folder / "lists.json"
        self._width = width
        self._lists: Any = None
        self._about: dict[str, Any] = {"vectors": 0, "trained_on": 0}
        self.reload()

    def __len__(self) -> int:
        return len(self._vectors)

    def reload(self) -> None:
        if self._built.exists() and (about := json.loads(self._built.read_bytes())) != self._about:
            self._about = about
            self._lists = faiss.read_index(
                str(self._built.with_suffix(".faiss")), faiss.IO_FLAG_MMAP
            )
            self._lists.nprobe = about["probes"]
        count = self._raw.stat().st_size // (4 * self._width) if self._raw.exists() else 0
        self._vectors: Vectors = np.empty((0, self._width), np.float32)
        if count:
            self._vectors = np.asarray(np.memmap(self._raw, "f4", "r", shape=(count, self._width)))

    def add(self, vectors: Vectors) -> None:
        """They can be found at once. Call `organise` after the last of many."""
        with self._raw.open("ab") as file:
            file.truncate(self._vectors.nbytes)  # A killed writer may have left part of one.
            file.write(np.ascontiguousarray(vectors, np.float32).data)
            file.flush()
            os.fsync(file.fileno())
        self.reload()

    def organise(self) -> None:
        if len(self) <= EXACT_UP_TO or len(self) - self._listed <= _LONGEST_TAIL:
            return
        file, about = self._built.with_suffix(".faiss"), dict(self._about, vectors=len(self))
        is_outgrown = len(self) > _TRAINED_FOR_GROWTH * about["trained_on"]
        lists = self._trained() if is_outgrown else faiss.read_index(str(file))
        for _, chunk in self._chunks(lists.ntotal):
            lists.add(chunk)
        if is_outgrown:
            about |= {"trained_on": len(self), "probes": self._probes_needed(lists)}
        faiss.write_index(lists, f"{file}.partial")
        Path(f"{self._built}.partial").write_text(json.dumps(about))
        for finished in (file, self._built):
            Path(f"{finished}.partial").replace(finished)
        self.reload()

    def search(self, queries: Vectors, depth: int) -> Neighbours:
        """Nearest first. A row ends in -1s if there are too few."""
        listed = self._listed
        found = [_exactly(queries, self._vectors[listed:], depth, listed)] * (listed < len(self))
        if listed:
            found.append(self._approximately(self._lists, queries, depth))
        return _best(found, depth)[1] if found else np.full((len(queries), depth), -1)

    @property
    def _listed(self) -> int:
        return 0 if self._lists is None else int(self._lists.ntotal)

    def _approximately(self, lists: Any, queries: Vectors, depth: int) -> tuple[Any, Neighbours]:
        """The lists hold a byte for each number. The true vectors put their finds in order."""
        # A deep search is after what a filter lets through, and must look further afield.
        probes = min(lists.nlist, max(lists.nprobe, 4 * depth * lists.nlist // lists.ntotal))
        wide = faiss.SearchParametersIVF()
        wide.nprobe = probes
        _, entries = lists.search(queries, depth + 8, params=wide)
        scores = np.stack([self._vectors[e] @ q for e, q in zip(entries, queries, strict=True)])
        return np.where(entries < 0, -np.inf, scores), entries

    def _trained(self) -> Any:
        count = 1 << round(math.log2(3 * math.sqrt(len(self))))
        lists: Any = faiss.index_factory(self._width, f"IVF{count},SQ8", faiss.METRIC_INNER_PRODUCT)
        share, generator = _POINTS_PER_LIST * count / len(self), np.random.default_rng(0)
        lists.cp.min_points_per_centroid = 1
        lists.train(np.vstack([c[generator.random(len(c)) < share] for _, c in self._chunks()]))
        return lists

    def _probes_needed(self, lists: Any) -> int:
        """How many lists a query must visit, measured on these very vectors."""
        chosen = np.random.default_rng(0).choice(len(self), _CALIBRATION_QUERIES, replace=False)
        queries, depth = self._vectors[chosen], _CALIBRATION_DEPTH + 1  # Each finds itself too.
        truth, _ = _best([_exactly(queries, c, depth, at) for at, c in self._chunks()], depth)
        lists.nprobe = 8
        while lists.nprobe < lists.nlist:
            scores, _ = _best([self._approximately(lists, queries, depth)], depth)
            if (scores[:, 1:] >= truth[:, -1:] - 1e-6).mean() >= _WANTED_RECALL:
                break
            lists.nprobe = math.ceil(1.3 * lists.nprobe)
        return int(lists.nprobe)

    def _chunks(self, start: int = 0) -> Iterator[tuple[int, Vectors]]:
        """Read and not mapped, so that one pass does not keep them all in memory."""
        row_bytes = 4 * self._width
        for at in range(start, len(self), size := _CHUNK_BYTES // row_bytes):
            count = min(size, len(self) - at) * self._width
            yield (
                at,
                np.fromfile(self._raw, "f4", count, offset=at * row_bytes).reshape(-1, self._width),
            )


def _exactly(queries: Vectors, vectors: Vectors, depth: int, first: int) -> tuple[Any, Neighbours]:
    scores, entries = faiss.knn(queries, vectors, depth, faiss.METRIC_INNER_PRODUCT)
    return scores, np.where(entries < 0, -1, entries + first)


def _best(found: list[tuple[Any, Neighbours]], depth: int) -> tuple[Any, Neighbours]:
    scores, entries = map(np.hstack, zip(*found, strict=True))
    order = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
    return np.take_along_axis(scores, order, 1), np.take_along_axis(entries, order, 1)
