"""Lessons from successful rollouts."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from pydantic import NonNegativeInt, PositiveInt
from rapidfuzz.distance import Indel

from oprover.corpus.lessons import Lesson
from oprover.corpus.store import Corpus
from oprover.corpus.trajectories import Trajectories
from oprover.prover.prompt import State
from oprover.settings import Settings


class RepairFilter(Settings):
    max_feedback_tokens: PositiveInt = 8000
    min_edit_tokens: NonNegativeInt = 3
    """Tokens deleted plus tokens inserted."""


def repairs(
    theorems: Iterable[Trajectories],
    corpus: Corpus,
    limits: RepairFilter,
    encode: Callable[[str], Sequence[int]],
) -> list[Lesson]:
    """Each step from one round of a successful rollout to the next that passes the filters."""
    lessons: dict[tuple[str, str, str], Lesson] = {}
    for theorem in theorems:
        goal = corpus.goal(theorem.name)
        for rollout in theorem.rollouts:
            for before, after in pairwise(rollout.rounds if rollout.proof else ()):
                if (
                    before.well_formed
                    and after.well_formed
                    and len(encode(before.feedback)) <= limits.max_feedback_tokens
                    and Indel.distance(encode(before.code), encode(after.code))
                    >= limits.min_edit_tokens
                ):
                    state = State.of(goal, theorem.references, before.code, before.feedback)
                    key = (before.code, before.feedback, after.code)
                    lessons.setdefault(key, Lesson(goal.name, state, after.reply))
    return list(lessons.values())


def first_tries(theorems: Iterable[Trajectories], corpus: Corpus) -> list[Lesson]:
    """Each distinct verified reply, as the answer to a first round."""
    lessons: dict[tuple[str, str], Lesson] = {}
    for theorem in theorems:
        state = State.of(corpus.goal(theorem.name), theorem.references)
        for rollout in theorem.rollouts:
            if rollout.proof and (last := rollout.rounds[-1]).well_formed:
                lessons.setdefault(
                    (theorem.name, last.code), Lesson(theorem.name, state, last.reply)
                )
    return list(lessons.values())
