"""The usual method of an evaluation: independent rollouts at each problem."""

from dataclasses import dataclass, replace
from itertools import filterfalse

from oprover.assist.solver import Outcome, Solver
from oprover.evaluate.results import Result, Standing, is_unknown, tries_of
from oprover.problems.rows import Posed
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget

_ROLLOUTS_IN_FLIGHT = 2048
_RETRIES = 2


@dataclass(frozen=True)
class Rollouts:
    solver: Solver

    @property
    def lanes(self) -> int:
        """How many problems to keep in flight."""
        sampled = _ROLLOUTS_IN_FLIGHT // self.solver.budget.samples if self.solver.prover else 0
        return max(self.solver.checker.workers, sampled)

    async def __call__(self, posed: Posed, result: Result) -> tuple[Result, str | None]:
        """Draws another rollout for each that the checker could not judge, now or before."""
        goal, budget, outcome = Goal.of(posed.theorem), self.solver.budget, Outcome()
        for retry in range(_RETRIES + 1):
            solver = self.solver
            if unknown := result.unknown_rollouts:
                seed = solver.seed + (retry + 1) * 1_000_003
                again = Budget(samples=unknown, rounds=budget.rounds)
                solver = replace(solver, budget=again, seed=seed)
            elif retry:
                break
            solution, outcome = outcome.solution, await solver.solve(goal, until_solved=False)
            outcome.solution = solution or outcome.solution
            drawn = map(tries_of, outcome.group.rollouts if outcome.group else ())
            result = replace(result, rollouts=(*filterfalse(is_unknown, result.rollouts), *drawn))
        if outcome.group:
            ended = sum(
                bool(tries[-1].credit) or is_unknown(tries) or len(tries) == budget.rounds
                for tries in result.rollouts
            )
            result = replace(result, cut_off_rollouts=budget.samples - ended)
        proof = outcome.solution.proof if outcome.solution else None
        return _with_outcome(result, outcome), proof.file if proof else None


def _with_outcome(result: Result, outcome: Outcome) -> Result:
    result = replace(result, references=outcome.group.references if outcome.group else ())
    if (solution := outcome.solution) and solution.proof:
        code = solution.proof.code
        return replace(result, standing=Standing.SOLVED, credit=solution.credit, proof=code)
    if result.standing is Standing.SOLVED:
        return result
    if outcome.refutation:
        return replace(result, standing=Standing.FALSE, proof=outcome.refutation.code)
    standing = Standing.UNKNOWN if result.unknown_rollouts else Standing.UNSOLVED
    return replace(
        result, standing=standing, feedback=outcome.best[1].feedback if outcome.best else ""
    )
