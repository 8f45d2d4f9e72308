"""The lessons that come before any rollout: the corpus's proofs, in the real prompt format."""

import asyncio
import heapq
import random

import numpy as np
import pyarrow.compute as pc
from pydantic import NonNegativeInt, PositiveInt

from lean_repl import Checker, Status
from oprover.corpus.borrowing import borrowed_lessons, try_proof
from oprover.corpus.lessons import Lesson, taught_reply
from oprover.corpus.memory import Memory
from oprover.corpus.pool import pool_goals
from oprover.corpus.store import Corpus
from oprover.problems.theorem import last_theorem
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.prover.prompt import State, Template
from oprover.prover.rollout import ProverSettings
from oprover.settings import Settings


class WarmStartLessons(Settings):
    proofs: PositiveInt
    max_proof_characters: PositiveInt
    """A small model cannot recall the lemma names that long proofs are made of."""
    repairs: NonNegativeInt
    """Wrong attempts to put to Lean. One that turns out right makes no lesson."""
    borrowed: NonNegativeInt = 0
    """Theorems on which to try their references' proofs, and the corpus's commonest."""


async def warm_start_lessons(
    settings: WarmStartLessons,
    corpus: Corpus,
    memory: Memory,
    checker: Checker,
    prover: ProverSettings,
    seed: int,
) -> list[Lesson]:
    generator = random.Random(seed)
    short = _short_proofs(corpus, settings.max_proof_characters)
    proofs = corpus.proofs.take(generator.sample(short, min(settings.proofs, len(short))))
    goals = corpus.goals(corpus.statements.get([proof.statement for proof in proofs]))
    found = memory.retrieve(goals, prover.references, prover.max_prompt_characters)
    template = Template(prover.template)
    lessons = [
        Lesson(goal.name, State.of(goal, near), taught_reply(template, goal, one.code, one.reply))
        for goal, one, near in zip(goals, proofs, found, strict=True)
    ]

    async def repair(index: int, borrowed: str) -> Lesson | None:
        goal = goals[index]
        _, code, verdict = await try_proof(goal, borrowed, checker, template)
        bar.update()
        if verdict.status is not Status.REJECTED:
            return None
        state = State.of(goal, found[index], code, verdict.feedback)
        return Lesson(goal.name, state, lessons[index].reply)

    # Lean already holds the pool's files up to the last pool theorem of each.
    loaded = {goal.source: goal.start for goal in pool_goals(corpus)}
    cheap = [i for i, goal in enumerate(goals) if goal.start <= loaded.get(goal.source, -1)]
    chosen = generator.choices(cheap or range(len(goals)), k=settings.repairs) if goals else []
    # Another theorem's proof is the mistake that a beginner makes.
    others = (last_theorem(proof.code) for proof in generator.choices(proofs, k=len(chosen)))
    mistakes = [other.proof if other else " := rfl" for other in others]
    with progress("Collecting Lean's feedback", total=len(chosen)) as bar:
        made = await asyncio.gather(*map(repair, chosen, mistakes, strict=True))
    lessons += dict.fromkeys(filter(None, made))
    if settings.borrowed:
        hosts = _nearest_the_top(corpus, settings.borrowed)
        near = memory.retrieve(hosts, prover.references, prover.max_prompt_characters)
        codes = (proof.code for proof in proofs)
        lessons += await borrowed_lessons(hosts, near, codes, checker, template, seed)
    return lessons


def _nearest_the_top(corpus: Corpus, count: int) -> list[Goal]:
    """The proved theorems with the least context for Lean to elaborate, file by file."""
    proved = corpus.statements.get(list({proof.statement for proof in corpus.proofs}))
    rows = heapq.nsmallest(count, proved, key=lambda row: (row.start, row.id))
    return corpus.goals(sorted(rows, key=lambda row: (row.source, row.start)))


def _short_proofs(corpus: Corpus, max_characters: int) -> list[int]:
    lengths = [pc.utf8_length(b["text"]) for b in corpus.statements.batches(columns=["text"])]
    stated = np.concatenate(lengths)
    is_short = [
        pc.utf8_length(batch["code"]).to_numpy() - max_characters
        <= stated[corpus.statements.find(batch["statement"].to_pylist())]
        for batch in corpus.proofs.batches(columns=["statement", "code"])
    ]
    return np.flatnonzero(np.concatenate(is_short)).tolist() if is_short else []
