"""The input of `oprover check`."""

import json
from dataclasses import dataclass
from pathlib import Path

from lean_repl import normalize
from oprover.errors import UserError
from oprover.files import read_text
from oprover.records import folded


@dataclass(frozen=True)
class Case:
    id: object
    problem: str
    attempt: str


def read_cases(path: Path) -> list[Case]:
    """Every row, before any is checked, so that a bad one costs no work."""
    if path.suffix.lower() == ".lean":
        raise UserError(f"{path} is a problem: name the attempt's file after it")
    lines = enumerate(normalize(read_text(path)).split("\n"), start=1)
    cases = [_case(line, number, path) for number, line in lines if line.strip()]
    if not cases:
        raise UserError(f"{path} holds no cases")
    return cases


def _case(line: str, number: int, path: Path) -> Case:
    place = f"{path}:{number}"
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place}: expected one JSON object a line ({error})") from error
    if not isinstance(row, dict):
        raise UserError(f"{place}: expected an object with `id`, `problem` and `attempt`")
    row = folded(row)
    for key in ("problem", "attempt"):
        if not isinstance(row.get(key), str):
            raise UserError(f"{place}: `{key}` is missing, or is not a string")
    return Case(row.get("id", number), row["problem"], row["attempt"])
