"""What a corpus holds."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from oprover.corpus import selection
from oprover.corpus.rows import Statement
from oprover.corpus.store import Corpus
from oprover.corpus.table import Table


def stats(corpus: Corpus) -> dict[str, Any]:
    is_first = ~selection.is_duplicate(corpus)
    proved, flagged = selection.is_proved(corpus), selection.is_flagged(corpus)
    return {
        "snapshot": corpus.snapshot,
        "statements": int(is_first.sum()),
        "duplicates": int((~is_first).sum()),
        "proved": int((is_first & proved).sum()),
        "pool": int((is_first & ~proved & ~flagged).sum()),
        "proofs": len(corpus.proofs),
        "trusted_proofs": tally(corpus.proofs, "trusted").get(True, 0),
        "trajectories": len(corpus.trajectories),
        "repairs": len(corpus.repairs),
        "documents": len(corpus.documents),
        "flagged": tally(corpus.flags, "reason"),
        "benchmarks": tally(corpus.benchmarks, "origin"),
        "origins": tally(corpus.statements, "origin"),
        "licences": tally(corpus.statements, "licence"),
        "model_labelled_domains": tally(corpus.labels, "domain"),
        "model_labelled_levels": tally(corpus.labels, "level"),
    }


def removed(corpus: Corpus) -> Iterator[dict[str, str]]:
    """Each statement that is flagged or is a duplicate, and why."""
    for batch in corpus.flags.batches():
        flags = corpus.flags.decode(batch)
        for flag, row in zip(
            flags, corpus.statements.get([f.statement for f in flags]), strict=True
        ):
            named = f"{flag.origin}: " * (flag.reason == "benchmark")
            yield _removal(row, flag.reason, named + flag.evidence)
    for batch in corpus.statements.batches():
        rows = corpus.statements.decode(batch.filter(batch["duplicate_of"].is_valid()))
        firsts = corpus.statements.get([str(row.duplicate_of) for row in rows])
        for row, first in zip(rows, firsts, strict=True):
            yield _removal(row, "duplicate", f"{first.origin}: {first.name}")


def _removal(row: Statement, reason: str, evidence: str) -> dict[str, str]:
    known = {"id": row.id, "name": row.name, "origin": row.origin, "statement": row.text}
    return known | {"reason": reason, "evidence": evidence}


def tally(table: Table[Any], column: str) -> dict[Any, int]:
    counts: Counter[Any] = Counter()
    for found in table.column(column).value_counts().to_pylist():
        counts["unknown" if found["values"] is None else found["values"]] += found["counts"]
    return dict(counts.most_common())
