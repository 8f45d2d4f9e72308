from lean_repl import Reason
from oprover.prover.fill import fill_file
from oprover.prover.goal import Goal
from oprover.prover.rollout import Budget, Prover, ProverSettings

GOAL = Goal("t", "", 0, "theorem t (a b : Nat) : a + b = b + a")


def fenced(code):
    return f"Plan.\n```lean4\n{code}\n```"


def test_each_round_sees_only_the_last_attempt(scripted, checker, wait):
    policy = scripted("No idea.", fenced("exact one"), fenced("exact two"), fenced("omega"))
    prover = Prover(policy, checker, ProverSettings(), lambda goals, count: [["REFERENCE"]])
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


def test_a_restated_theorem_keeps_the_users_wording(scripted, checker, wait):
    helper = "theorem h (x y : Nat) : x + y = y + x := by omega\n"
    policy = scripted(fenced(f"import Std\n{helper}theorem t (a b:Nat): a+b=b+a := h a b"))
    start = f"/-- Mine. -/\n@[simp] {GOAL.statement} := "
    prover, budget = Prover(policy, checker, ProverSettings()), Budget(samples=1, rounds=1)

    async def fill():
        return await anext(fill_file(f"{start}sorry -- end\n", prover, checker, budget))

    assert wait(fill())[1] == f"{helper}{start}h a b -- end\n"
