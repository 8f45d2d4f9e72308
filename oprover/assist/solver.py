"""One goal, by every means that is allowed: Lean's own work, and a model's rollouts."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum

from lean_repl import Checker, ProblemError, Proof, Reason, Status, Verdict
from oprover.assist.automation import Automation
from oprover.assist.counterexample import refutations
from oprover.assist.feedback import run_until
from oprover.assist.names import nearest, renamed, unknown_names
from oprover.assist.repair import repaired
from oprover.policy.base import REQUESTS_AT_ONCE
from oprover.problems.theorem import proofs_in
from oprover.prover.doubts import contradiction, negation
from oprover.prover.goal import Goal
from oprover.prover.references import References
from oprover.prover.rollout import (
    Budget,
    Caps,
    Group,
    Prover,
    Retrieve,
    Round,
    Solution,
    no_references,
)

# Shares of the time for automation.
_FOR_A_DOUBT = _FOR_A_REPAIR = 0.2
_FOR_A_COPY = 0.5
_COPIES, _COPIES_ROOM = 32, 50_000


class Assist(StrEnum):
    AUTOMATION = "automation"
    COPYING = "copying"
    REPAIR = "repair"
    NAMES = "names"
    NEGATION = "negation"


@dataclass
class Outcome:
    solution: Solution | None = None
    refutation: Proof | None = None
    """Of the statement's negation."""
    group: Group | None = None
    best: tuple[str, Verdict] | None = None
    """Without a solution: the attempt that came nearest."""


@dataclass
class Solver:
    checker: Checker
    prover: Prover | None
    assists: Collection[Assist]
    automation_seconds: float
    budget: Budget
    caps: Caps = field(default_factory=Caps)
    seed: int = 0
    retrieve: Retrieve = no_references

    def __post_init__(self) -> None:
        self._neighbours = References(lambda goals: self.retrieve(goals, _COPIES, _COPIES_ROOM))
        # A search is bounded by the clock, so it must not spend its time waiting for a worker.
        self._lanes = asyncio.Semaphore(self.checker.workers)
        # Nor, under a cap on its time, in a server's queue.
        turns = asyncio.Semaphore(max(1, REQUESTS_AT_ONCE // self.budget.samples))
        self._turn: AbstractAsyncContextManager[None] = (
            turns if self.caps.seconds else nullcontext()
        )

    async def solve(
        self, goal: Goal, until_solved: bool = True, tell: Callable[[str], object] = str
    ) -> Outcome:
        """`tell` hears what it is doing."""
        outcome, spent = Outcome(), 0.0
        if {Assist.AUTOMATION, Assist.COPYING, Assist.NEGATION} & {*self.assists}:
            async with self._lanes:
                started = time.monotonic()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.caps.seconds):
                        await self._by_lean(goal, outcome, tell)
                spent = time.monotonic() - started
        left = self.caps.seconds and self.caps.seconds - spent
        if self.prover and not (outcome.solution or outcome.refutation) and (left or 1) > 0:
            tell("sampling")
            caps = self.caps.model_copy(update={"seconds": left})
            review = _Review(self, self._lanes, tell)
            async with self._turn:
                group = outcome.group = await self.prover.search(
                    await self._restated(goal), self.budget, self.seed, caps, until_solved, review
                )
            rounds = [round for rollout in group.rollouts for round in rollout.rounds]
            solutions = [round.solution for round in rounds if round.solution]
            outcome.solution = min(solutions, key=lambda found: len(found.attempt), default=None)
            attempts = [(round.reply.code, round.verdict) for round in reversed(rounds)]
            attempts += filter(None, [outcome.best])
            outcome.best = min(attempts, key=lambda one: _distance(one[1]), default=None)
        return outcome

    async def contradict(self, goal: Goal) -> Proof | None:
        """A proof that the goal's hypotheses cannot all hold."""
        async with self._lanes:
            return await self._doubt(contradiction(goal))

    async def refute(self, goal: Goal) -> Proof | None:
        async with self._lanes:
            return await self._refute(goal)

    async def _by_lean(self, goal: Goal, outcome: Outcome, tell: Callable[[str], object]) -> None:
        if Assist.AUTOMATION in self.assists:
            tell(Assist.AUTOMATION)
            automation = await Automation.at(self.checker, goal, self.automation_seconds)
            try:
                if tactics := await automation.prove(goal.site, self.automation_seconds):
                    attempt = goal.site.filled(tactics)
                    outcome.solution = await judged(self.checker, goal, attempt, Assist.AUTOMATION)
            finally:
                outcome.best = automation.conditional or automation.nearest
        has_memory = self.retrieve is not no_references
        if Assist.COPYING in self.assists and has_memory and not outcome.solution:
            tell(Assist.COPYING)
            outcome.solution = await self._copy(await self._restated(goal))
        # A step's goal is known only as Lean prints it, which may read back as something else.
        if Assist.NEGATION in self.assists and not outcome.solution and not goal.is_step:
            tell(Assist.NEGATION)
            outcome.refutation = await self._refute(goal)

    async def _copy(self, goal: Goal) -> Solution | None:
        """Theorems that read alike often have the very same proof."""
        proofs = proofs_in(await self._neighbours.of(goal))
        seconds = self.automation_seconds * _FOR_A_COPY
        with suppress(TimeoutError):
            async with asyncio.timeout(self.automation_seconds):
                for attempt in dict.fromkeys(map(goal.attempt, proofs)):
                    if found := await judged(self.checker, goal, attempt, Assist.COPYING, seconds):
                        return found
        return None

    async def _refute(self, goal: Goal) -> Proof | None:
        if not (denial := negation(goal)):
            return None
        try:
            # A section's variables and hypotheses stay outside the `¬`, which then denies nothing.
            if (await self.checker.declarations(denial.problem))[-1].arity:
                return None
        except ProblemError:
            return None
        seconds = self.automation_seconds * _FOR_A_DOUBT
        has_mathlib = self.checker.toolchain.has_mathlib
        reached = await run_until(self.checker, goal.problem, goal.site, "intros", seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for tactics in refutations(reached[0][0], has_mathlib) if reached else ():
                    verdict = await self.checker.check(denial.problem, denial.site.filled(tactics))
                    if verdict.proof:
                        return verdict.proof
        return await self._doubt(denial)

    async def _doubt(self, goal: Goal | None) -> Proof | None:
        seconds = self.automation_seconds * _FOR_A_DOUBT
        with suppress(ProblemError):
            if goal:
                automation = await Automation.at(self.checker, goal, seconds)
                if tactics := await automation.prove(goal.site, seconds, deepest=0):
                    return (await self.checker.check(goal.problem, goal.site.filled(tactics))).proof
        return None

    async def _restated(self, goal: Goal) -> Goal:
        """A model is shown a step as a theorem of its own."""
        reached = goal.is_step and await run_until(self.checker, goal.problem, goal.site, "")
        if not reached or not reached[0]:
            return goal
        state, names = reached[0][0].named()
        return replace(goal, statement=state.as_theorem("step"), unnamed=names)


class _Review:
    """Works on the failed rounds at one goal."""

    def __init__(
        self, solver: Solver, lanes: asyncio.Semaphore, tell: Callable[[str], object]
    ) -> None:
        self._checker, self._assists = solver.checker, solver.assists
        self._seconds = solver.automation_seconds * _FOR_A_REPAIR
        self._lanes, self._tell = lanes, tell
        self._automation: Automation | None = None
        self._rounds = 0
        self._one_at_a_time = asyncio.Lock()
        self._repairs: dict[str, Solution | None] = {}

    async def __call__(self, goal: Goal, round: Round) -> Round:
        self._rounds += 1
        self._tell(f"attempt {self._rounds}: {round.verdict.reason}")
        if not round.solution and Assist.NAMES in self._assists:
            round = await self._with_real_names(goal, round)
        is_mendable = round.verdict.reason in (Reason.ERROR, Reason.SORRY)
        if not round.solution and Assist.REPAIR in self._assists and is_mendable:
            async with self._one_at_a_time:
                if (attempt := goal.attempt(round.reply.code)) not in self._repairs:
                    async with self._lanes:
                        self._repairs[attempt] = await self._repair(goal, attempt)
            round = replace(round, solution=self._repairs[attempt])
        return round

    async def _with_real_names(self, goal: Goal, round: Round) -> Round:
        if not (unknown := unknown_names(round.verdict.feedback)):
            return round
        known = await self._checker.names(goal.problem)
        offers = {name: found for name in unknown if (found := nearest(name, known))}
        for rank in range(max(map(len, offers.values()), default=0)):
            code = round.reply.code
            for name, found in offers.items():
                code = renamed(code, name, found[min(rank, len(found) - 1)])
            if solution := await judged(self._checker, goal, goal.attempt(code), Assist.NAMES):
                return replace(round, solution=solution)
        hints = "".join(f"Names near `{n}`: {', '.join(found)}\n" for n, found in offers.items())
        # First, since a prompt that is too long loses the end of its feedback.
        verdict = replace(round.verdict, feedback=hints + round.verdict.feedback)
        return replace(round, verdict=verdict)

    async def _repair(self, goal: Goal, attempt: str) -> Solution | None:
        checker, seconds = self._checker, self._seconds
        automation = self._automation = self._automation or await Automation.at(
            checker, goal, seconds
        )
        verdict = await checker.check(goal.problem, attempt)
        mended = await repaired(
            checker, goal, attempt, verdict, lambda site: automation.prove(site, seconds, deepest=1)
        )
        return await judged(checker, goal, mended, Assist.REPAIR) if mended else None


async def judged(
    checker: Checker, goal: Goal, attempt: str, credit: Assist, seconds: float | None = None
) -> Solution | None:
    is_solved, verdict = await goal.judge(checker, attempt, seconds)
    return Solution(attempt, credit.value, verdict.proof) if is_solved else None


def _distance(verdict: Verdict) -> tuple[bool, bool, int]:
    is_conditional = verdict.status is Status.CONDITIONAL
    return not is_conditional, verdict.reason is not Reason.ERROR, verdict.feedback.count("error")
