"""A run's verified lemmas and repairs, as rows of a corpus."""

from dataclasses import dataclass, field

from oprover.agent.events import Checked, Done
from oprover.agent.state import Step
from oprover.agent.workbench import Workbench
from oprover.corpus.intake import Intake
from oprover.corpus.lessons import taught_reply
from oprover.corpus.posing import rows_of
from oprover.corpus.rows import Proof, Provenance, Repair, Row, identify
from oprover.problems.theorem import Theorem, theorems
from oprover.prover.goal import Goal
from oprover.prover.prompt import Template


@dataclass
class Harvest:
    intake: Intake
    bench: Workbench
    provenance: Provenance
    _failures: dict[str, str] = field(default_factory=dict)
    """By statement: its proof in the last code that failed."""

    async def __call__(self, step: Step) -> None:
        rows: list[Row] = []
        for event in list(step.events.values()):
            if isinstance(event, Done) and event.checked:
                rows += await self._rows(event.checked)
        if rows:
            self.intake.add(rows)

    async def _rows(self, checked: Checked) -> list[Row]:
        context, rows = self.bench.context + checked.prefix, list[Row]()
        for theorem in theorems(f"{context}\n{checked.code}"):
            code = theorem.statement + theorem.proof
            if theorem.start <= len(context):
                continue
            if not checked.is_verified:
                self._failures[theorem.statement] = code
            # The cut into theorems is the lexer's, so Lean must confirm each.
            elif (await self.bench.checker.check(theorem.problem, code)).verified:
                rows += await self._of_theorem(theorem, code)
        return rows

    async def _of_theorem(self, theorem: Theorem, code: str) -> list[Row]:
        made = self.provenance
        alone = Theorem(theorem.name, theorem.context, theorem.start, theorem.statement, "")
        source, statement = rows_of(alone, theorem.name, "", made)
        key = statement.id
        rows: list[Row] = [source, statement]
        rows.append(Proof(id=identify(key, code), statement=key, code=code, **made))
        attempt = self._failures.pop(theorem.statement, code)
        verdict = await self.bench.checker.check(theorem.problem, attempt)
        if not verdict.verified:
            goal = Goal(key, source.text, statement.start, statement.text)
            rows.append(
                Repair(
                    id=identify(attempt, verdict.feedback, code),
                    statement=key,
                    references=(),
                    attempt=attempt,
                    feedback=verdict.feedback,
                    reply=taught_reply(Template("paper"), goal, code, None),
                    **made,
                )
            )
        return rows
