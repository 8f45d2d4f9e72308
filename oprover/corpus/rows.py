"""The rows of a corpus. Each class is the schema of a Parquet table."""

import hashlib
from dataclasses import dataclass
from typing import TypedDict

from oprover.corpus.trajectories import Turn


def identify(*parts: object) -> str:
    """An id made from a row's content, so that adding the row again adds nothing."""
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=10).hexdigest()


class Provenance(TypedDict, total=False):
    origin: str
    licence: str | None
    lean_version: str | None
    policy: str | None


@dataclass(frozen=True, kw_only=True)
class Row:
    id: str
    """Unique in its table."""
    origin: str
    """The dataset, file, library or job that it came from."""
    licence: str | None = None
    lean_version: str | None = None
    policy: str | None = None
    """The model that made it."""


@dataclass(frozen=True, kw_only=True)
class Source(Row):
    """A Lean file, or the start of one."""

    name: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Statement(Row):
    name: str
    source: str
    start: int
    """The source's text up to here is the statement's context."""
    text: str
    informal: str | None = None
    library_rank: int | None = None
    elaborated: str | None = None
    """Lean's own fingerprint of a mined theorem."""
    duplicate_of: str | None = None
    """An earlier statement. A proof is always of the very text that it was checked against."""


@dataclass(frozen=True, kw_only=True)
class Proof(Row):
    statement: str
    code: str
    """The whole theorem, with any helpers."""
    trusted: bool = False
    """Taken on its publisher's word, and not checked here."""
    reply: str | None = None
    """All that its model said."""


@dataclass(frozen=True, kw_only=True)
class Rollout(Row):
    statement: str
    references: tuple[str, ...]
    rounds: tuple[Turn, ...]
    proved: bool


@dataclass(frozen=True, kw_only=True)
class Repair(Row):
    statement: str
    references: tuple[str, ...]
    attempt: str
    feedback: str
    reply: str


@dataclass(frozen=True, kw_only=True)
class Label(Row):
    """Its id is its statement's."""

    domain: str
    level: str


@dataclass(frozen=True, kw_only=True)
class Flag(Row):
    """Takes a statement out of the pool, the memory and exports."""

    statement: str
    reason: str
    """`benchmark`, `false` or `vacuous`."""
    evidence: str
    """The benchmark's problem, or a verified proof."""


@dataclass(frozen=True, kw_only=True)
class BenchmarkProblem(Row):
    name: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Document(Row):
    """Text for pretraining."""

    text: str
    score: float
    similarity: float
