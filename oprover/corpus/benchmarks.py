"""Recognises the problems of registered benchmarks, also where they are restated."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from oprover.corpus.prints import NEAR, Prints, prints_of_texts, similarity
from oprover.corpus.rows import BenchmarkProblem
from oprover.problems.fingerprint import fingerprint
from oprover.problems.lexer import may_hold_theorem
from oprover.problems.theorem import statements_in, theorems


class Benchmarks:
    """Looser than the test for duplicates: to lose a theorem costs less than to leak one."""

    def __init__(self, problems: Sequence[BenchmarkProblem]) -> None:
        self._problems = problems
        self._prints = prints_of_texts([problem.text for problem in problems])

    def __len__(self) -> int:
        return len(self._problems)

    def among(self, prints: Prints) -> Iterator[tuple[int, BenchmarkProblem]]:
        """The index of each statement that is one of the problems, with that problem."""
        own = self._prints
        may_be = np.isin(prints["facts"], own["facts"]) | np.isin(prints["bag"], own["bag"])
        for index in np.flatnonzero(may_be).tolist():
            found = prints[index]
            scores = (own["bag"] == found["bag"]).astype(float)
            alike = own["facts"] == found["facts"]
            scores[alike] += similarity(own["sketch"][alike], found["sketch"])
            scores += own["shape"] == found["shape"]
            if scores.max() >= NEAR:
                yield index, self._problems[int(scores.argmax())]

    def first_in(self, source: str) -> tuple[int, BenchmarkProblem] | None:
        """The first problem that a Lean text declares, and where."""
        if not self or not may_hold_theorem(source):
            return None
        found = theorems(source)
        matches = self.among(prints_of_texts([one.statement for one in found]))
        return next(((found[index].start, problem) for index, problem in matches), None)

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
