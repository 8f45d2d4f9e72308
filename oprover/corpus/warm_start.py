"""The lessons that come before any rollout: the library's proofs, in the real prompt format."""

import asyncio
import random
import re

from pydantic import NonNegativeInt, PositiveInt

from lean_repl import Checker, Status
from oprover.corpus.lessons import Lesson
from oprover.corpus.library import library_proofs, pool_goals
from oprover.corpus.memory import Memory
from oprover.corpus.store import Corpus
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.prover.prompt import State, Template
from oprover.prover.reply import parse_reply
from oprover.settings import Settings

_FIRST_TACTIC = re.compile(r"\s*:=\s*by\s+([a-z_]+)")


class WarmStartLessons(Settings):
    proofs: PositiveInt
    max_proof_characters: PositiveInt
    """A small model cannot recall the lemma names that long proofs are made of."""
    repairs: NonNegativeInt
    """Wrong attempts to put to Lean. One that turns out right makes no lesson."""


async def warm_start_lessons(
    settings: WarmStartLessons,
    corpus: Corpus,
    memory: Memory,
    checker: Checker,
    template: Template,
    references: int,
    seed: int,
) -> list[Lesson]:
    generator = random.Random(seed)
    proofs = {
        name: proof
        for name, proof in library_proofs(corpus).items()
        if len(proof) <= settings.max_proof_characters
    }
    goals = [corpus.goal(name) for name in proofs]

    def reply(goal: Goal, proof: str) -> str:
        return template.reply(_plan(proof), goal.statement, proof)

    def with_references(goals: list[Goal]) -> list[tuple[Goal, list[str]]]:
        return list(zip(goals, memory.retrieve(goals, references), strict=True))

    chosen = generator.sample(goals, min(settings.proofs, len(goals)))
    lessons = [
        Lesson(goal.name, State.of(goal, found), reply(goal, proofs[goal.name]))
        for goal, found in with_references(chosen)
    ]

    async def repair(goal: Goal, found: list[str], borrowed: str) -> Lesson | None:
        code = parse_reply(reply(goal, borrowed)).code
        verdict = await checker.check(goal.problem, goal.attempt(code))
        bar.update()
        if verdict.status is not Status.REJECTED:
            return None
        state = State.of(goal, found, code, verdict.feedback)
        return Lesson(goal.name, state, reply(goal, proofs[goal.name]))

    # Lean already holds the pool's files up to the last pool theorem of each.
    loaded = {goal.source: goal.start for goal in pool_goals(corpus)}
    cheap = [goal for goal in goals if goal.start < loaded.get(goal.source, 0)]
    chosen = generator.choices(cheap, k=settings.repairs) if cheap else []
    # Another theorem's proof is the mistake that a beginner makes.
    mistakes = generator.choices(list(proofs.values()), k=len(chosen))
    with progress("Collecting Lean's feedback", total=len(chosen)) as bar:
        tried = zip(with_references(chosen), mistakes, strict=True)
        made = await asyncio.gather(*(repair(*posed, mistake) for posed, mistake in tried))
    return lessons + list(dict.fromkeys(filter(None, made)))


def _plan(proof: str) -> str:
    """The library has no plans, so this names how the proof begins."""
    if tactic := _FIRST_TACTIC.match(proof):
        return f"Use {tactic[1]}."
    return "Use a term." if proof.lstrip().startswith(":=") else "Use cases."
