"""The one prompt builder, for every round of rollouts, SFT, RL and inference."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oprover.policy.base import Message
from oprover.prover.goal import SKETCH, Goal
from oprover.prover.macros import Macros

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class State:
    """All that a round is conditioned on."""

    context: str
    statement: str
    sketch: str
    references: tuple[str, ...]
    attempt: str = ""
    feedback: str = ""

    @classmethod
    def of(
        cls, goal: Goal, references: Sequence[str], attempt: str = "", feedback: str = ""
    ) -> State:
        return cls(goal.shown_context, goal.statement, SKETCH, tuple(references), attempt, feedback)


class Template:
    """A Jinja file with the macros `prompt` and `reply`, and perhaps `system`."""

    def __init__(self, name_or_path: str) -> None:
        self._macros = Macros(name_or_path, {p.stem: p for p in _TEMPLATES.glob("*.jinja")})
        self.source = self._macros.source
        self.messages(State("context", "statement", "sketch", ("proof",), "code", "feedback"))
        self.reply("plan", "statement", "proof")

    def messages(self, state: State) -> list[Message]:
        asked = Message(role="user", content=self._macros("prompt", **vars(state)))
        if hasattr(self._macros.module, "system"):
            return [Message(role="system", content=self._macros("system")), asked]
        return [asked]

    def reply(self, plan: str, statement: str, proof: str) -> str:
        """The reply that a model should give, where `statement + proof` is a verified theorem."""
        return self._macros("reply", plan=plan, statement=statement, proof=proof)


@dataclass(frozen=True)
class Prompter:
    template: Template
    max_tokens: int
    count_tokens: Callable[[Sequence[Message]], int]

    def __call__(self, state: State) -> list[Message]:
        """A prompt within `max_tokens`, unless the statement alone is longer.

        It loses references first, then the start of the context, then the end of the feedback and
        of the attempt.
        """
        for shorten in (_references, _context, _feedback, _attempt):
            if self._fits(state):
                break
            state = self._shortened(*shorten(state))
        return self.template.messages(state)

    def _fits(self, state: State) -> bool:
        return self.count_tokens(self.template.messages(state)) <= self.max_tokens

    def _shortened(self, most: int, without: Callable[[int], State]) -> State:
        if not most or not self._fits(without(most)):
            return without(most)
        return without(bisect_left(range(most), True, lo=1, key=lambda n: self._fits(without(n))))


type _Shortening = tuple[int, Callable[[int], State]]
"""How many pieces a part has, and the state without some of them."""


def _references(state: State) -> _Shortening:
    count = len(state.references)
    return count, lambda n: replace(state, references=state.references[: count - n])


def _context(state: State) -> _Shortening:
    lines = state.context.splitlines(keepends=True)
    return len(lines), lambda n: replace(state, context="".join(lines[n:]))


def _feedback(state: State) -> _Shortening:
    lines = state.feedback.splitlines(keepends=True)
    return len(lines), lambda n: replace(state, feedback="".join(lines[: len(lines) - n]))


def _attempt(state: State) -> _Shortening:
    lines = state.attempt.splitlines(keepends=True)
    return len(lines), lambda n: replace(state, attempt="".join(lines[: len(lines) - n]))
