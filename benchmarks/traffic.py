"""Checker traffic: (context, statement, attempt) triples, recorded or made from a seed.

The rounds of a rollout come one after another, the order that suits a REPL best.
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from lean_repl import Toolchain, mine

HEADER = "import Std\n\n"
_VARIABLES = "abcde"
_LEMMA = re.compile(r"(?<=\[|,) ?[A-Za-z][\w.]*_[\w.?']+")


@dataclass(frozen=True)
class Case:
    context: str
    statement: str
    attempt: str

    @property
    def problem(self) -> str:
        return f"{self.context}{self.statement} := by sorry\n"


def recorded(run: Path, name: str = "iteration_1_pool") -> list[Case]:
    """What a run of `oprover evolve` sent to Lean in one pass over its pool."""
    from oprover.corpus.store import Corpus
    from oprover.corpus.trajectories import read_trajectories

    corpus = Corpus(run / "corpus")
    return [
        Case(goal.source[: goal.start], goal.statement, goal.attempt(turn.code))
        for theorem in read_trajectories(run / "trajectories" / f"{name}.jsonl")
        for goal in corpus.goals(corpus.statements.get([theorem.name]))
        for rollout in theorem.rollouts
        for turn in rollout.rounds
        if turn.code
    ]


def library(lean: Toolchain, module: str, seed: int) -> list[Case]:
    """Four rollouts at each long tactic proof of a module, with lemmas wrong from the middle on.

    Each round puts the first wrong lemma right.
    """
    generator = random.Random(seed)
    [mined] = [found for found in mine(lean, [module]) if found.name == module]
    lemmas = _LEMMA.findall("".join(theorem.proof for theorem in mined.theorems))
    cases = []
    for theorem in mined.theorems:
        proof = theorem.proof
        places = list(_LEMMA.finditer(proof, len(proof) // 2))
        for _ in range(4 if proof.count("\n") >= 8 and places else 0):
            chosen = generator.sample(places, min(len(places), generator.randint(1, 4)))
            wrong = sorted((*place.span(), generator.choice(lemmas)) for place in chosen)
            for repaired in range(min(4, len(wrong) + 1)):
                text = proof
                for start, stop, lemma in reversed(wrong[repaired:]):
                    text = text[:start] + lemma + text[stop:]
                context = mined.source[: theorem.start]
                cases.append(Case(context, theorem.statement, theorem.statement + text))
    return cases


def repairs(seed: int, problems: int, keeps_rest: bool, steps: int = 12) -> list[Case]:
    """Four rollouts of up to four rounds at each problem. They share their first few steps.

    A round changes the first step that failed and, unless it `keeps_rest`, all those after it.
    Half the wrong steps claim what is false; the others prove a true claim in a way that fails.
    """
    generator = random.Random(seed)
    cases = []
    for number in range(problems):
        writer = _Writer(generator, number)
        opening = [writer.step(index) for index in range(steps // 3)]
        for _ in range(4):
            proof = opening + [writer.step(index) for index in range(len(opening), steps)]
            wrong = sorted(generator.sample(range(steps // 2 - 1, steps), generator.randint(1, 4)))
            right = proof.copy()
            for index in wrong:
                proof[index] = writer.spoiled(index, right[index])
            for _ in range(4):
                cases.append(writer.case(proof))
                if not wrong:
                    break
                first = wrong.pop(0)
                proof[first] = right[first]
                for index in range(steps if keeps_rest else first + 1, steps):
                    right[index] = step = writer.step(index)
                    proof[index] = writer.spoiled(index, step) if index in wrong else step
    return cases


def unrelated(seed: int, problems: int) -> list[Case]:
    """One attempt at each problem, of up to four steps. About half are right."""
    generator = random.Random(seed)
    return [
        writer.case(
            [writer.step(i, generator.random() < 0.7) for i in range(generator.randint(0, 4))]
        )
        for writer in (_Writer(generator, number) for number in range(problems))
    ]


def with_repeats(cases: list[Case], seed: int) -> list[Case]:
    """A third of the cases are sent twice."""
    generator = random.Random(seed)
    return [copy for case in cases for copy in [case] * generator.choice([1, 1, 2])]


class _Writer:
    """States a theorem of arithmetic and lists, and writes steps that hold or fail under it."""

    def __init__(self, generator: random.Random, number: int) -> None:
        self._random = generator
        gaps = [generator.randint(1, 20) for _ in range(4)]
        hypotheses = " ".join(
            f"(g{i} : {_VARIABLES[i]} + {gap} ≤ {_VARIABLES[i + 1]})" for i, gap in enumerate(gaps)
        )
        self._statement = (
            f"theorem problem_{number} (a b c d e : Nat) (xs ys : List Nat)\n"
            f"    {hypotheses} :\n    a + {sum(gaps)} ≤ e"
        )

    def case(self, steps: list[str]) -> Case:
        proof = "".join(f"\n  {step}" for step in [*steps, "omega"])
        return Case(HEADER, self._statement, f"{self._statement} := by{proof}")

    def spoiled(self, index: int, step: str) -> str:
        if self._random.random() < 0.5:
            return self.step(index, is_true=False)
        tactic = self._random.choice(["assumption", "rw [Nat.sub_self]", "simp only [Nat.pow_two]"])
        return f"{step.partition(':= by')[0]}:= by {tactic}"

    def step(self, index: int, is_true: bool = True) -> str:
        x, y = sorted(self._random.sample(_VARIABLES, 2))
        m, n = self._random.randint(2, 30), self._random.randint(2, 30)
        off = 0 if is_true else 1
        claim, proof = self._random.choice(
            [
                (f"{m} * {x} + {m} ≤ {m} * {y} + {n}" if is_true else f"{y} ≤ {x} + {n}", "omega"),
                (f"({x} + {m * n}) % {m} = {x} % {m} + {off}", "omega"),
                (
                    f"(xs ++ [{m}, {y}] ++ ys).length = ys.length + xs.length + {2 + off}",
                    "\n    simp only [List.length_append, List.length_cons, List.length_nil]"
                    "\n    omega",
                ),
                (f"({m + off} :: xs).reverse.reverse = {m} :: xs", "simp"),
                (f"({x} + {m}) * {y} = {y} * {m + off} + {x} * {y}", "grind"),
                (f"∀ k < {n}, k * {m} % {m} = {off}", "decide"),
            ]
        )
        return f"have h{index} : {claim} := by{'' if proof[0] == chr(10) else ' '}{proof}"
