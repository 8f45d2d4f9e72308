"""The way into a corpus: it marks duplicates, and flags what a registered benchmark asks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from oprover.corpus.benchmarks import Benchmarks
from oprover.corpus.keys import KeyIndex
from oprover.corpus.prints import NEAR, CorpusPrints, Prints, prints_of, similarity
from oprover.corpus.rows import BenchmarkProblem, Flag, Row, Source, Statement, identify
from oprover.corpus.store import Corpus


class Intake:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._prints = CorpusPrints(corpus)
        self._meanings, self._nears = KeyIndex(), KeyIndex()
        self._benchmarks = Benchmarks([])

    def add(self, rows: Sequence[Row], jobs: Mapping[str, Any] | None = None) -> Counter[str]:
        """Like `Corpus.add`. A statement's source must be among the rows."""
        corpus = self.corpus
        others = [row for row in rows if not isinstance(row, Statement)]
        # All under the lock, so that two writers cannot both add the first of a kind.
        with corpus.locked():
            new = corpus.statements.unseen([row for row in rows if isinstance(row, Statement)])
            sources = [row for row in others if isinstance(row, Source)]
            prints = prints_of(new, {row.id: row.text for row in sources})
            problems = corpus.benchmarks.unseen(
                [r for r in rows if isinstance(r, BenchmarkProblem)]
            )
            if len(self._benchmarks) != len(corpus.benchmarks) + len(problems):
                self._benchmarks = Benchmarks([*corpus.benchmarks, *problems])
            matches = [(new[index].id, found) for index, found in self._benchmarks.among(prints)]
            matches += _shown_by(new, sources, self._benchmarks)
            flags = _flags([*matches, *self._earlier_matches(problems)])
            marked = self._marked(new, prints)
            added = corpus.add([*others, *marked, *flags], jobs)
            if new:
                self._prints.remember(corpus.statements.parts[-1].path, prints)
        added["duplicates"] = sum(bool(row.duplicate_of) for row in marked)
        added["statements"] -= added["duplicates"]
        return added

    def _earlier_matches(
        self, problems: Sequence[BenchmarkProblem]
    ) -> Iterator[tuple[str, BenchmarkProblem]]:
        if problems:
            matches = dict((benchmarks := Benchmarks(problems)).among(self._prints.current()))
            statements = self.corpus.statements.take(list(matches))
            yield from zip((row.id for row in statements), matches.values(), strict=True)
            yield from _shown_by(self.corpus.statements, self.corpus.sources, benchmarks)

    def _marked(self, new: list[Statement], prints: Prints) -> list[Statement]:
        if not new:
            return []
        known = self._prints.current()
        for index, key in ((self._meanings, "meaning"), (self._nears, "near")):
            index.add(known[key][len(index) :])
        own = np.arange(len(known), len(known) + len(new))
        same = self._meanings.with_keys(prints["meaning"]).find(prints["meaning"])
        alike = self._nears.with_keys(prints["near"]).find(prints["near"])
        sketches = prints["sketch"][(alike - len(known)).clip(0)]
        sketches[alike < len(known)] = known["sketch"][alike[alike < len(known)]]
        is_near = similarity(sketches, prints["sketch"]) >= NEAR
        originals = np.where(is_near & (same == own), alike, same)
        earlier = np.unique(originals[originals < len(known)])
        ids = dict(zip(own.tolist(), (row.id for row in new), strict=True))
        ids |= zip(earlier.tolist(), self.corpus.statements.ids(earlier), strict=True)
        return [
            row if ids[original] == row.id else replace(row, duplicate_of=ids[original])
            for row, original in zip(new, originals.tolist(), strict=True)
        ]


def _shown_by(
    statements: Iterable[Statement], sources: Iterable[Source], benchmarks: Benchmarks
) -> Iterator[tuple[str, BenchmarkProblem]]:
    """Those whose context, which prompts and exports show, holds a problem."""
    # A mined file has a name, and is never shown.
    leaks = {
        one.id: at for one in sources if not one.name and (at := benchmarks.first_in(one.text))
    }
    for row in statements if leaks else ():
        if (leak := leaks.get(row.source)) and leak[0] < row.start:
            yield row.id, leak[1]


def _flags(matches: Iterable[tuple[str, BenchmarkProblem]]) -> list[Flag]:
    return [
        Flag(
            id=identify(statement, "benchmark"),
            origin=problem.origin,
            statement=statement,
            reason="benchmark",
            evidence=problem.name,
        )
        for statement, problem in matches
    ]
