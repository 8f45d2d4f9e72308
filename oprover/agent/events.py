"""What happens in a run. All else is derived from these."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple


class Key(NamedTuple):
    """The same whenever a step is run, so that resuming finds what was done already."""

    step: int
    who: str
    part: str = ""


@dataclass(frozen=True)
class Call:
    """Of a worker's tool, or of a planner's action."""

    name: str
    arguments: dict[str, str] = field(default_factory=dict)
    fault: str = ""


@dataclass(frozen=True)
class Checked:
    """Lean code, and what became of it after what its worker had stored."""

    prefix: str
    code: str
    feedback: str
    is_verified: bool


class Ending(StrEnum):
    PROVED = "proved"
    OUT_OF_BUDGET = "out_of_budget"
    STUCK = "stuck"
    """Ten steps in a row had no usable action."""
    ERROR = "error"


@dataclass(frozen=True)
class Started:
    theorem: str
    lean: str | None = None
    given_proof: str | None = None
    kind: Literal["started"] = "started"


@dataclass(frozen=True)
class Configured:
    settings: dict[str, Any]
    kind: Literal["configured"] = "configured"


@dataclass(frozen=True)
class Spent:
    """Since the last of its kind. It is written while calls run, so a kill forgets little."""

    tokens: int
    seconds: float
    kind: Literal["spent"] = "spent"


@dataclass(frozen=True)
class Assigned:
    key: Key
    summary: str
    task: str
    """With the items that it cites."""
    kind: Literal["assigned"] = "assigned"


@dataclass(frozen=True)
class Said:
    key: Key
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    end: Literal["whole", "cut", "interrupted", "too_long"] = "whole"
    tokens: int = 0
    kind: Literal["said"] = "said"


@dataclass(frozen=True)
class Done:
    """The result of a call, together with all that it changed."""

    key: Key
    title: str
    text: str
    whiteboard: str | None = None
    items: dict[str, str] = field(default_factory=dict)
    """An empty one is deleted. A Lean item's name ends in `.lean`."""
    proof: str | None = None
    lean_proof: str | None = None
    stored: str = ""
    """What its worker's prefix gains."""
    checked: Checked | None = None
    is_interrupted: bool = False
    kind: Literal["done"] = "done"


@dataclass(frozen=True)
class Decided:
    key: Key
    is_accepted: bool
    kind: Literal["decided"] = "decided"


@dataclass(frozen=True)
class Told:
    """By the user, to the planner."""

    text: str
    kind: Literal["told"] = "told"


@dataclass(frozen=True)
class Closed:
    key: Key
    has_failed: bool = False
    kind: Literal["closed"] = "closed"


@dataclass(frozen=True)
class Ended:
    ending: Ending
    discussion: str
    cause: str = ""
    kind: Literal["ended"] = "ended"


Keyed = Assigned | Said | Done | Decided | Closed
Event = Started | Configured | Spent | Told | Ended | Keyed
