"""What became of one problem."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest

from lean_repl import Reason, Status
from oprover.prover.rollout import Rollout


class Standing(StrEnum):
    SOLVED = "solved"
    UNSOLVED = "unsolved"
    FALSE = "false"
    DOES_NOT_COMPILE = "does_not_compile"
    UNKNOWN = "unknown"
    """Unsolved, and the checker could not judge some attempt."""


@dataclass(frozen=True)
class Try:
    reply: str
    tokens: int
    reason: Reason
    feedback: str
    credit: str | None
    """Who solved the problem in this round, if anyone did."""


type Tries = tuple[Try, ...]


def tries_of(rollout: Rollout) -> Tries:
    return tuple(
        Try(
            round.sample.text,
            round.sample.tokens,
            round.verdict.reason,
            round.verdict.feedback,
            round.solution.credit if round.solution else None,
        )
        for round in rollout.rounds
    )


def is_unknown(tries: Tries) -> bool:
    return tries[-1].reason.status is Status.UNKNOWN


@dataclass(frozen=True)
class Result:
    name: str
    problem: str
    standing: Standing
    seconds: float
    is_updated: bool = False
    """Whether its notation had to be brought up to date."""
    credit: str | None = None
    proof: str = ""
    """Of the problem or, if that is false, of its negation."""
    feedback: str = ""
    references: tuple[str, ...] = ()
    rollouts: tuple[Tries, ...] = ()
    cut_off_rollouts: int = 0

    @property
    def tokens(self) -> int:
        return sum(one.tokens for tries in self.rollouts for one in tries)

    @property
    def unknown_rollouts(self) -> int:
        return sum(map(is_unknown, self.rollouts))

    def telling_rollouts(self, count: int) -> list[Tries]:
        """As many that solved it as that did not, where there are both."""
        kinds = ([t for t in self.rollouts if bool(t[-1].credit) == won] for won in (True, False))
        return [tries for pair in zip_longest(*kinds) for tries in pair if tries][:count]

    def solving_rounds(self, samples: int) -> list[int]:
        """For each sample that solved it, in which round. If no model was needed, all did."""
        if self.standing is Standing.SOLVED and not self.rollouts:
            return [1] * samples
        return [len(tries) for tries in self.rollouts if tries[-1].credit]
