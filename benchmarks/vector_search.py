"""Times one query of the approximate index beside FAISS's exact search, at the size of OProofs.

The real vectors are a corpus's embeddings (`oprover corpus index`), or else those of the first
theorems of Lean's library. Some are kept back as queries. The rest of the index is derived: each
vector lies part of the way from a real one to one of its real neighbours, with noise that has the
spread of real neighbours. The last line is JSON.
"""

import argparse
import json
import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from lean_repl import BlockingChecker, mine
from oprover.corpus.memory import SMALL_EMBEDDER, load_embedder
from retrieval.embedder import Vectors
from retrieval.vectors import VectorIndex

K, NEIGHBOURS, CHUNK = 5, 32, 50_000


def real_vectors(corpus: Path | None, count: int) -> Vectors:
    if corpus:
        dense = corpus / "index" / "memory" / "dense"
        width = json.loads((dense / "index.json").read_bytes())["width"]
        return np.fromfile(dense / "vectors.f32", "f4").reshape(-1, width)
    with BlockingChecker() as checker:
        modules = mine(checker.toolchain, ["Init"], under=["Init"])
        texts = list(islice((t.statement for module in modules for t in module.theorems), count))
    return load_embedder(SMALL_EMBEDDER).embed(texts)


def build(folder: Path, real: Vectors, total: int) -> None:
    index, generator = VectorIndex(folder, real.shape[1]), np.random.default_rng(0)
    near = faiss.knn(real, real, NEIGHBOURS + 1, faiss.METRIC_INNER_PRODUCT)[1][:, 1:]

    def steps(starts: Any) -> Any:
        return real[near[starts, generator.integers(NEIGHBOURS, size=len(starts))]] - real[starts]

    index.add(real[:total])
    while count := min(CHUNK, total - len(index)):
        starts, others = generator.integers(len(real), size=(2, count))
        derived = real[starts] + generator.random((count, 1), "f4") * steps(starts)
        derived += steps(others) / 2
        index.add(derived / np.linalg.norm(derived, axis=1, keepdims=True))
    index.organise()


def approximate(folder: Path, queries: Vectors) -> tuple[float, Any]:
    index = VectorIndex(folder, queries.shape[1])
    index.search(queries[-1:], K)
    return each(lambda query: index.search(query, K), queries)


def exact(folder: Path, queries: Vectors) -> tuple[float, Any]:
    """What `IndexFlatIP` runs, with every vector in memory."""
    stored = np.fromfile(folder / "vectors.f32", "f4").reshape(-1, queries.shape[1])
    seconds, _ = each(
        lambda q: faiss.knn(q, stored, K, faiss.METRIC_INNER_PRODUCT)[1], queries[:40]
    )
    return seconds, faiss.knn(queries, stored, K, faiss.METRIC_INNER_PRODUCT)[1]


def each(search: Callable[[Vectors], Any], queries: Vectors) -> tuple[float, Any]:
    seconds, found = [], []
    for query in queries:
        started = time.perf_counter()
        found.append(search(query[None]))
        seconds.append(time.perf_counter() - started)
    return statistics.fmean(seconds), np.vstack(found)


def apart(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """In a process of its own, with its peak memory in GB. Mapped pages count."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result = process.submit(work, *arguments).result()
        usage = process.submit(resource.getrusage, resource.RUSAGE_SELF).result()
    return result, round(usage.ru_maxrss / 1e6, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--real", type=int, default=10_000, help="to embed, without --corpus")
    parser.add_argument("--vectors", type=int, default=1_770_000)
    parser.add_argument("--queries", type=int, default=1000)
    options = parser.parse_args()
    real = np.random.default_rng(0).permutation(
        apart(real_vectors, options.corpus, options.real)[0]
    )
    queries, real = real[: options.queries], real[options.queries :]
    with tempfile.TemporaryDirectory() as name:
        started = time.monotonic()
        _, build_gb = apart(build, Path(name), real, options.vectors)
        build_seconds = time.monotonic() - started
        (exact_seconds, truth), _ = apart(exact, Path(name), queries)
        (seconds, found), search_gb = apart(approximate, Path(name), queries)
    recall = np.mean([np.isin(*pair) for pair in zip(truth, found, strict=True)])
    figures = {
        "vectors": options.vectors,
        "real": min(len(real), options.vectors),
        "recall_at_5": round(float(recall), 4),
        "ratio": round(exact_seconds / seconds, 1),
        "ms": round(1000 * seconds, 3),
        "exact_ms": round(1000 * exact_seconds, 1),
        "build_seconds": round(build_seconds),
        "build_gb": build_gb,
        "search_gb": search_gb,
    }
    print(json.dumps(figures))
