import asyncio

import pytest

from lean_repl import Reason
from oprover.policy.base import Sample
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget, Caps, Prover, ProverSettings

GOAL = Goal("t", "", 0, "theorem t (a b : Nat) : a + b = b + a")


def fenced(code):
    return f"Plan.\n```lean4\n{code}\n```"


def test_each_round_sees_only_the_last_attempt(scripted, checker, wait):
    policy = scripted("No idea.", fenced("exact one"), fenced("exact two"), fenced("omega"))
    prover = Prover(policy, checker, ProverSettings(), lambda *_: [["REFERENCE"]])
    [group] = wait(prover.roll_out([GOAL], Budget(samples=1, rounds=9), seed=0))
    reasons = [round.verdict.reason for round in group.rollouts[0].rounds]
    assert reasons == [Reason.NO_CODE, Reason.ERROR, Reason.ERROR, Reason.VERIFIED]
    assert all("REFERENCE" in prompt for prompt in policy.prompts)
    assert "feedback" not in policy.prompts[0]
    assert "Unknown identifier `two`" in policy.prompts[3]
    assert "exact one" not in policy.prompts[3]


def test_a_problem_that_does_not_compile_is_not_tried_again(scripted, checker, wait):
    prover = Prover(scripted(fenced("omega")), checker, ProverSettings())
    broken = Goal("t", "", 0, "theorem t : 1 +")
    [group] = wait(prover.roll_out([broken], Budget(samples=1, rounds=3), seed=0))
    assert [round.verdict.reason for round in group.rollouts[0].rounds] == [Reason.BAD_PROBLEM]


def test_without_feedback_a_round_sees_only_its_attempt(scripted, checker, wait):
    policy = scripted(fenced("exact one"))
    prover = Prover(policy, checker, ProverSettings(), shows_feedback=False)
    wait(prover.roll_out([GOAL], Budget(samples=1, rounds=2), seed=0))
    assert "exact one" in policy.prompts[1]
    assert "Unknown" not in policy.prompts[1]


class Slow:
    """Spends all that it may. Only seed 0 answers at once."""

    def __init__(self, first, seconds):
        self.first, self.seconds, self.spent = first, seconds, 0

    def count_tokens(self, messages):
        return 0

    async def sample(self, messages, sampling, seed):
        await asyncio.sleep(self.seconds if seed else 0)
        self.spent += sampling.max_tokens
        return Sample(fenced(self.first), counted_tokens=sampling.max_tokens)


def test_the_token_cap_holds_across_rollouts(checker, wait):
    prover = Prover(policy := Slow("rfl", 0.01), checker, ProverSettings())
    wait(prover.search(GOAL, Budget(samples=8, rounds=4), 0, Caps(tokens=10_000)))
    assert policy.spent == 10_000


@pytest.mark.parametrize(("first", "caps"), [("omega", Caps()), ("rfl", Caps(seconds=1))])
def test_a_proof_or_the_clock_cancels_the_rest(first, caps, checker, wait):
    prover = Prover(policy := Slow(first, 600), checker, ProverSettings())
    wait(prover.search(GOAL, Budget(samples=4, rounds=2), 0, caps, until_solved=True))
    assert policy.spent == prover.sampling.max_tokens
