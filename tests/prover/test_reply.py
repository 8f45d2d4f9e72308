import pytest

from oprover.prover.goal import Goal
from oprover.prover.reply import Reply, parse_reply


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Plan.\n```lean4\nomega\n```", Reply("omega", True)),
        ("Plan.\r\n```Lean\r\nomega\r\n```\r\nDone.", Reply("omega", True)),
        ("```lean4\nomega\n```", Reply("omega", False)),
        ("Plan.\n```lean4\nsimp [foo", Reply("simp [foo", False)),
        ("```lean4\nsorry\n```\nNow:\n```lean4\nrfl\n```\n```text\nbye\n```", Reply("rfl", True)),
        ("<think>\n```lean4\nsorry\n```\n</think>I give up.", Reply("", False)),
        ("simp\n  omega\n```\nThat is all.", Reply("  simp\n  omega", False)),
        ("-- A plan.\n  nlinarith [sq_non", Reply("  -- A plan.\n  nlinarith [sq_non", False)),
        ("```lean\nrfl\n```\nA sketch:\n```lean4\nhave h := sorry\n```", Reply("rfl", False)),
        ("Show it. -/\ntheorem t : 1 = 1 := rfl\n```", Reply("theorem t : 1 = 1 := rfl", False)),
        ("Given\ntheorem t : P\n```\ntrivial\n```\nOr\n```\nsi", Reply("trivial", True)),
        ("It is obvious.", Reply("", False)),
    ],
)
def test_parse(text, expected):
    assert parse_reply(text) == expected


@pytest.mark.parametrize(
    "code",
    [
        "theorem t : ∀ n : Nat, 0 + n = n := by omega",
        "import Std\ntheorem other_name : ∀ n : Nat, 0 + n = n := by omega",
        ":= Nat.zero_add",
        ":= by\n  intro n\n  omega",
        "by\n    intro n\n    omega",
        "by intro n\n   omega",
        "  intro n\n  cases n\n  · rfl\n  · omega",
        "  | 0 => rfl\n  | n + 1 => by omega",
    ],
)
def test_each_form_of_code_makes_an_attempt(code, checker, wait):
    goal = Goal("t", "", 0, "theorem t : ∀ n : Nat, 0 + n = n")
    assert wait(checker.check(goal.problem, goal.attempt(code))).verified
