"""Lessons from successful rollouts."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from pydantic import NonNegativeInt, PositiveInt
from rapidfuzz.distance import Indel

from oprover.corpus.lessons import Lesson
from oprover.corpus.rows import Provenance, Repair, identify
from oprover.corpus.trajectories import Trajectories
from oprover.prover.goal import Goal
from oprover.prover.prompt import State
from oprover.settings import Settings


class RepairFilter(Settings):
    max_feedback_tokens: PositiveInt = 8000
    min_edit_tokens: NonNegativeInt = 3
    """Tokens deleted plus tokens inserted."""


def repairs(
    theorem: Trajectories,
    limits: RepairFilter,
    encode: Callable[[str], Sequence[object]],
    provenance: Provenance,
) -> Iterator[Repair]:
    """Each step from one round of a successful rollout to the next that passes the filters.

    Those with the same attempt, feedback and new attempt have the same id.
    """
    for rollout in theorem.rollouts:
        for before, after in pairwise(rollout.rounds if rollout.proof else ()):
            if (
                before.well_formed
                and after.well_formed
                and len(encode(before.feedback)) <= limits.max_feedback_tokens
                and Indel.distance(encode(before.code), encode(after.code))
                >= limits.min_edit_tokens
            ):
                yield Repair(
                    id=identify(before.code, before.feedback, after.code),
                    statement=theorem.name,
                    references=theorem.references,
                    attempt=before.code,
                    feedback=before.feedback,
                    reply=after.reply,
                    **provenance,
                )


def repair_lesson(repair: Repair, goal: Goal) -> Lesson:
    state = State.of(goal, repair.references, repair.attempt, repair.feedback)
    return Lesson(goal.name, state, repair.reply)


def first_tries(theorem: Trajectories, goal: Goal) -> list[Lesson]:
    """Each distinct verified reply, as the answer to a first round."""
    replies: dict[str, str] = {}
    for rollout in theorem.rollouts:
        if rollout.proof and (last := rollout.rounds[-1]).well_formed:
            replies.setdefault(last.code, last.reply)
    state = State.of(goal, theorem.references)
    return [Lesson(goal.name, state, reply) for reply in replies.values()]
