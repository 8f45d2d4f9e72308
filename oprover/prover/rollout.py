"""The rollout loop: prompt, reply, check, and again with Lean's feedback."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import NonNegativeInt, PositiveInt

from lean_repl import Checker, Proof, Reason, Status, Verdict
from oprover.policy.base import Policy, Sample, Sampling
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.prover.prompt import Prompter, State, Template
from oprover.prover.reply import Reply, parse_reply
from oprover.settings import Settings

_GOALS_IN_FLIGHT = 1024
_NO_CODE = Verdict(Reason.NO_CODE, "error: the reply holds no Lean code block\n")

Retrieve = Callable[[Sequence[Goal], int], Sequence[Sequence[str]]]
"""For each goal, up to so many verified proofs."""


class ProverSettings(Settings):
    """How a model is prompted. A checkpoint remembers the settings that it was trained under."""

    template: str = "paper"
    references: NonNegativeInt = 5
    max_prompt_tokens: PositiveInt = 14000
    sampling: Sampling = Sampling()


class Budget(Settings):
    samples: PositiveInt
    """Rollouts for each theorem."""
    rounds: PositiveInt


@dataclass(frozen=True)
class Round:
    sample: Sample
    reply: Reply
    verdict: Verdict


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
    def proofs(self) -> list[Proof]:
        return [rollout.proof for rollout in self.rollouts if rollout.proof]


def no_references(goals: Sequence[Goal], count: int) -> Sequence[Sequence[str]]:
    return [()] * len(goals)


class Prover:
    def __init__(
        self,
        policy: Policy,
        checker: Checker,
        settings: ProverSettings,
        retrieve: Retrieve = no_references,
    ) -> None:
        self._policy = policy
        self._checker = checker
        self._settings = settings
        self._retrieve = retrieve
        template = Template(settings.template)
        self._prompt = Prompter(template, settings.max_prompt_tokens, policy.count_tokens)

    @property
    def sampling(self) -> Sampling:
        return self._settings.sampling

    async def roll_out(
        self, goals: Sequence[Goal], budget: Budget, seed: int, label: str | None = None
    ) -> list[Group]:
        """Every rollout of the budget at every goal. With a `label`, shows progress."""
        in_flight = asyncio.Semaphore(_GOALS_IN_FLIGHT)

        async def run(goal: Goal, references: Sequence[str]) -> Group:
            async with in_flight:
                group = await self._group(goal, references, budget, seed, until_proved=False)
            bar.update()
            return group

        with progress(label, total=len(goals)) as bar:
            references = self._retrieve(goals, self._settings.references)
            return await asyncio.gather(*map(run, goals, references))

    async def search(self, goal: Goal, budget: Budget, seed: int) -> Group:
        """Like `roll_out`, but starts no further round once the goal is proved."""
        [references] = self._retrieve([goal], self._settings.references)
        return await self._group(goal, references, budget, seed, until_proved=True)

    async def _group(
        self, goal: Goal, references: Sequence[str], budget: Budget, seed: int, until_proved: bool
    ) -> Group:
        proved = asyncio.Event()

        async def rollout(index: int) -> Rollout:
            state = State.of(goal, references)
            rounds: list[Round] = []
            for number in range(budget.rounds):
                draw = (seed * budget.samples + index) * budget.rounds + number
                rounds.append(last := await self._round(goal, state, draw))
                if last.verdict.verified:
                    proved.set()
                is_over = last.verdict.status in (Status.VERIFIED, Status.UNKNOWN)
                if is_over or (until_proved and proved.is_set()):
                    break
                state = State.of(goal, references, last.reply.code, last.verdict.feedback)
            return Rollout(tuple(rounds))

        rollouts = await asyncio.gather(*map(rollout, range(budget.samples)))
        return Group(goal, tuple(references), tuple(rollouts))

    async def _round(self, goal: Goal, state: State, seed: int) -> Round:
        sample = await self._policy.sample(self._prompt(state), self._settings.sampling, seed)
        reply = parse_reply(sample.text)
        if not reply.code:
            return Round(sample, reply, _NO_CODE)
        return Round(
            sample, reply, await self._checker.check(goal.problem, goal.attempt(reply.code))
        )
