"""Real names for those that a model made up."""

import re
from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import Indel

_UNKNOWN = re.compile(r"Unknown (?:identifier|constant) `([^`\n]+)`")
_MOST_UNKNOWN, _MOST_OFFERED, _CANDIDATES = 4, 4, 50
_LEAST_SIMILARITY = 0.6


def unknown_names(feedback: str) -> list[str]:
    return list(dict.fromkeys(_UNKNOWN.findall(feedback)))[:_MOST_UNKNOWN]


def nearest(name: str, known: Sequence[str]) -> list[str]:
    """A name in the wrong namespace is nearer than one that is misspelt."""
    last = name.rpartition(".")[2]
    alike = process.extract(
        name,
        known,
        scorer=Indel.normalized_similarity,
        limit=_CANDIDATES,
        score_cutoff=_LEAST_SIMILARITY,
    )
    suffix = f".{last}"
    moved = [one for one in known if one.endswith(suffix) or one == last]

    def distance(one: str) -> tuple[float, str]:
        own = Indel.normalized_distance(last, one.rpartition(".")[2])
        return own + Indel.normalized_distance(name, one) / 2, one

    return sorted({*moved, *(one for one, *_ in alike)} - {name}, key=distance)[:_MOST_OFFERED]


def renamed(code: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w.']){re.escape(old)}(?![\w'!?])", lambda _: new, code)
