"""`oprover prove`, for programs."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from lean_repl import Checker, Limits, path_in_project, project_around
from oprover.assist.fill import Filled, fill
from oprover.files import read_text
from oprover.problems.rows import as_file
from oprover.strategy import Strategy


def prove(source: str | Path, project: str | Path | None = None, **choices: Any) -> Filled:
    """Fills the holes of a file, or of Lean text. It takes the keywords of `prove_async`."""
    # In a thread of its own, so that it also works where a loop is running, as in a notebook.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, prove_async(source, project, **choices)).result()


async def prove_async(
    source: str | Path,
    project: str | Path | None = None,
    *,
    model: str | Path | None = None,
    header: str | None = None,
    workers: int | None = None,
    timeout: float = Limits.seconds,
    **choices: Any,
) -> Filled:
    """`choices` are the other fields of `Strategy`."""
    strategy = Strategy.of(model=model and str(model), **choices)
    if isinstance(source, Path):
        text, project = read_text(source), project or project_around(source)
        file = path_in_project(project, source)
    else:
        text, file = as_file(source, header), None
    checker = Checker(workers, Limits(seconds=timeout), project, file=file)
    async with checker, strategy.solver(checker, [text]) as (solver, _):
        return await fill(text, solver)
