"""`corpus add`: statements and proofs from datasets, Lean files and LeanDojo."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lean_repl import Checker, Status
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.job import Job, Made, Report, Unsettled, skipping
from oprover.corpus.posing import rows_of
from oprover.corpus.rows import (
    BenchmarkProblem,
    Proof,
    Provenance,
    Row,
    identify,
)
from oprover.problems.benchmarks import published_input
from oprover.problems.fingerprint import fingerprint
from oprover.problems.leandojo import LeanDojo
from oprover.problems.lexer import commands, has_hole, may_hold_theorem, tokens
from oprover.problems.rows import Posed, Reading, Refusal
from oprover.problems.theorem import Theorem, last_theorem, theorems
from oprover.prover.goal import Goal
from oprover.prover.reply import parse_reply
from oprover.records import Input

_ERROR_LINE = re.compile(r"^problem\.lean:(\d+):\d+: error", re.MULTILINE)


def inputs_of(
    name: str, hub: tuple[str | None, str], project: Path | None
) -> tuple[Input, LeanDojo | None]:
    """`hub` is a dataset's configuration and split."""
    if published := published_input(name):
        return published, None
    traced = LeanDojo.of(name, project)
    return traced.input if traced else Input.named(name, *hub), traced


@dataclass
class Adding:
    intake: Intake
    checker: Checker
    """Not yet entered, and entered only if there is a proof to check."""
    reading: Reading
    provenance: Provenance
    trust: bool = False
    as_benchmark: bool = False
    _entered: asyncio.Task[Checker] | None = None

    async def run(self, source: Input, traced: LeanDojo | None = None) -> Report:
        rows: Iterable[Posed | Refusal] = traced or self.reading(source)
        terms = source.version, self.reading, self.provenance, self.trust, self.checker.terms
        job = Job(self.intake, "register" if self.as_benchmark else "add", source.place, terms)
        try:
            return await job.run(skipping(rows), self._rows)
        finally:
            await self.checker.__aexit__()

    async def _lean(self) -> Checker:
        self._entered = self._entered or asyncio.create_task(self.checker.__aenter__())
        return await self._entered

    async def _rows(self, posed: Posed | Refusal) -> Made:
        if isinstance(posed, Refusal):
            return [posed]
        provenance = self.provenance.copy()
        provenance["licence"] = posed.licence or provenance.get("licence")
        if self.as_benchmark:
            text = posed.theorem.statement
            return [BenchmarkProblem(id=identify(text), name=posed.name, text=text, **provenance)]
        theorem = posed.theorem
        if posed.proofs and not self.trust:
            provenance["lean_version"] = (await self._lean()).toolchain.version
            if may_hold_theorem(theorem.context):
                theorem = await _with_sound_context(theorem, await self._lean())
        source, statement = rows_of(theorem, posed.name, posed.informal, provenance)
        made: list[Row | Refusal] = [source, statement]
        goal = Goal(statement.id, source.text, statement.start, statement.text)
        for proof in posed.proofs:
            made += await self._proof(goal, parse_reply(proof).code or proof, posed, provenance)
        return made

    async def _proof(self, goal: Goal, text: str, posed: Posed, provenance: Provenance) -> Made:
        attempt = goal.attempt(text)
        code = _without_context(attempt, goal)
        if self.trust:
            if fault := _plain_fault(code, goal.statement):
                return [Refusal(posed.file, posed.line, fault)]
        elif self.intake.corpus.proofs.find([identify(goal.name, code)])[0] >= 0:
            return []
        else:
            verdict = await (await self._lean()).check(goal.problem, attempt)
            if not verdict.proof:
                kind = Unsettled if verdict.status is Status.UNKNOWN else Refusal
                reason = f"its proof is not verified ({verdict.reason}): {verdict.feedback[:1000]}"
                return [kind(posed.file, posed.line, reason.rstrip())]
            code = verdict.proof.code
        # A trusted proof has an id of its own, so that it can be verified later.
        key, reply = identify(goal.name, code, *["trusted"] * self.trust), posed.reply or None
        return [
            Proof(
                id=key,
                statement=goal.name,
                code=code,
                trusted=self.trust,
                reply=reply,
                **provenance,
            )
        ]


def _plain_fault(code: str, statement: str) -> str:
    """What can be seen without Lean."""
    if has_hole(code):
        return "its proof holds a `sorry`"
    if statement in code or not (theorem := last_theorem(code)):
        return ""
    is_same = fingerprint(theorem.statement).shape == fingerprint(statement).shape
    return "" if is_same else "its proof words the statement otherwise: add it without --trust"


async def _with_sound_context(theorem: Theorem, checker: Checker) -> Theorem:
    """With `sorry` for each earlier proof that fails, so that it costs only what rests on it."""
    while error := _ERROR_LINE.search((await Goal.of(theorem).compiles(checker)).feedback):
        context = theorem.context
        earlier = [t for t in theorems(context) if context.count("\n", 0, t.start) < int(error[1])]
        if not earlier or earlier[-1].lacks_proof or context.count("\n") < int(error[1]):
            break
        start = earlier[-1].start + len(earlier[-1].statement)
        mended = f"{context[:start]} := sorry{context[start + len(earlier[-1].proof) :]}"
        source = mended + theorem.source[theorem.start :]
        theorem = replace(theorem, source=source, start=len(mended))
    return theorem


def _without_context(attempt: str, goal: Goal) -> str:
    """A published proof is often a whole file, with the problem's header and definitions."""
    if len(own := commands(attempt)) > 1:
        context = goal.source[: goal.start]
        known = {tuple(tokens(context[one.start : one.stop])) for one in commands(context)}
        for one in reversed(own[:-1]):
            if one.keyword == "import" or tuple(tokens(attempt[one.start : one.stop])) in known:
                attempt = attempt[: one.start] + attempt[one.stop :].lstrip()
    return attempt.strip()
