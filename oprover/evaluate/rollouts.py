"""The usual method of an evaluation: independent rollouts at each problem."""

from dataclasses import dataclass, replace

from oprover.assist.solver import Outcome, Solver
from oprover.evaluate.results import Result, Standing, Tries, is_unknown, tries_of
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
        outcome, rollouts = await self._solve(Goal.of(posed.theorem))
        proof = outcome.solution.proof if outcome.solution else None
        return _with_outcome(
            replace(result, rollouts=rollouts), outcome
        ), proof.file if proof else None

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
