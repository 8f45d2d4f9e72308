"""Recognises the problems of registered benchmarks, also where they are restated."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from oprover.corpus.prints import NEAR, Prints, prints_of_texts, similarity
from oprover.corpus.rows import BenchmarkProblem
from oprover.problems.fingerprint import fingerprint
from oprover.problems.theorem import statements_in


class Benchmarks:
    """Looser than the test for duplicates: only the numbers and the relations must be the same."""

    def __init__(self, problems: Sequence[BenchmarkProblem]) -> None:
        self._problems = problems
        self._prints = prints_of_texts([problem.text for problem in problems])

    def __len__(self) -> int:
        return len(self._problems)

    def among(self, prints: Prints) -> Iterator[tuple[int, BenchmarkProblem]]:
        """The index of each statement that is one of the problems, with that problem."""
        own = self._prints
        for index in np.flatnonzero(np.isin(prints["facts"], own["facts"])).tolist():
            found = prints[index]
            candidates = np.flatnonzero(own["facts"] == found["facts"])
            scores = similarity(own["sketch"][candidates], found["sketch"])
            scores += own["shape"][candidates] == found["shape"]
            if scores.max() >= NEAR:
                yield index, self._problems[int(candidates[scores.argmax()])]

    def are_stated_in(self, text: str) -> bool:
        return bool(self) and any(self.among(prints_of_texts(list(statements_in(text)))))

    def are_lemmas_of(self, proof: str) -> bool:
        return proof.count("theorem") + proof.count("lemma") > 1 and self.are_stated_in(proof)


def states_any(statements: Iterable[str], benchmarks: Benchmarks) -> Callable[[str], bool]:
    """A test of whether a document states one of these theorems, or a benchmark's problem."""
    shapes = {fingerprint(statement).shape for statement in statements}

    def test(document: str) -> bool:
        prints = prints_of_texts(list(statements_in(document)))
        return not shapes.isdisjoint(prints["shape"].tolist()) or any(benchmarks.among(prints))

    return test
