"""Proved theorems for an iteration to try afresh, beside its pool."""

import random
from itertools import islice

import numpy as np

from oprover.corpus.library import LibrarySettings
from oprover.corpus.split import is_given
from oprover.corpus.store import Corpus
from oprover.prover.goal import Goal


def practice_goals(corpus: Corpus, count: int, library: LibrarySettings, seed: int) -> list[Goal]:
    """A library's come as its pool does, several from each file, since Lean must read the file."""
    if not count:
        return []
    statements, generator = corpus.statements, random.Random(seed)
    is_mined = statements.column("library_rank").is_valid().to_numpy()
    is_near = statements.column("start").to_numpy() <= library.max_context_characters
    sources = statements.column("source").to_pylist()
    files: dict[object, list[int]] = {}
    for place in np.flatnonzero(is_given(corpus) & (is_near | ~is_mined)).tolist():
        files.setdefault(sources[place] if is_mined[place] else place, []).append(place)
    drawn = (
        place
        for places in generator.sample(list(files.values()), len(files))
        for place in generator.sample(places, min(len(places), library.pool.per_file))
    )
    return corpus.goals(statements.take(sorted(islice(drawn, count))))
