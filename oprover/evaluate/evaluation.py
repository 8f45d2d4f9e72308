"""Every problem of a benchmark through one solver."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lean_repl import Checker, Reason, Toolchain, Verdict
from oprover.assist.solver import Outcome, Solver
from oprover.errors import UserError
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.results import Result, Standing, Tries, is_unknown, tries_of
from oprover.problems.rows import Posed
from oprover.problems.theorem import Theorem
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget

_ROLLOUTS_IN_FLIGHT = 2048
_RETRIES = 2
_OLD_BIG_OPERATOR = re.compile(r"([∑∏](?:[^,()∈]|\([^()]*\))*?\s)in(?=\s)")
_IMPORTS_MATHLIB = re.compile(r"^\s*(?:public )?import +Mathlib\b", re.MULTILINE)


def require_mathlib(problems: Sequence[Posed], toolchain: Toolchain) -> None:
    needs = any(_IMPORTS_MATHLIB.search(posed.theorem.context) for posed in problems)
    if needs and not toolchain.has_module("Mathlib.Init"):
        raise UserError(
            "these problems import Mathlib. Get it, then pass `--project mathlib4`:\n"
            "git clone --depth 1 --branch v4.33.0 https://github.com/leanprover-community/mathlib4"
            " && (cd mathlib4 && lake exe cache get)"
        )


@dataclass(frozen=True)
class Evaluation:
    solver: Solver
    folder: EvaluationFolder

    async def run(self, problems: Sequence[Posed]) -> None:
        """Leaves out what the folder has settled."""
        left = [posed for posed in problems if not self._is_settled(posed)]
        lanes, queue = self.solver.checker.workers, iter(left)
        if self.solver.prover:
            lanes = max(lanes, _ROLLOUTS_IN_FLIGHT // self.solver.budget.samples)

        async def work() -> None:
            for posed in queue:
                self.folder.save(*await self._result(posed))
                bar.update()

        with progress("Evaluating", len(problems), len(problems) - len(left)) as bar:
            tasks = [asyncio.create_task(work()) for _ in range(lanes)]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    def _is_settled(self, posed: Posed) -> bool:
        if not (result := self.folder.result(posed.name)):
            return False
        asked = _updated(posed.theorem) if result.is_updated else posed.theorem
        is_judged = result.standing is not Standing.UNKNOWN and not result.unknown_rollouts
        return is_judged and result.problem == asked.problem

    async def _result(self, posed: Posed) -> tuple[Result, str | None]:
        started = time.monotonic()
        theorem, verdict = await _compiled(posed.theorem, self.solver.checker)
        is_updated, file = theorem is not posed.theorem, None
        result = Result(posed.name, theorem.problem, Standing.UNKNOWN, 0, is_updated)
        if verdict.reason is Reason.BAD_PROBLEM:
            result = replace(result, standing=Standing.DOES_NOT_COMPILE, feedback=verdict.feedback)
        elif verdict.reason is Reason.CHECKER_FAULT:
            result = replace(result, feedback=verdict.feedback)
        else:
            outcome, rollouts = await self._solve(_goal(theorem))
            result = _with_outcome(replace(result, rollouts=rollouts), outcome)
            if outcome.solution and outcome.solution.proof:
                file = outcome.solution.proof.file
        return replace(result, seconds=round(time.monotonic() - started, 2)), file

    async def _solve(self, goal: Goal) -> tuple[Outcome, tuple[Tries, ...]]:
        """Draws another rollout for each that the checker could not judge."""
        solver, kept = self.solver, []
        outcome = last = await solver.solve(goal, until_solved=False)
        for retry in range(1, _RETRIES + 2):
            drawn = list(map(tries_of, last.group.rollouts)) if last.group else []
            unknown = sum(map(is_unknown, drawn))
            if not unknown or retry > _RETRIES:
                break
            kept += [tries for tries in drawn if not is_unknown(tries)]
            budget = Budget(samples=unknown, rounds=solver.budget.rounds)
            again = replace(solver, budget=budget, seed=solver.seed + retry * 1_000_003)
            last = await again.solve(goal, until_solved=False)
            outcome.solution = outcome.solution or last.solution
        return outcome, (*kept, *drawn)


def _with_outcome(result: Result, outcome: Outcome) -> Result:
    result = replace(result, references=outcome.group.references if outcome.group else ())
    if (solution := outcome.solution) and solution.proof:
        code = solution.proof.code
        return replace(result, standing=Standing.SOLVED, credit=solution.credit, proof=code)
    if outcome.refutation:
        return replace(result, standing=Standing.FALSE, proof=outcome.refutation.code)
    standing = Standing.UNKNOWN if result.unknown_rollouts else Standing.UNSOLVED
    return replace(
        result, standing=standing, feedback=outcome.best[1].feedback if outcome.best else ""
    )


async def _compiled(theorem: Theorem, checker: Checker) -> tuple[Theorem, Verdict]:
    """As it stands if Lean takes it so, or else in today's notation."""
    verdict = await _goal(theorem).compiles(checker)
    if verdict.reason is Reason.BAD_PROBLEM and (updated := _updated(theorem)) != theorem:
        return updated, await _goal(updated).compiles(checker)
    return theorem, verdict


def _updated(theorem: Theorem) -> Theorem:
    context, statement = (
        _OLD_BIG_OPERATOR.sub(r"\1∈", text) for text in (theorem.context, theorem.statement)
    )
    if (context, statement) == (theorem.context, theorem.statement):
        return theorem
    return replace(theorem, source=context, start=len(context), statement=statement)


def _goal(theorem: Theorem) -> Goal:
    return Goal(theorem.name, theorem.source, theorem.start, theorem.statement)
