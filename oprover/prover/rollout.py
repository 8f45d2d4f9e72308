"""The rollout loop: prompt, reply, check, and again with Lean's feedback."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from lean_repl import Checker, Proof, Reason, Status, Verdict
from oprover.policy.base import LEAN_BYTES_IN_A_TOKEN, Policy, PromptTooLong, Sample, Sampling
from oprover.problems.theorem import statement_name
from oprover.progress import progress
from oprover.prover.allowance import Allowance
from oprover.prover.goal import Goal
from oprover.prover.prompt import Prompter, State, Template
from oprover.prover.references import References
from oprover.prover.reply import Reply, parse_reply
from oprover.settings import Settings
from oprover.tasks import together

MODEL = "model"

_GOALS_IN_FLIGHT = 1024
_NO_CODE = Verdict(Reason.NO_CODE, "error: the reply holds no Lean code block\n")

type Retrieve = Callable[[Sequence[Goal], int, int], Sequence[Sequence[str]]]
"""For each goal, up to so many verified proofs, that with it have up to so many characters."""


class ProverSettings(Settings):
    """How a model is prompted. A checkpoint remembers the settings that it was trained under."""

    template: str = "paper"
    references: NonNegativeInt = 5
    max_prompt_tokens: PositiveInt = 14000
    sampling: Sampling = Sampling()

    @property
    def max_prompt_characters(self) -> int:
        """For choosing references. The prompt builder then counts their tokens."""
        return int(LEAN_BYTES_IN_A_TOKEN * self.max_prompt_tokens)


class Budget(Settings):
    samples: PositiveInt
    """Rollouts for each theorem."""
    rounds: PositiveInt


class Caps(Settings):
    """For all the rollouts at one goal together."""

    tokens: PositiveInt | None = None
    seconds: PositiveFloat | None = None


_NO_CAPS = Caps()


@dataclass(frozen=True)
class Solution:
    attempt: str
    credit: str
    """`model`, or the part of Lean's own work that found it."""
    proof: Proof | None
    """None if it closes one hole of a declaration that has others."""


@dataclass(frozen=True)
class Round:
    sample: Sample
    reply: Reply
    verdict: Verdict
    """Of the reply as it stands."""
    solution: Solution | None = None


@dataclass(frozen=True)
class Rollout:
    rounds: tuple[Round, ...]

    @property
    def proof(self) -> Proof | None:
        return self.rounds[-1].verdict.proof


@dataclass(frozen=True)
class Group:
    """The rollouts at one goal."""

    goal: Goal
    references: tuple[str, ...]
    rollouts: tuple[Rollout, ...]

    @property
    def tokens(self) -> int:
        return sum(round.sample.tokens for rollout in self.rollouts for round in rollout.rounds)


type Review = Callable[[Goal, Round], Awaitable[Round]]
"""Sees each round before the next one starts, and may add to it."""


def no_references(goals: Sequence[Goal], count: int, room: int) -> Sequence[Sequence[str]]:
    return [()] * len(goals)


async def _as_it_is(goal: Goal, round: Round) -> Round:
    return round


class Prover:
    def __init__(
        self,
        policy: Policy,
        checker: Checker,
        settings: ProverSettings,
        retrieve: Retrieve = no_references,
        shows_feedback: bool = True,
    ) -> None:
        self.settings = settings
        self._policy = policy
        self._checker = checker
        self._references = None
        if settings.references and retrieve is not no_references:
            count, room = settings.references, settings.max_prompt_characters
            self._references = References(lambda goals: retrieve(goals, count, room))
        self._shows_feedback = shows_feedback
        template = Template(settings.template)
        self._prompt = Prompter(template, settings.max_prompt_tokens, policy.count_tokens)

    @property
    def sampling(self) -> Sampling:
        return self.settings.sampling

    async def roll_out(
        self, goals: Sequence[Goal], budget: Budget, seed: int, label: str | None = None
    ) -> list[Group]:
        """Every rollout of the budget at every goal. With a `label`, shows progress."""
        in_flight = asyncio.Semaphore(_GOALS_IN_FLIGHT)

        async def run(goal: Goal) -> Group:
            async with in_flight:
                group = await self.search(goal, budget, seed)
            bar.update()
            return group

        with progress(label, total=len(goals)) as bar:
            return await together(map(run, goals))

    async def search(
        self,
        goal: Goal,
        budget: Budget,
        seed: int,
        caps: Caps = _NO_CAPS,
        until_solved: bool = False,
        review: Review = _as_it_is,
    ) -> Group:
        """The rounds that ended before a cap was reached, or before the first solution did."""
        found = await self._references.of(goal) if self._references else ()
        allowance = Allowance(caps.tokens)
        rollouts: list[list[Round]] = [[] for _ in range(budget.samples)]

        async def roll(index: int, rounds: list[Round]) -> None:
            state = State.of(goal, found)
            for number in range(budget.rounds):
                draw = (seed * budget.samples + index) * budget.rounds + number
                if not (sample := await self._sample(state, allowance, draw)):
                    return
                rounds.append(last := await self._round(goal, sample))
                rounds[-1] = last = await review(goal, last)
                if last.solution and until_solved:
                    raise _Solved
                if last.solution or last.verdict.status is Status.UNKNOWN:
                    return
                feedback = last.verdict.feedback if self._shows_feedback else ""
                state = State.of(goal, found, last.reply.code, feedback)

        with suppress(_Solved, TimeoutError):
            async with asyncio.timeout(caps.seconds):
                await together(roll(*numbered) for numbered in enumerate(rollouts))
        return Group(goal, tuple(found), tuple(Rollout(tuple(one)) for one in rollouts if one))

    async def _sample(self, state: State, allowance: Allowance, seed: int) -> Sample | None:
        async with allowance.loan(self.sampling.max_tokens) as lent:
            if not lent:
                return None
            sampling = self.sampling
            if lent < sampling.max_tokens:
                sampling = sampling.model_copy(update={"max_tokens": lent})
            try:
                sample = await self._policy.sample(self._prompt(state), sampling, seed)
            except PromptTooLong:
                sample = Sample("", truncated=True)
            allowance.spend(sample.tokens)
            return sample

    async def _round(self, goal: Goal, sample: Sample) -> Round:
        reply = parse_reply(sample.text, statement_name(goal.statement))
        if not reply.code:
            return Round(sample, reply, _NO_CODE)
        attempt = goal.attempt(reply.code)
        is_solved, verdict = await goal.judge(self._checker, attempt)
        solution = Solution(attempt, MODEL, verdict.proof) if is_solved else None
        return Round(sample, reply, verdict, solution)


class _Solved(Exception):
    """Ends the other rollouts."""
