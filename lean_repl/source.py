"""Lean source text, and places in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

BOM = "\ufeff"
STEP_MARK = "have oprover_step := True.intro"
"""Put this tactic before one step of an attempt that has other holes. The reason `sorry` then says
that the step is sound, and `conditional` that it rests on an open hole."""


def normalize(text: str) -> str:
    """The text as the checker reads it: no byte-order mark, and LF line ends."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", " ")


@dataclass(frozen=True)
class Span:
    """A range of characters in normalized text."""

    start: int
    stop: int

    def of(self, text: str) -> str:
        return text[self.start : self.stop]


@dataclass(frozen=True)
class Hole:
    span: Span
    is_tactic: bool


@dataclass(frozen=True)
class Declaration:
    """A command that holds a `sorry`. Its proof starts where its statement ends, at `:=`."""

    name: str
    span: Span
    proof: Span
    holes: tuple[Hole, ...]
    lacks_data: bool
    """Whether a hole stands for a value, and not for a proof."""
    arity: int
    """How many binders its type starts with, those of its section included."""


@dataclass(frozen=True)
class Definition:
    name: str
    is_own: bool
    """Whether the problem's own file declares it."""
    is_recursive: bool


class Offsets:
    """Turns Lean's offsets, which count UTF-8 bytes, into Python's."""

    def __init__(self, text: str) -> None:
        self._bytes = text.encode(errors="replace")
        # Counting from the offset before keeps a pass over a long file linear.
        self._byte = self._character = 0

    def index(self, byte: int) -> int:
        low, high = sorted((self._byte, byte))
        distance = len(self._bytes[low:high].decode())
        self._character += distance if byte > self._byte else -distance
        self._byte = byte
        return self._character

    def span(self, reply: Mapping[str, Any]) -> Span:
        return Span(self.index(reply["start"]), self.index(reply["stop"]))
