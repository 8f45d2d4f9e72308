from lean_repl import Reason
from oprover.corpus.borrowing import borrowed_lessons, proofs_of
from oprover.corpus.trajectories import Turn
from oprover.prover.goal import Goal
from oprover.prover.prompt import Template
from oprover.prover.reply import parse_reply

LIBRARY = [
    "theorem a : 1 = 1 :=\n  (rfl)",
    "theorem b : True := trivial",
    "theorem c : 2 = 2 := rfl",
]


def test_spellings_of_a_proof_count_together():
    assert proofs_of(LIBRARY[1:] + LIBRARY[:1]) == [" := rfl", " := trivial"]


def test_only_what_lean_accepts_is_taught(checker, wait):
    statements = {"swap": "a + b = b + a", "wrong": "a = b"}
    goals = [Goal(name, "", 0, f"theorem t (a b : Nat) : {s}") for name, s in statements.items()]
    near = [["theorem r (a : Nat) : a < a + 1 := by omega"]] * 2
    lessons = wait(borrowed_lessons(goals, near, LIBRARY, checker, Template("compact"), seed=0))
    taught = {(lesson.name, parse_reply(lesson.reply).code) for lesson in lessons}
    assert taught == {("swap", ":= by omega")}
    assert sorted(lesson.state.attempt for lesson in lessons) == ["", ":= rfl", ":= trivial"]
    assert all("error" in lesson.state.feedback for lesson in lessons[1:])


def test_a_models_own_failures_are_the_ones_repaired(checker, wait):
    goal = Goal("swap", "", 0, "theorem t (a b : Nat) : a + b = b + a")
    near = [["theorem r (a : Nat) : a < a + 1 := by omega"]]
    failed = {"swap": [Turn("", f":= guess{n}", True, Reason.ERROR, "unknown") for n in range(6)]}
    lessons = wait(borrowed_lessons([goal], near, LIBRARY, checker, Template("brief"), 0, failed))
    assert [lesson.state.feedback for lesson in lessons] == ["", "unknown", "unknown"]
    assert {parse_reply(lesson.reply).code for lesson in lessons} == {":= by omega"}
