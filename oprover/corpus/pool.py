"""What an iteration rolls out: the run's unproved pool, and proved theorems for practice."""

import random
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from oprover.corpus.library import LibrarySettings
from oprover.corpus.selection import Mask
from oprover.corpus.store import Corpus
from oprover.prover.goal import Goal

FOUND_IN_RUN = "evolve"


def pool_goals(corpus: Corpus) -> list[Goal]:
    """A run's statements that came with no proof, whether or not it has found one since."""
    return corpus.goals(corpus.statements.take(np.flatnonzero(~_is_given(corpus)).tolist()))


def practice_goals(corpus: Corpus, count: int, library: LibrarySettings, seed: int) -> list[Goal]:
    """A library's come as its pool does, several from each file, since Lean must read the file."""
    if not count:
        return []
    statements, generator = corpus.statements, random.Random(seed)
    is_mined = statements.column("library_rank").is_valid().to_numpy()
    is_near = statements.column("start").to_numpy() <= library.max_context_characters
    sources = statements.column("source").to_pylist()
    files: dict[object, list[int]] = {}
    for place in np.flatnonzero(_is_given(corpus) & (is_near | ~is_mined)).tolist():
        files.setdefault(sources[place] if is_mined[place] else place, []).append(place)
    drawn = (
        place
        for places in generator.sample(list(files.values()), len(files))
        for place in generator.sample(places, min(len(places), library.pool.per_file))
    )
    return corpus.goals(statements.take(sorted(islice(drawn, count))))


def _is_given(corpus: Corpus) -> Mask:
    """Which of a run's statements came with a proof."""
    mask = np.zeros(len(corpus.statements), bool)
    for batch in corpus.proofs.batches(columns=["statement", "origin"]):
        given = batch["statement"].filter(pc.not_equal(batch["origin"], FOUND_IN_RUN))
        mask[corpus.statements.find(given.to_pylist())] = True
    return mask
