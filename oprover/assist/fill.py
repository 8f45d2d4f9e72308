"""Fills the holes of a Lean file, and changes nothing else in it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from lean_repl import Checker, Declaration, Hole, ProblemError, Span, Status, normalize
from lean_repl.source import BOM
from oprover.assist.solver import Outcome, Solver
from oprover.problems.lexer import commands
from oprover.prover.goal import Goal
from oprover.prover.site import Site

_LOCAL_DECLARATION = re.compile(r"\b(?:where|rec)\b")


class HoleState(StrEnum):
    OPEN = "open"
    PROVED = "proved"
    UNPROVED = "not proved"
    CONDITIONAL = "conditional"
    """A proof was found that rests on another open hole. It is not written."""
    FALSE = "false"


@dataclass(eq=False)
class HoleReport:
    name: str
    """Of its declaration."""
    line: int
    span: Span = field(repr=False)
    state: HoleState = HoleState.OPEN
    note: str = ""
    """While it is open: what is being tried. Once proved: who found the proof."""
    code: str = ""
    """The proof, the proof of the negation, or the best attempt."""
    feedback: str = ""


@dataclass
class Filled:
    original: str = field(repr=False)
    holes: list[HoleReport] = field(default_factory=list)
    fault: str = ""
    """Lean's error, if the file fails past its last hole whatever the holes hold."""

    @property
    def proved(self) -> bool:
        return not self.fault and all(hole.state is HoleState.PROVED for hole in self.holes)

    @property
    def text(self) -> str:
        return _edited(self.original, [h for h in self.holes if h.state is HoleState.PROVED])


type Watch = Callable[[Filled, HoleReport], object]
"""Called with each change to a hole's report."""


async def fill(original: str, solver: Solver, watch: Watch = lambda *_: None) -> Filled:
    """It goes from the top down, so that a proof may use what was proved before it."""
    source, filled = normalize(original), Filled(original)
    declarations = await _declarations(solver.checker, source)
    holes = [(declaration, hole) for declaration in declarations for hole in declaration.holes]
    line, position = 1, 0
    for declaration, hole in holes:
        line += source.count("\n", position, position := hole.span.start)
        filled.holes.append(HoleReport(declaration.name, line, hole.span))
    done, position, start = "", 0, 0
    for (declaration, hole), report in zip(holes, filled.holes, strict=True):
        if position <= declaration.span.start:
            start = len(done) + declaration.span.start - position
        done += source[position : hole.span.start]
        position = hole.span.stop

        def tell(note: str, report: HoleReport = report) -> None:
            report.note = note
            watch(filled, report)

        goal = _goal(declaration, hole, source, done, start)
        if declaration.lacks_data or hole.span.start < declaration.proof.start:
            reason = "its `sorry` is not a proof: any value would do, so none is tried"
            report.state, report.feedback = HoleState.UNPROVED, reason
        else:
            _record(report, goal, await solver.solve(goal, tell=tell))
        if report.state is HoleState.PROVED and _LOCAL_DECLARATION.search(report.code):
            await _keep_meanings(
                solver.checker, report, done, source[position:], hole.span.of(source)
            )
        done += report.code if report.state is HoleState.PROVED else hole.span.of(source)
        watch(filled, report)
    await _keep_compiling(solver.checker, filled, watch)
    return filled


async def _declarations(checker: Checker, source: str) -> list[Declaration]:
    """What follows the last hole is compiled only once, with the holes filled."""
    last = max(source.rfind("sorry"), source.rfind("admit"))
    for command in commands(source) if last >= 0 else ():
        if command.start > last and source[command.start - 2 : command.start] == "\n\n":
            try:
                return await checker.declarations(source[: command.start])
            except ProblemError:
                break  # The cut may lie within a command.
    return await checker.declarations(source)


def _goal(declaration: Declaration, hole: Hole, source: str, done: str, start: int) -> Goal:
    """`done` is the file up to the hole. Its declaration starts there at `start`."""
    statement = source[declaration.span.start : declaration.proof.start].rstrip()
    site = Site(done[start:], source[hole.span.stop : declaration.span.stop], hole.is_tactic)
    return Goal(declaration.name, done, start, statement, hole=site)


def _record(report: HoleReport, goal: Goal, outcome: Outcome) -> None:
    report.state, report.note = HoleState.UNPROVED, ""
    if solution := outcome.solution:
        report.state, report.note = HoleState.PROVED, solution.credit
        report.code = goal.site.filling(solution.attempt)
    elif outcome.refutation:
        report.state, report.code = HoleState.FALSE, outcome.refutation.code
    elif outcome.best:
        report.code, verdict = outcome.best
        report.feedback = verdict.feedback
        if verdict.status is Status.CONDITIONAL:
            report.state = HoleState.CONDITIONAL


async def _keep_meanings(
    checker: Checker, report: HoleReport, before: str, after: str, hole: str
) -> None:
    """What a proof declares on its way could change what the theorems below it say."""
    try:
        if not await checker.keeps_meanings(before, hole, report.code, after):
            _take_back(report, "it changes what the rest of the file states")
    except ProblemError as error:
        _take_back(report, str(error))


async def _keep_compiling(checker: Checker, filled: Filled, watch: Watch) -> None:
    """A proof can break a later one: `simp` treats a lemma differently once it holds by `rfl`."""

    async def fault(holes: Sequence[HoleReport]) -> str:
        try:
            await checker.declarations(_edited(filled.original, holes))
        except ProblemError as error:
            return str(error)
        return ""

    proved = [hole for hole in filled.holes if hole.state is HoleState.PROVED]
    while error := await fault(proved):
        filled.fault = await fault([])
        if filled.fault:
            return
        good, bad = 0, len(proved)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if await fault(proved[:middle]) else (middle, bad)
        _take_back(culprit := proved.pop(good), error)
        watch(filled, culprit)
        # Those below it were checked with it in place, and may now rest on its `sorry`.
        for hole in proved[good:]:
            _take_back(hole, f"it may rest on the hole at line {culprit.line}")
            watch(filled, hole)
        del proved[good:]


def _take_back(report: HoleReport, cause: str) -> None:
    report.state, report.note = HoleState.UNPROVED, ""
    report.feedback = f"this proof checks, but is not kept: {cause}"


def _edited(original: str, holes: Sequence[HoleReport]) -> str:
    """The spans count in normalized text. The edits are made in the text as the user saved it."""
    mark = BOM if original.startswith(BOM) else ""
    units = re.findall(r"\r\n|.", original.removeprefix(BOM), re.DOTALL)
    line_end = "\r\n" if "\r\n" in original else "\n"
    for hole in reversed(holes):
        units[hole.span.start : hole.span.stop] = [hole.code.replace("\n", line_end)]
    return mark + "".join(units)
