from collections.abc import Sequence
from typing import TypedDict

from oprover.corpus.trajectories import Trajectories


class Score(TypedDict):
    problems: int
    solved: int
    """Problems that at least one rollout proved."""
    rollouts: int
    verified_rollouts: int
    unknown_rollouts: int
    """Those that the checker could not judge. They are not among `rollouts`."""


def score(theorems: Sequence[Trajectories]) -> Score:
    successes = [theorem.successes for theorem in theorems]
    judged = sum(map(len, successes))
    return Score(
        problems=len(theorems),
        solved=sum(map(any, successes)),
        rollouts=judged,
        verified_rollouts=sum(map(sum, successes)),
        unknown_rollouts=sum(len(theorem.rollouts) for theorem in theorems) - judged,
    )
