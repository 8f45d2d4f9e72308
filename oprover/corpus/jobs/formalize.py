"""`corpus formalize`: informal statements to Lean, past the compiler and a critic."""

import re
from dataclasses import dataclass, replace

from lean_repl import Checker, Reason, Status
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.asking import Asker
from oprover.corpus.jobs.job import Job, Made, Report, skipping
from oprover.corpus.posing import rows_of
from oprover.corpus.rows import Provenance, identify
from oprover.errors import UserError
from oprover.problems.lexer import THEOREMS, commands, has_hole, without_imports
from oprover.problems.rows import MATHLIB_HEADER, BadRow, Reading, Refusal
from oprover.problems.theorem import Theorem, last_theorem
from oprover.prover.reply import parse_reply
from oprover.records import Input, Record

_VERDICT = re.compile(r"(?i)verdict\W+(yes|no)\b")
_MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Formalizing:
    intake: Intake
    checker: Checker
    writer: Asker
    critic: Asker
    reading: Reading
    provenance: Provenance
    rounds: int

    async def run(self, source: Input) -> Report:
        known = self.intake.corpus.statements.column("informal").drop_null()
        done = {identify(text) for chunk in known.chunks for text in chunk.to_pylist()}

        async def rows(record: Record) -> Made:
            try:
                informal = self._informal(record)
                if (key := identify(informal)) in done:
                    return []
                done.add(key)
                theorem = await self._formal(informal)
                name = self.reading.text(record, "name") or theorem.name
                provenance = self.provenance.copy()
                provenance["licence"] = (
                    self.reading.text(record, "licence") or provenance["licence"]
                )
                return rows_of(theorem, name, informal, provenance)
            except BadRow as error:
                return [Refusal(record.file, record.line, str(error))]

        terms = source.version, self.reading, self.provenance, self.rounds, self.critic.name
        job = Job(self.intake, "formalize", source.place, (terms, self.writer.prompts.source), 256)
        return await job.run(skipping(source), rows)

    @property
    def _header(self) -> str:
        usual = MATHLIB_HEADER if self.checker.toolchain.has_mathlib else "import Std"
        header = usual if self.reading.header is None else self.reading.header
        # Or a misspelt name would become a variable, and the statement say something else.
        return f"{header.strip()}\n\nset_option autoImplicit false\n\n".lstrip()

    def _informal(self, record: Record) -> str:
        if record.fault:
            raise BadRow(record.fault)
        text = self.reading.text(record, "informal", also=("statement", "question", "text")).strip()
        if not text:
            raise BadRow(f"it has no `informal_statement`; its columns are {list(record.fields)}")
        if len(text) > _MAX_CHARACTERS:
            raise BadRow(f"it exceeds {_MAX_CHARACTERS} characters, too many for one statement")
        answer = record.fields.get("answer")
        has_answer = isinstance(answer, str | int | float) and str(answer).strip()
        return f"{text}\n\nAnswer: {answer}" if has_answer else text

    async def _formal(self, informal: str) -> Theorem:
        code = feedback = ""
        for seed in range(self.rounds):
            fields = {"informal": informal, "header": self._header}
            answer = await self.writer("formalize", seed, attempt=code, feedback=feedback, **fields)
            code = without_imports(parse_reply(answer).code)
            theorem = last_theorem(self._header + code)
            if not theorem or commands(theorem.statement)[-1].keyword not in THEOREMS:
                feedback = "The reply holds no theorem in a Lean block."
                continue
            code = theorem.problem.removeprefix(self._header)
            if feedback := await self._complaint(theorem, code):
                continue
            review = await self.critic("criticize", seed, informal=informal, formal=code)
            if [verdict.lower() for verdict in _VERDICT.findall(review)][-1:] == ["yes"]:
                return replace(theorem, source=theorem.context)
            feedback = f"It compiles, but a reviewer did not accept its meaning: {review.strip()}"
        raise BadRow(f"not formalised in {self.rounds} rounds: {feedback[:1000].rstrip()}")

    async def _complaint(self, theorem: Theorem, code: str) -> str:
        """A model's text is checked as an attempt, which may run no code and declare no axiom."""
        if has_hole(theorem.context + theorem.statement):
            return "Only the theorem's proof may be `sorry`."
        verdict = await self.checker.check(f"{self._header}example : True := sorry", code)
        if verdict.status is Status.UNKNOWN:
            raise UserError(f"Lean cannot load the header: {verdict.feedback}")
        return "" if verdict.reason is Reason.SORRY else verdict.feedback or str(verdict.reason)
