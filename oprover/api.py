"""`oprover prove`, for programs."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from lean_repl import Checker, project_around
from oprover.assist.fill import Filled, fill
from oprover.files import read_text
from oprover.problems.rows import as_file
from oprover.strategy import Strategy


def prove(source: str | Path, project: str | Path | None = None, **choices: Any) -> Filled:
    """Fills the holes of a file, or of Lean text. `choices` are the fields of `Strategy`."""
    # In a thread of its own, so that it also works where a loop is running, as in a notebook.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, prove_async(source, project, **choices)).result()


async def prove_async(
    source: str | Path, project: str | Path | None = None, **choices: Any
) -> Filled:
    strategy = Strategy.of(**choices)
    if isinstance(source, Path):
        text, project = read_text(source), project or project_around(source)
    else:
        text = as_file(source)
    async with Checker(project=project) as checker, strategy.solver(checker, [text]) as (solver, _):
        return await fill(text, solver)
