import asyncio
import os
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lean_repl import Checker, ProblemError, normalize, path_in_project, project_around
from lean_repl.source import BOM
from oprover.assist.fill import Filled, HoleReport, HoleState, fill
from oprover.assist.solver import Solver
from oprover.cli.advice import with_advice
from oprover.cli.board import Board
from oprover.cli.checking import checker_for
from oprover.cli.destination import Destination
from oprover.cli.modelling import strategy_for
from oprover.errors import UserError
from oprover.files import read_text
from oprover.problems.lexer import has_hole
from oprover.problems.rows import as_file
from oprover.tasks import together


async def run(options: Namespace) -> int:
    strategy, board = strategy_for(options), Board()
    place, files = _files(options)
    if not files:
        board.say(f"{options.target} has no `sorry` to fill")
        return 0
    options.project = options.project or project_around(place)
    status = 0
    for alike in await _by_lean_options(files, options):
        sources = [normalize(file.original) for file in alike]
        checker = checker_for(options, place, Path(alike[0].name))
        async with checker, strategy.solver(checker, sources) as (solver, _):
            status = max(status, await _prove_all(alike, solver, board, len(files) == 1))
    return status


async def _by_lean_options(files: list[Destination], options: Namespace) -> list[list[Destination]]:
    """A checker has one set of them, and each library of a project may have its own."""
    if len(files) == 1 or not options.project:
        return [files]
    groups: dict[str, list[Destination]] = {}
    async with Checker(project=options.project) as checker:
        paths = [path_in_project(options.project, Path(file.name)) for file in files]
        with ThreadPoolExecutor(checker.workers) as threads:
            for file, own in zip(files, threads.map(checker.options_of, paths), strict=True):
                groups.setdefault(repr(own), []).append(file)
    return list(groups.values())


async def _prove_all(files: list[Destination], solver: Solver, board: Board, is_alone: bool) -> int:
    lanes = asyncio.Semaphore(solver.checker.workers)

    async def prove(file: Destination) -> int:
        async with lanes:
            try:
                return await _prove(file, solver, board)
            except UserError as error:
                if is_alone or not isinstance(error.__cause__, ProblemError):
                    raise
                board.say(f"oprover: {with_advice(str(error))}", "red")
                return 2

    with board.shown():
        return max(await together(map(prove, files)))


async def _prove(file: Destination, solver: Solver, board: Board) -> int:
    def watch(filled: Filled, hole: HoleReport) -> None:
        board.update(file.name, filled, hole)
        if hole.state is not HoleState.OPEN:  # A proof may also be taken back.
            file.keep(filled.text)

    try:
        filled = await fill(file.original, solver, watch)
        with board.cleared():
            file.finish(filled.text)
        if filled.fault:
            raise ProblemError(filled.fault)
    except ProblemError as error:
        cause = str(error).strip().removeprefix("problem.lean:")
        raise UserError(f"{file.name} does not compile: {cause}") from error
    if file.has_changed:
        board.say(f"oprover: {file.name} changed meanwhile and is left alone: see the diff", "red")
        return 2
    if file.original.startswith(BOM):
        board.say(f"{file.name} keeps its byte-order mark, which `lean` refuses: save it without")
    if not filled.holes:
        board.say(f"{file.name} has no `sorry` to fill")
    return 0 if filled.proved else 1


def _files(options: Namespace) -> tuple[Path, list[Destination]]:
    """With the place whose project counts."""
    target, output = options.target, options.output
    if _is_statement(target):
        if options.in_place:
            raise UserError("--in-place needs a file or a folder")
        text = as_file(target, options.header)
        return Path(), [Destination("statement", text, output, is_statement=True)]
    if not (root := Path(target)).is_dir():
        if output and output.is_dir():
            raise UserError(f"--output {output} is a folder: name a file")
        return root, [_destination(root, root if options.in_place else output)]
    if output and output.is_file():
        raise UserError(f"--output {output} is a file: name a folder")
    output = root if options.in_place else output
    found = (file.relative_to(root) for file in sorted(root.rglob("*.[lL][eE][aA][nN]")))
    own = [file for file in found if not any(part.startswith(".") for part in file.parts)]
    files = [
        _destination(root / file, output and output / file)
        for file in own
        if (root / file).is_file() and has_hole((root / file).read_text("utf-8", "replace"))
    ]
    return root, files


def _is_statement(target: str) -> bool:
    has_relation = any(not (mark.isalnum() or mark in "/._-~") for mark in target)
    return has_relation and not target.lower().endswith(".lean") and not os.path.exists(target)


def _destination(file: Path, output: Path | None) -> Destination:
    text = read_text(file)
    is_own = output and output.exists() and output.samefile(file)
    return Destination(str(file), text, output, text if is_own else None)
