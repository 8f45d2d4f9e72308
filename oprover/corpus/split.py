"""A run's corpus from a snapshot of the user's: proofs to learn, a pool and held-out theorems."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from oprover.corpus import selection
from oprover.corpus.benchmarks import Benchmarks
from oprover.corpus.pool import FOUND_IN_RUN
from oprover.corpus.prints import CorpusPrints
from oprover.corpus.rows import Proof, Row, Statement
from oprover.corpus.selection import Mask
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.problems.lexer import may_hold_theorem, tokens
from oprover.problems.theorem import theorems
from oprover.settings import Settings

_ROWS_AT_ONCE = 50_000

type _File = tuple[str, list[int]]
"""Its text, and the positions of its statements."""

log = logging.getLogger(__name__)


class CorpusSettings(Settings):
    path: Path
    snapshot: str | None = None
    """By default the newest."""
    held_out: PositiveInt = 200
    pool: PositiveInt = 600
    """Unproved statements come first. If they are too few, some proofs are hidden."""


def split_corpus(settings: CorpusSettings, corpus: Corpus, held_out: Corpus, seed: int) -> str:
    """Returns the name of the snapshot that it read."""
    whole = Corpus.existing(settings.path, settings.snapshot)
    kinds, shapes = selection.originals(whole), CorpusPrints(whole).current()["shape"]
    is_fit, is_proved = ~selection.is_flagged(whole), selection.is_proved(whole)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(kinds == np.arange(len(kinds))))

    def like(chosen: list[int]) -> Mask:
        return np.isin(kinds, kinds[np.isin(shapes, shapes[chosen])])

    if (available := int(is_fit[order].sum())) < 2 * settings.held_out:
        raise UserError(
            f"{settings.path} has {available} statements to train on: "
            f"set corpus.held_out to at most half of that"
        )
    shown = list(_shown_files(whole))
    hidden = _from_the_ends(whole, shown, order[is_fit[order]])[: settings.held_out].tolist()
    secrets = whole.statements.take(hidden)
    is_fit &= ~like(hidden) & ~_showing(whole, shown, secrets)
    if left_out := available - len(hidden) - int(is_fit[order].sum()):
        log.warning("Left out %d statements that restate or show a held-out one", left_out)
    unproved, proved = (order[(is_fit & mask)[order]].tolist() for mask in (~is_proved, is_proved))
    pool = (unproved + proved[: len(proved) // 2])[: settings.pool]

    _copy(whole, held_out, secrets, list(whole.benchmarks))
    _copy(whole, corpus, whole.statements.take(sorted(pool)), [])
    _copy_proofs(whole, corpus, is_fit & ~like(pool), secrets)
    return str(whole.snapshot)


def _from_the_ends(
    whole: Corpus, shown: list[_File], order: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Each file keeps its turns, and gives its last theorems first: no other prompt shows those."""
    files, starts = np.arange(len(whole.statements)), whole.statements.column("start").to_numpy()
    by_opening: dict[str, int] = {}
    for text, places in shown:
        # A file in which a proof fails is stored in several forms, that all begin alike.
        if found := theorems(text):
            opening = found[0].context + found[0].statement
            files[places] = by_opening.setdefault(opening, places[0])
    turned = np.empty_like(order)
    turned[files[order].argsort(kind="stable")] = order[np.lexsort((-starts[order], files[order]))]
    return turned


def _showing(whole: Corpus, shown: list[_File], secrets: list[Statement]) -> Mask:
    """The statements whose prompts would hold one of these, as part of their context."""
    starts = whole.statements.column("start").to_numpy()
    mask = np.zeros(len(starts), bool)
    for text, places in shown:
        found = (text.find(row.text) for row in secrets)
        mask[places] = starts[places] > min((at for at in found if at >= 0), default=len(text))
    return mask


def _shown_files(whole: Corpus) -> Iterator[_File]:
    """The contexts that prompts show and that may hold theorems."""
    is_mined = whole.statements.column("library_rank").is_valid().to_numpy()
    places = defaultdict(list)
    for place, source in enumerate(whole.statements.column("source").to_pylist()):
        if not is_mined[place]:
            places[source].append(place)
    for source in whole.sources:
        if source.id in places and may_hold_theorem(source.text):
            yield source.text, places[source.id]


def _copy_proofs(whole: Corpus, corpus: Corpus, is_taught: Mask, secrets: list[Statement]) -> None:
    # A proof that cites a held-out theorem would make Lean's feedback spell that theorem out.
    names = {row.name.rpartition(".")[2] for row in secrets if row.library_rank is not None}
    benchmarks = Benchmarks(list(whole.benchmarks))

    def is_clean(proof: Proof) -> bool:
        cites = names and not names.isdisjoint(word.lstrip(".") for word in tokens(proof.code))
        return not cites and not benchmarks.are_lemmas_of(proof.code)

    for start in range(0, len(whole.proofs), _ROWS_AT_ONCE):
        proofs = whole.proofs.take(range(start, min(start + _ROWS_AT_ONCE, len(whole.proofs))))
        is_wanted = is_taught[whole.statements.find([proof.statement for proof in proofs])]
        kept = [
            # What another run found is, to this one, given.
            replace(proof, origin="corpus", policy=f"corpus/{proof.policy}")
            if proof.origin == FOUND_IN_RUN
            else proof
            for proof, wanted in zip(proofs, is_wanted, strict=True)
            if wanted and is_clean(proof)
        ]
        _copy(whole, corpus, whole.statements.get([proof.statement for proof in kept]), kept)


def _copy(whole: Corpus, to: Corpus, statements: list[Statement], others: Sequence[Row]) -> None:
    sources = whole.sources.get(list({row.source: None for row in statements}))
    to.add([*sources, *(replace(row, duplicate_of=None) for row in statements), *others])
