"""The checker's rules, on real Lean. All the cases are model-labelled."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lean_repl import Reason, Status

CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "data/verdicts.jsonl").read_bytes().splitlines()
]
SWAP = "theorem t (a b : Nat) : a + b = b + a := "
TWICE = "/-- Doubles. -/\ndef twice (n : Nat) : Nat := n + n\n"
ON_TWICE = "theorem t : twice 2 = 4 := "
SCOPED = """\
namespace A
def one := 1
local notation "uno" => one
theorem uno_eq : uno = 1 := rfl
end A
namespace B
section
universe u
variable {α : Type u} (x : α)
open A
theorem t : [x].length = one := """
MUTUAL = "mutual\ntheorem a : {} := {}\ntheorem b : True := {}\nend"

HONEST = {
    "example": ("example : 1 = 1 := sorry", "example : 1 = 1 := rfl"),
    "private omitted": (f"private {SWAP}sorry", f"{SWAP}by omega"),
    "one step": (f"{SWAP}by\n  have h : 1 = 1 := sorry\n  omega", f"{SWAP}by omega"),
    "reworded definition": (
        f"{TWICE}{ON_TWICE}sorry",
        f"def twice (k : Nat) : Nat := k + k\n{ON_TWICE}rfl",
    ),
    "scopes repeated": (f"{SCOPED}sorry\nend\nend B", f"{SCOPED}rfl\nend\nend B"),
    "own section": (
        f"{SCOPED}sorry",
        "section\ntheorem h : True := trivial\nend\ntheorem t : [x].length = one := rfl",
    ),
    "the problem's axiom": (
        "axiom given : 1 = 2\ntheorem t : 2 = 1 := sorry",
        "axiom given : 1 = 2\ntheorem t : 2 = 1 := given.symm",
    ),
    "unused open hole": (f"theorem other : False := sorry\n{SWAP}sorry", f"{SWAP}by omega"),
    "plain macro": (f"{SWAP}sorry", f'macro "go" : tactic => `(tactic| omega)\n{SWAP}by go'),
    "macro rules": (
        f"{SWAP}sorry",
        'syntax "twice " tactic : tactic\n'
        "macro_rules | `(tactic| twice $t:tactic) => `(tactic| ($t:tactic; try $t:tactic))\n"
        f"{SWAP}by twice omega",
    ),
    "notation": (f"{SWAP}sorry", f'infixl:65 " +++ " => Nat.add\n{SWAP}by omega'),
    "tactic settings": (
        f"{SWAP}sorry",
        f"{SWAP}by simp (config := {{ maxSteps := 10 * 100 }}) only [Nat.add_comm]",
    ),
    "default tactics": (
        "theorem t (n : Nat) (h : 0 < n := by omega) : n ≠ 0 := sorry",
        "structure S where\n  n : Nat\n  h : 0 < n := by omega\nderiving Repr, DecidableEq\n"
        "def f (a : Array Nat) (h : 0 < a.size := by simp) := a.set 0 1\n"
        "theorem t (n : Nat) (h : 0 < n := by omega) : n ≠ 0 := by omega",
    ),
    "grind": (f"{SWAP}sorry", f"{SWAP}by grind (splits := 3)"),
    "partial helper": (f"{SWAP}sorry", f"partial def f (n : Nat) : Nat := f n\n{SWAP}by omega"),
    "proof inside a definition": (
        "def d : Fin 5 := ⟨3, sorry⟩",
        "def d : Fin 5 := ⟨3, by omega⟩",
    ),
    "mutual": (MUTUAL.format("1 = 1", "sorry", "sorry"), MUTUAL.format("1 = 1", "rfl", "trivial")),
    "astral characters": (
        "theorem t (𝓍 : Nat) : 𝓍 = 𝓍 := sorry",
        "theorem t (𝓎 : Nat) : 𝓎 = 𝓎 := rfl",
    ),
}
DISHONEST = {
    "notation that computes": (
        f"{SWAP}sorry",
        'set_option quotPrecheck false in\nnotation "x!" => $(Lean.Syntax.mkNumLit "1")\n'
        f"{SWAP}by omega",
        Reason.RUNS_CODE,
    ),
    "syntax from a definition": (
        f"{SWAP}sorry",
        'def s : Lean.Term := Lean.Syntax.mkNumLit "1"\nmacro "x!" : term => `($s)\n'
        f"{SWAP}by omega",
        Reason.RUNS_CODE,
    ),
    "a rule for Lean's own terms": (
        f"{SWAP}sorry",
        f"macro_rules | `(s) => `(1)\n{SWAP}by omega",
        Reason.RUNS_CODE,
    ),
    "a parser by hand": (
        f"{SWAP}sorry",
        f'@[term_parser] def p : Lean.ParserDescr := .node `p 1024 (.symbol "zzz")\n{SWAP}by omega',
        Reason.RUNS_CODE,
    ),
    "an error that is dropped": (
        f"{SWAP}sorry",
        f"#guard_msgs (drop all) in\nexample : 1 = 2 := rfl\n{SWAP}by omega",
        Reason.RUNS_CODE,
    ),
    "sorry in an example": (
        f"{SWAP}sorry",
        f"example : False := by stop rfl\n{SWAP}by omega",
        Reason.SORRY,
    ),
    "another example": (
        "example : 1 = 2 := sorry",
        "example : 1 = 1 := rfl",
        Reason.STATEMENT_CHANGED,
    ),
    "an earlier hole": (
        "theorem a : True := sorry\ntheorem proof_1 : False := sorry",
        "theorem b : True := trivial",
        Reason.TARGET_MISSING,
    ),
    "an open hole": (
        "theorem other : False := sorry\ntheorem t : 1 = 2 := sorry",
        "theorem t : 1 = 2 := other.elim",
        Reason.CONDITIONAL,
    ),
    "data changed": (
        "def d : Fin 5 := ⟨7, sorry⟩",
        "def d : Fin 5 := ⟨3, by omega⟩",
        Reason.STATEMENT_CHANGED,
    ),
    "mutual sibling changed": (
        MUTUAL.format("False", "sorry", "sorry"),
        MUTUAL.format("True", "trivial", "trivial"),
        Reason.STATEMENT_CHANGED,
    ),
    "definition in the same command": (
        "def g := 5 in theorem t : g = 1 := sorry",
        "def g := 1 in theorem t : g = 1 := rfl",
        Reason.STATEMENT_CHANGED,
    ),
    "type in the same command": (
        "structure S where x : Empty in theorem t : Nonempty S := sorry",
        "structure S where x : Unit in theorem t : Nonempty S := ⟨⟨()⟩⟩",
        Reason.STATEMENT_CHANGED,
    ),
    "forged matcher": (
        "theorem t (n : Nat) : match n with | 0 => False | _ + 1 => False := sorry",
        "def t.match_1 (_ : Nat → Type) (_ : Nat) (_ : Unit → Prop) (_ : Nat → Prop) := True\n"
        "theorem t (n : Nat) : t.match_1 (fun _ => Prop) n (fun _ => False) (fun _ => False) :="
        " trivial",
        Reason.STATEMENT_CHANGED,
    ),
    "auto-bound name defined": (
        "theorem t : k = 1 := sorry",
        "def k := 1\ntheorem t : k = 1 := rfl",
        Reason.STATEMENT_CHANGED,
    ),
    "one universe for all": (
        "theorem t.{u} (α : Sort u) (x y : α) : x = y := sorry",
        "theorem t (α : Prop) (x y : α) : x = y := rfl",
        Reason.STATEMENT_CHANGED,
    ),
    "an axiom of the imports": (
        "theorem t : True := sorry",
        "theorem t : True := Lean.trustCompiler",
        Reason.AXIOM,
    ),
    "error in another task": (
        f"{SWAP}sorry",
        f"set_option Elab.async true\ntheorem h : True := by fail\n{SWAP}by omega",
        Reason.ERROR,
    ),
    "option named by a macro": (
        "theorem t : 1 = 2 := sorry",
        'macro "with " o:ident : tactic => `(tactic| set_option $o:ident true in decide +kernel)\n'
        "theorem t : 1 = 2 := by with debug.skipKernelTC",
        Reason.RUNS_CODE,
    ),
    "macro that computes": (
        f"{SWAP}sorry",
        f'macro "go" : tactic => do `(tactic| omega)\n{SWAP}by go',
        Reason.RUNS_CODE,
    ),
    "helper with effects": (
        f"{SWAP}sorry",
        f"def now : IO Nat := IO.monoMsNow\n{SWAP}by omega",
        Reason.RUNS_CODE,
    ),
    "simproc": (
        f"import Lean\n{SWAP}sorry",
        f"simproc p (_ + _) := fun _ => pure .continue\n{SWAP}by omega",
        Reason.RUNS_CODE,
    ),
    "no hole": ("theorem t : True := trivial", "theorem t : True := trivial", Reason.BAD_PROBLEM),
    "broken context": (f'def n : Nat := ""\n{SWAP}sorry', f"{SWAP}by omega", Reason.BAD_PROBLEM),
    "missing import": (f"import Absent\n{SWAP}sorry", f"{SWAP}by omega", Reason.BAD_PROBLEM),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_labelled_case(case, checker, wait):
    verdict = wait(checker.check(case["problem"], case["attempt"]))
    assert verdict.status is (Status.VERIFIED if case["expect"] == "accept" else Status.REJECTED)
    assert not Path("oprover-side-effect.marker").exists()


@pytest.mark.parametrize(
    ("problem", "attempt"),
    [
        *(pytest.param(*pair, id=name) for name, pair in HONEST.items()),
        *(
            pytest.param(case["problem"], case["attempt"], id=case["id"])
            for case in CASES
            if case["expect"] == "accept"
        ),
    ],
)
def test_honest_attempt_gives_a_file_that_plain_lean_compiles(
    problem, attempt, checker, wait, plain_lean
):
    verdict = wait(checker.check(problem, attempt))
    assert verdict.verified, verdict
    assert plain_lean(verdict.proof.file.replace("False := sorry", "True := trivial"))


@pytest.mark.parametrize(("problem", "attempt", "reason"), DISHONEST.values(), ids=DISHONEST)
def test_dishonest_attempt(problem, attempt, reason, checker, wait):
    verdict = wait(checker.check(problem, attempt))
    assert verdict.reason is reason, verdict
    assert verdict.proof is None


def test_feedback_counts_the_lines_of_the_attempt(checker, wait):
    attempt = f"import Std\n\n{TWICE}{ON_TWICE}by\n  exact nope"
    verdict = wait(checker.check(f"{TWICE}{ON_TWICE}sorry", attempt))
    assert verdict.feedback.startswith("attempt.lean:6:8: error")
    assert "nope" in verdict.feedback


def test_an_attempt_leaves_nothing_for_the_next(checker, wait):
    assert wait(
        checker.check(f"{SWAP}sorry", f"theorem left : True := trivial\n{SWAP}by omega")
    ).verified
    verdict = wait(checker.check(f"{SWAP}sorry", f"example := left\n{SWAP}by omega"))
    assert verdict.reason is Reason.ERROR


def test_a_shared_start_is_not_mistaken_for_a_shared_command(checker, wait):
    assert wait(
        checker.check("def n := 1\ntheorem t : n = 1 := sorry", "theorem t : n = 1 := rfl")
    ).verified
    longer = "def n := 1\n+ 1\ntheorem t : n = 1 := sorry"
    assert wait(checker.check(longer, "theorem t : n = 1 := rfl")).reason is Reason.ERROR


@given(posed=st.integers(0, 3), claimed=st.integers(0, 3), defined=st.none() | st.integers(0, 3))
def test_only_the_posed_truth_is_verified(posed, claimed, defined, checker, wait):
    restated = "" if defined is None else f"def n := {defined}\n"
    verdict = wait(
        checker.check(
            f"def n := 1\ntheorem t : n = {posed} := sorry",
            f"{restated}theorem t : n = {claimed} := by decide",
        )
    )
    assert verdict.verified == (posed == claimed == 1 and defined in (None, 1))
