"""Lessons from other theorems' proofs, which Lean tries on a theorem of the corpus.

A small model cannot recall the lemma names in a theorem's own proof. It can learn to copy a
reference, to pick among common proofs, and to pick another when Lean objects.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from lean_repl import Checker, Status, Verdict
from oprover.corpus.lessons import Lesson, taught_reply
from oprover.corpus.trajectories import Turn
from oprover.problems.lexer import tokens
from oprover.problems.theorem import proofs_in
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.prover.prompt import State, Template
from oprover.prover.reply import parse_reply
from oprover.tasks import together

_PUNCTUATION = ("(", ")", ";")
_COMMON_PROOFS = 16
_TAUGHT, _MISTAKES = 2, 2
"""For each theorem: proofs shown as a first round, and failures shown with their repair."""


def proofs_of(codes: Iterable[str]) -> list[str]:
    """What follows each statement, the commonest first, and each in its shortest spelling."""
    spellings = defaultdict(list)
    for proof in proofs_in(codes):
        words = tuple(token for token in tokens(proof) if token not in _PUNCTUATION)
        spellings[words].append(proof)
    return [min(same, key=len) for same in sorted(spellings.values(), key=len, reverse=True)]


async def try_proof(
    goal: Goal, proof: str, checker: Checker, template: Template
) -> tuple[str, str, Verdict]:
    """The reply that gives another theorem's proof, its code, and Lean's verdict on that."""
    reply = taught_reply(template, goal, goal.statement + proof)
    code = parse_reply(reply).code
    return reply, code, await checker.check(goal.problem, goal.attempt(code))


async def borrowed_lessons(
    goals: Sequence[Goal],
    references: Sequence[Sequence[str]],
    library: Iterable[str],
    checker: Checker,
    template: Template,
    seed: int,
    failures: Mapping[str, Sequence[Turn]] | None = None,
) -> list[Lesson]:
    """The goals of one file must be together and in order, so that Lean reads it once.

    `failures` are a model's own, by goal. They are the first to be shown with their repair.
    """
    common, taught = proofs_of(library)[:_COMMON_PROOFS], dict[str, list[Lesson]]()
    by_file = groupby(zip(goals, references, strict=True), key=lambda pair: _file_of(pair[0]))
    files = (list(pairs) for _, pairs in by_file)

    async def teach(goal: Goal, near: Sequence[str]) -> list[Lesson]:
        failed = (failures or {}).get(goal.name, ())
        wrong = [State.of(goal, near, turn.code, turn.feedback) for turn in failed]
        right, own = [], proofs_of(near)
        for proof in dict.fromkeys([*own, *common]):
            reply, code, verdict = await try_proof(goal, proof, checker, template)
            if verdict.verified:
                right.append(reply)
            elif verdict.status is Status.REJECTED:
                wrong.append(State.of(goal, near, code, verdict.feedback))
            if len(right) >= _TAUGHT and wrong:
                break
        generator, right = random.Random(f"{seed} {goal.name}"), right[:_TAUGHT]
        # The likeliest mistakes are those that come first.
        mistakes = generator.sample(wrong[: 3 * _MISTAKES], min(_MISTAKES, len(wrong)))
        return [
            *(Lesson(goal.name, State.of(goal, near), reply) for reply in right),
            *(Lesson(goal.name, state, generator.choice(right)) for state in mistakes if right),
        ]

    async def lane() -> None:
        for file in files:
            for goal, near in file:
                taught[goal.name] = await teach(goal, near)
                bar.update()

    with progress("Trying other theorems' proofs", total=len(goals)) as bar:
        await together(lane() for _ in range(checker.workers))
    return [lesson for goal in goals for lesson in taught[goal.name]]


def _file_of(goal: Goal) -> str:
    """A dataset's rows share a header, and nothing that would keep them on one worker."""
    return goal.name if goal.library_rank is None else goal.source
