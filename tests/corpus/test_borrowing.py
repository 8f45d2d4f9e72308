from oprover.corpus.borrowing import borrowed_lessons, proofs_of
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
