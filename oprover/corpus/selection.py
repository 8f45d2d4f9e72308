"""Which statements are fit for what. Each answer is a mask over their positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oprover.corpus.prints import CorpusPrints
from oprover.corpus.store import Corpus
from oprover.corpus.table import Table

type Mask = NDArray[np.bool_]


def mentioned_in(corpus: Corpus, table: Table[Any], column: str = "statement") -> Mask:
    mask = np.zeros(len(corpus.statements), bool)
    for batch in table.batches(columns=[column]):
        mask[corpus.statements.find(batch[column].unique().to_pylist())] = True
    return mask


def is_duplicate(corpus: Corpus) -> Mask:
    mask: Mask = corpus.statements.column("duplicate_of").is_valid().to_numpy()
    return mask


def is_flagged(corpus: Corpus) -> Mask:
    """A flag holds for the same statement in other words, but not for one that is only near it."""
    if not (mask := mentioned_in(corpus, corpus.flags)).any():
        return mask
    meanings = CorpusPrints(corpus).current()["meaning"]
    return np.isin(meanings, meanings[mask])


def is_proved(corpus: Corpus) -> Mask:
    if not (mask := mentioned_in(corpus, corpus.proofs)).any():
        return mask
    first = originals(corpus)
    return np.isin(first, first[mask])


def pool(corpus: Corpus) -> Mask:
    """What is left to prove."""
    return ~(is_duplicate(corpus) | is_flagged(corpus) | is_proved(corpus))


def originals(corpus: Corpus) -> NDArray[np.int64]:
    """For each statement, the position of the first of its kind."""
    earlier = corpus.statements.column("duplicate_of")
    first = np.arange(len(earlier))
    first[earlier.is_valid().to_numpy()] = corpus.statements.find(earlier.drop_null().to_pylist())
    while (first != first[first]).any():
        first = first[first]
    return first
