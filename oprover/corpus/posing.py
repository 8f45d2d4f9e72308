"""A theorem that was read as text, as the rows of a corpus."""

from functools import lru_cache

from oprover.corpus.rows import Provenance, Source, Statement, identify
from oprover.problems.theorem import Theorem


def rows_of(
    theorem: Theorem, name: str, informal: str, provenance: Provenance
) -> tuple[Source, Statement]:
    source = Source(id=_source_id(theorem.source), name="", text=theorem.source, **provenance)
    return source, Statement(
        id=identify(theorem.context, theorem.statement),
        name=name,
        source=source.id,
        start=theorem.start,
        text=theorem.statement,
        informal=informal or None,
        **provenance,
    )


@lru_cache(maxsize=1)  # A file comes with each of its theorems.
def _source_id(text: str) -> str:
    return identify(text)
