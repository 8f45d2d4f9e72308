"""Where a run stands: its events, folded."""

import re
from dataclasses import dataclass, field
from typing import Any

from oprover.agent.events import (
    Closed,
    Configured,
    Done,
    Ended,
    Event,
    Key,
    Keyed,
    Spent,
    Started,
    Told,
)

LEAN = ".lean"
PLANNER = "planner"

_SUMMARY_CHARACTERS = 160


@dataclass
class Step:
    number: int
    whiteboard: str
    """As this step left it."""
    events: dict[Key, Keyed] = field(default_factory=dict)
    feedback: list[str] = field(default_factory=list)
    """What the user said while it ran."""
    closed: Closed | None = None


@dataclass
class RunState:
    inputs: Started = field(default_factory=lambda: Started(""))
    settings: dict[str, Any] = field(default_factory=dict)
    whiteboard: str = ""
    items: dict[str, str] = field(default_factory=dict)
    proof: str | None = None
    lean_proof: str | None = None
    steps: list[Step] = field(default_factory=lambda: [Step(1, "")])
    """The last is under way."""
    tokens: int = 0
    seconds: float = 0
    ended: Ended | None = None
    discussion: str = ""
    """The last that was written."""

    @property
    def is_complete(self) -> bool:
        return bool(self.proof and (self.lean_proof or not self.inputs.lean))

    @property
    def is_proved(self) -> bool:
        """Given a Lean statement, only Lean's word counts."""
        return bool(self.lean_proof if self.inputs.lean else self.proof)

    def item(self, slug: str) -> str | None:
        """Its whole name, which the model may give without `.lean`."""
        slug = slug.strip().lower()
        return next((name for name in (slug, slug + LEAN) if name in self.items), None)

    def apply(self, event: Event) -> None:
        step = self.steps[-1]
        match event:
            case Started():
                self.inputs, self.proof = event, event.given_proof
            case Configured():
                self.settings, self.ended = event.settings, None
            case Spent():
                self.tokens += event.tokens
                self.seconds += event.seconds
            case Told():
                step.feedback.append(event.text)
            case Ended():
                self.ended, self.discussion = event, event.discussion
            case Closed():
                step.closed = event
                self.steps.append(Step(step.number + 1, self.whiteboard))
            case _:
                step.events[event.key] = event
        if isinstance(event, Done):
            if event.whiteboard is not None:
                self.whiteboard = step.whiteboard = event.whiteboard
            for name, content in event.items.items():
                self.items[name] = content
                if not content:
                    del self.items[name]
            self.proof = event.proof or self.proof
            self.lean_proof = event.lean_proof or self.lean_proof


def summary_of(content: str) -> str:
    first = content.lstrip().partition("\n")[0]
    return re.sub(r"^(?:#+|--|/-[-!]?)\s*|\s*-/$", "", first)[:_SUMMARY_CHARACTERS]
