"""What SFT teaches: a state of the rollout loop, and the reply to give in it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from oprover.files import read_rows, write_rows
from oprover.prover.prompt import State

FORMAT = 1


@dataclass(frozen=True)
class Lesson:
    name: str
    state: State
    reply: str


def write_lessons(path: Path, lessons: Iterable[Lesson]) -> None:
    write_rows(path, FORMAT, map(asdict, lessons))


def read_lessons(path: Path) -> list[Lesson]:
    return list(map(TypeAdapter(Lesson).validate_python, read_rows(path, FORMAT)))
