"""Fills the holes of a Lean file."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from lean_repl import Checker, Declaration, Hole, ProblemError, Span, Status, normalize
from lean_repl.source import BOM
from oprover.progress import tracked
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget, Group, Prover

_LOCAL_DECLARATION = re.compile(r"\b(?:where|rec)\b")


@dataclass(frozen=True)
class Outcome:
    name: str
    line: int
    proved: bool
    feedback: str
    """If it is not proved: what Lean said of the last attempt."""


async def fill_file(
    original: str, prover: Prover, checker: Checker, budget: Budget, seed: int = 0
) -> AsyncIterator[tuple[Outcome, str]]:
    """The outcome for each declaration, and the whole file with those proved so far filled in.

    It goes from the top down, so that a proof may use the theorems that were proved before it.
    """
    source = normalize(original)
    filled = ""
    position = 0
    edits: list[tuple[Span, str]] = []
    for declaration in tracked("Proving", await checker.declarations(source)):
        filled += source[position : declaration.span.start]
        position = declaration.span.stop
        if declaration.lacks_data:
            proved, feedback = (
                None,
                "its `sorry` is not a proof: any value would do, so none is tried",
            )
        else:
            group = await prover.search(_goal(declaration, source, filled), budget, seed)
            proved = await _proved_declaration(group, source[position:], checker)
            feedback = "" if proved else _last_feedback(group)
        filled += proved or declaration.span.of(source)
        if proved:
            edits.append((declaration.span, proved))
        line = source.count("\n", 0, declaration.span.start) + 1
        yield Outcome(declaration.name, line, bool(proved), feedback), _apply(original, edits)


def _goal(declaration: Declaration, source: str, context: str) -> Goal:
    statement = source[declaration.span.start : declaration.proof.start].rstrip()
    split = declaration.span.start + len(statement)
    holes = tuple(
        Hole(Span(hole.span.start - split, hole.span.stop - split), hole.is_tactic)
        for hole in declaration.holes
        if hole.span.start >= split
    )
    sketch = source[split : declaration.span.stop]
    return Goal(declaration.name, context, len(context), statement, sketch, holes)


async def _proved_declaration(group: Group, rest: str, checker: Checker) -> str | None:
    """A proof under the user's own statement, docstring and attributes, checked in that form."""
    goal = group.goal
    gap = goal.sketch[: len(goal.sketch) - len(goal.sketch.lstrip())]
    for proof in sorted(group.proofs, key=lambda proof: len(proof.code)):
        text = proof.helpers + goal.statement + gap + proof.body
        if (await checker.check(goal.problem, text)).verified:
            declares_more = proof.helpers.strip() or _LOCAL_DECLARATION.search(proof.body)
            if not declares_more or await _leaves_alone(goal, text, rest, checker):
                return text
    return None


async def _leaves_alone(goal: Goal, text: str, rest: str, checker: Checker) -> bool:
    """A proof's helpers could break the rest of the file, or change what its theorems say."""
    before, after = goal.source + goal.statement + goal.sketch, goal.source + text
    try:
        expected = await checker.meanings(before + rest, len(before))
        return await checker.meanings(after + rest, len(after)) == expected
    except ProblemError:
        return False


def _last_feedback(group: Group) -> str:
    if group.proofs:
        return (
            "a proof was found, but it does not fit this file's statement, or changes what follows"
        )
    verdicts = [round.verdict for rollout in group.rollouts for round in rollout.rounds]
    conditional = [verdict for verdict in verdicts if verdict.status is Status.CONDITIONAL]
    return (conditional or verdicts)[-1].feedback


def _apply(original: str, edits: list[tuple[Span, str]]) -> str:
    """Makes edits, which are placed in the normalized text, in the text as the user saved it."""
    mark = BOM if original.startswith(BOM) else ""
    units = re.findall(r"\r\n|.", original.removeprefix(BOM), re.DOTALL)
    line_end = "\r\n" if "\r\n" in original else "\n"
    for span, text in reversed(edits):
        units[span.start : span.stop] = [text.replace("\n", line_end)]
    return mark + "".join(units)
