"""`corpus add`: statements and proofs from datasets, Lean files and LeanDojo."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lean_repl import Checker, Status
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.job import Job, Made, Report, Unsettled, skipping
from oprover.corpus.rows import (
    BenchmarkProblem,
    Proof,
    Provenance,
    Row,
    Source,
    Statement,
    identify,
)
from oprover.problems.benchmarks import published_input
from oprover.problems.leandojo import LeanDojo
from oprover.problems.lexer import commands, has_hole, tokens
from oprover.problems.rows import Posed, Reading, Refusal
from oprover.problems.theorem import Theorem
from oprover.prover.goal import Goal
from oprover.prover.reply import parse_reply
from oprover.records import Input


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
        if posed.proofs and not self.trust:
            provenance["lean_version"] = (await self._lean()).toolchain.version
        source, statement = rows_of(posed.theorem, posed.name, posed.informal, provenance)
        made: list[Row | Refusal] = [source, statement]
        goal = Goal(statement.id, source.text, statement.start, statement.text)
        for proof in posed.proofs:
            made += await self._proof(goal, parse_reply(proof).code or proof, posed, provenance)
        return made

    async def _proof(self, goal: Goal, text: str, posed: Posed, provenance: Provenance) -> Made:
        attempt = goal.attempt(text)
        code = _without_context(attempt, goal)
        if self.trust:
            if has_hole(code):
                return [Refusal(posed.file, posed.line, "its proof holds a `sorry`")]
        elif self.intake.corpus.proofs.find([identify(goal.name, code)])[0] >= 0:
            return []
        else:
            verdict = await (await self._lean()).check(goal.problem, attempt)
            if not verdict.proof:
                kind = Unsettled if verdict.status is Status.UNKNOWN else Refusal
                reason = f"its proof is not verified ({verdict.reason}): {verdict.feedback[:1000]}"
                return [kind(posed.file, posed.line, reason.rstrip())]
            code = verdict.proof.code
        key, reply = identify(goal.name, code), posed.reply or None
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


def rows_of(
    theorem: Theorem, name: str, informal: str, provenance: Provenance
) -> tuple[Source, Statement]:
    source = Source(id=_source_id(theorem.source), name="", text=theorem.source, **provenance)
    return source, Statement(
        id=identify(theorem.context, theorem.statement),
        name=name,
        source=source.id,
        start=theorem.start,
        text=theorem.statement,
        informal=informal or None,
        **provenance,
    )


@lru_cache(maxsize=1)  # A file comes with each of its theorems.
def _source_id(text: str) -> str:
    return identify(text)


def _without_context(attempt: str, goal: Goal) -> str:
    """A published proof is often a whole file, with the problem's header and definitions."""
    if len(own := commands(attempt)) > 1:
        context = goal.source[: goal.start]
        known = {tuple(tokens(context[one.start : one.stop])) for one in commands(context)}
        for one in reversed(own[:-1]):
            if one.keyword == "import" or tuple(tokens(attempt[one.start : one.stop])) in known:
                attempt = attempt[: one.start] + attempt[one.stop :].lstrip()
    return attempt.strip()
