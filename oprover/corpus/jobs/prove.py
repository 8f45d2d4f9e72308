"""`corpus prove`: rollouts at the statements that have no proof."""

from collections.abc import Iterator
from dataclasses import dataclass

from lean_repl import Status
from oprover.assist.solver import Solver
from oprover.corpus.harvest import harvest
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.job import Job, Made, Report, Unsettled
from oprover.corpus.repairs import RepairFilter
from oprover.corpus.rows import Flag, Proof, Provenance, Row, Statement, identify
from oprover.corpus.selection import pool
from oprover.corpus.trajectories import Trajectories
from oprover.problems.lexer import TOKEN
from oprover.prover.rollout import MODEL


@dataclass(frozen=True)
class Proving:
    intake: Intake
    solver: Solver
    provenance: Provenance
    screens: bool
    """Whether automation looks for false and vacuous statements."""

    async def run(self, terms: object) -> Report:
        statements, is_open = self.intake.corpus.statements, pool(self.intake.corpus)

        def items(start: int) -> Iterator[Statement | None]:
            for row, is_wanted in zip(statements.rows(start), is_open[start:], strict=False):
                yield row if is_wanted else None

        subject = f"{self.provenance['policy']} {self.solver.seed}"
        in_flight = max(256 * bool(self.solver.prover), 4 * self.solver.checker.workers)
        job = Job(self.intake, "prove", subject, (terms, self.screens, self.provenance), in_flight)
        return await job.run(items, self._rows, len(is_open))

    async def _rows(self, row: Statement | None) -> Made:
        solver, corpus = self.solver, self.intake.corpus
        draw = self.provenance["policy"], solver.budget, solver.seed
        if not row or corpus.trajectories.find([identify(row.id, draw, 0)])[0] >= 0:
            return []
        [goal], provenance = corpus.goals([row]), self.provenance.copy()
        provenance["licence"] = row.licence
        verdict = await goal.compiles(solver.checker)
        if verdict.status is Status.UNKNOWN:
            cause = verdict.feedback[:1000].rstrip()
            return [Unsettled(row.origin, 0, f"{row.name} could not be tried: {cause}")]
        # First, because anything follows from a contradiction, and such a proof teaches nothing.
        if self.screens and (contradiction := await solver.contradict(goal)):
            return [_flag(row, "vacuous", contradiction.code, provenance)]
        outcome, made = await solver.solve(goal, until_solved=False), list[Row]()
        if outcome.group:
            theorems = [Trajectories.of(outcome.group)]
            made += harvest(theorems, draw, provenance, RepairFilter(), TOKEN.findall)
        if outcome.solution:
            if (proof := outcome.solution.proof) and (credit := outcome.solution.credit) != MODEL:
                provenance["policy"], key = credit, identify(row.id, proof.code)
                made.append(Proof(id=key, statement=row.id, code=proof.code, **provenance))
        elif self.screens and (refutation := outcome.refutation or await solver.refute(goal)):
            made.append(_flag(row, "false", refutation.code, provenance))
        elif outcome.group and outcome.group.rollouts and not made:
            return [Unsettled(row.origin, 0, f"the checker judged no rollout at {row.name}")]
        return made


def _flag(row: Statement, reason: str, evidence: str, provenance: Provenance) -> Flag:
    provenance = provenance.copy()
    provenance["policy"] = None
    key = identify(row.id, reason)
    return Flag(id=key, statement=row.id, reason=reason, evidence=evidence, **provenance)
