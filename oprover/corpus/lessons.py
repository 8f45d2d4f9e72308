"""What SFT teaches: a state of the rollout loop, and the reply to give in it."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from oprover.files import read_rows, write_rows
from oprover.prover.goal import Goal
from oprover.prover.prompt import State, Template
from oprover.prover.reply import parse_reply

FORMAT = 1

_FIRST_TACTIC = re.compile(r":=\s*by\s+([a-z_]+)")


@dataclass(frozen=True)
class Lesson:
    name: str
    state: State
    reply: str


def write_lessons(path: Path, lessons: Iterable[Lesson]) -> None:
    write_rows(path, FORMAT, map(asdict, lessons))


def read_lessons(path: Path) -> list[Lesson]:
    return list(map(TypeAdapter(Lesson).validate_python, read_rows(path, FORMAT)))


def taught_reply(template: Template, goal: Goal, code: str, said: str | None = None) -> str:
    """The reply that gives a verified `code`. `said` is what its model said, or just reasoned."""
    if said and parse_reply(said).well_formed:
        return said
    statement = goal.statement if code.startswith(goal.statement) else ""
    proof = code.removeprefix(statement)
    return template.reply(said or _plan(proof), statement, proof)


def _plan(proof: str) -> str:
    """A library has no plans, so this names how the proof begins."""
    if tactic := _FIRST_TACTIC.search(proof):
        return f"Use {tactic[1]}."
    return "Use a term." if proof.lstrip().startswith(":=") else "Use cases."
