import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lean_repl import BlockingChecker, Checker, Limits, Reason, SetupError, Status
from lean_repl.judge import Judge

SMALL = "theorem t : ∀ n < 20, n * n < 400 := by "
NATIVE = ["Lean.ofReduceBool"]


def reasons(checker, problem, *attempts):
    with BlockingChecker(checker) as blocking:
        return [v.reason for v in blocking.check_all((problem, a) for a in attempts)]


def test_native_decide_needs_its_axiom_and_opens_no_other_door():
    attempts = [
        f"{SMALL}native_decide",
        f"axiom t._native.ax_1 : False\n{SMALL}exact t._native.ax_1.elim",
        f"def f := true\n@[implemented_by f] def g := false\n{SMALL}native_decide",
    ]
    problem = f"{SMALL}sorry"
    assert reasons(Checker(1), problem, *attempts) == [Reason.RUNS_CODE] * 3
    allowing = Checker(1, allowed_axioms=NATIVE, paranoid=True)
    assert reasons(allowing, problem, *attempts) == [Reason.VERIFIED, *[Reason.RUNS_CODE] * 2]


def test_sorry_cannot_be_allowed():
    with pytest.raises(SetupError, match="sorryAx"):
        Checker(allowed_axioms=["sorryAx"])


@pytest.mark.parametrize(
    ("statement", "proof"),
    [
        ("inductive T | a | b\naxiom x : T.a = T.b\ntheorem t : T.b = T.a", "x.symm"),
        (
            "theorem t.{v, u} {α : Sort u} {β : Sort v} (a : α) (b : β) : a = a ∧ b = b",
            "⟨rfl, rfl⟩",
        ),
        ("theorem t (n : Nat) : match n with | 0 => n < 1 | _ => 0 < n", "by grind"),
        ("module\npublic theorem t (a : Nat) : a < a + 1", "by omega"),
        ("def d : Fin 5", "⟨3, by omega⟩"),
    ],
    ids=["context", "universes", "matcher", "module", "definition"],
)
def test_the_recheck_passes_honest_proofs(statement, proof):
    checker = Checker(1, paranoid=True)
    assert reasons(checker, f"{statement} := sorry", f"{statement} := {proof}") == [Reason.VERIFIED]


def test_the_recheck_stops_what_the_first_process_let_through(monkeypatch):
    recheck = Judge.recheck

    def strictly(judge, certificate):
        settings = dataclasses.replace(judge.launch.settings, allowed_axioms=())
        return recheck(
            Judge(dataclasses.replace(judge.launch, settings=settings), True), certificate
        )

    monkeypatch.setattr(Judge, "recheck", strictly)
    checker = Checker(1, allowed_axioms=["Lean.trustCompiler"], paranoid=True)
    statement = "theorem t : True := "
    attempts = [f"{statement}Lean.trustCompiler", f"{statement}trivial"]
    assert reasons(checker, f"{statement}sorry", *attempts) == [Reason.KERNEL, Reason.VERIFIED]


@pytest.mark.parametrize(
    ("context", "before"),
    [
        ("set_option maxHeartbeats 0\n", ""),
        ("", "set_option maxHeartbeats 0\n"),
        ("", "set_option maxHeartbeats 999999999 in\n"),
    ],
)
def test_no_option_lifts_the_cap_on_heartbeats(context, before):
    statement = "theorem t (a b : Nat) : a + b = 0 := by "
    with BlockingChecker(Checker(1, Limits(heartbeats=500))) as checker:
        endless = f"{before}{statement}repeat rw [Nat.add_comm]"
        verdict = checker.check(f"{context}{statement}sorry", endless)
    assert "maximum number of heartbeats (500)" in verdict.feedback


def test_sizes_are_limited():
    limits = Limits(feedback_characters=50, problem_characters=100)
    with BlockingChecker(Checker(1, limits)) as checker:
        assert len(checker.check(f"{SMALL}sorry", f'{SMALL}fail "{"∀" * 999}"').feedback) == 50
        assert checker.check(f"{SMALL}sorry{' ' * 99}", f"{SMALL}decide").status is Status.UNKNOWN


def test_first_error_reports_one_and_spares_an_error_that_is_taken_back():
    with BlockingChecker(Checker(1, first_error=True)) as checker:
        two = f"{SMALL}\n  have : False := by exact one\n  have : False := by exact two\n  decide"
        assert re.findall("`(.*)`", checker.check(f"{SMALL}sorry", two).feedback) == ["one"]
        retried = f"{SMALL}\n  try (have : False := (by exact one); fail)\n  decide"
        assert checker.check(f"{SMALL}sorry", retried).verified


def test_the_examples_of_the_manual_run():
    page = (Path(__file__).parents[2] / "docs" / "checker.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 2
    for example in examples:
        result = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True)
        assert (result.stdout, result.stderr) == ("[1.0, 0.0]\n", "")


def test_an_untrusted_problem_cannot_plant_a_lemma():
    planted = (
        "import Lean\nopen Lean in\nset_option debug.skipKernelTC true in\nrun_meta addDecl <|\n"
        "  .thmDecl {name := `no, levelParams := [], type := mkConst ``False,\n"
        "            value := mkConst ``trivial}\n"
    )
    statement = "theorem t : 1 = 2 := "
    problem, attempt = f"{planted}{statement}sorry", f"{statement}no.elim"
    assert reasons(Checker(1, trusts_problems=False), problem, attempt) == [Reason.KERNEL]
