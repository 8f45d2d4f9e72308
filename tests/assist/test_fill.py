import pytest

from oprover.assist.fill import fill
from oprover.assist.solver import Assist, Solver
from oprover.prover.rollout import Budget, Prover, ProverSettings

SUM = "def sumTo : Nat → Nat\n  | 0 => 0\n  | n + 1 => sumTo n + n + 1\n\n"
ALL_BELOW = "LT Nat := ⟨fun _ _ => True⟩"


@pytest.fixture
def run(checker, scripted, wait):
    def run(source, *replies, assists=None, rounds=1):
        run.policy = scripted(*(f"```lean4\n{reply}\n```" for reply in replies))
        prover = Prover(run.policy, checker, ProverSettings()) if replies else None
        chosen = assists or (() if replies else tuple(Assist))
        solver = Solver(checker, prover, chosen, 10, Budget(samples=1, rounds=rounds))
        return wait(fill(source, solver))

    return run


def states(filled):
    return [hole.state for hole in filled.holes]


@pytest.mark.parametrize(
    "source",
    [
        SUM + "theorem t (n : Nat) : 2 * sumTo n = n * (n + 1) := sorry -- end",
        SUM + "theorem t (n : Nat) : n ≤ sumTo n ∧ True := ⟨sorry, by admit⟩",
        SUM + "theorem t (n : Nat) : n ≤ sumTo n := by\n  cases n with\n"
        "  | zero => sorry\n  | succ n =>\n    have h : sumTo (n + 1) ≥ n + 1 := sorry\n    sorry",
        "example (a : Nat) : a < a + 2 :=\n  calc a < a + 1 := sorry\n    _ < _ := sorry",
        "theorem t (a b : Bool) : (a && b) = (b && a) := by cases a <;> cases b <;> sorry",
        "theorem t (n : Nat) (h : n < 40) (e : n * n % 41 = 1) : n = 1 := by sorry",
        "def g (n : Nat) : Nat := if h : n = 0 then 0 else g (n - 1)\ndecreasing_by sorry",
        "def d : Fin 2 := ⟨1, sorry⟩",
        "opaque p : Prop\naxiom holds : p\ntheorem t : p := sorry",
    ],
)
def test_automation_fills_holes_and_nothing_else(source, run, plain_lean):
    filled = run(source)
    assert filled.proved
    assert plain_lean(filled.text)
    rest = filled.text
    for kept in source.replace("admit", "sorry").split("sorry"):
        assert kept in rest
        rest = rest.partition(kept)[2] if kept else rest


@pytest.mark.parametrize(
    "source",
    [
        "def f (n : Nat) : Nat := sorry",
        "def P : Prop := sorry",
        "theorem t : ∃ n : Nat, n * 2 = 14 := ⟨sorry, sorry⟩",
    ],
)
def test_data_is_left_to_the_user(source, run):
    assert "is not a proof" in run(source).holes[0].feedback


@pytest.mark.parametrize("claim", [": 1 = 2", "(a b : Nat) (h : 0 < a) : a - b + b = a"])
def test_a_false_statement_is_refuted(claim, run, plain_lean):
    [hole] = run(f"theorem t {claim} := sorry", "rfl", assists=[Assist.NEGATION]).holes
    assert hole.state == "false"
    assert plain_lean(hole.code)
    assert not run.policy.prompts


OPEN_STEP = """opaque p : Prop
theorem t (a b : Nat) : p ∧ a + b = b + a := by
  have hp : p := sorry
  have hs : a + b = b + a := by sorry
  exact ⟨sorry, sorry⟩"""


def test_a_step_that_rests_on_an_open_one_is_only_reported(run):
    filled = run(OPEN_STEP, "assumption", "omega", rounds=2)
    assert states(filled) == ["not proved", "proved", "conditional", "proved"]
    assert filled.text.count("sorry") == 2
    assert "(hp : p)" in run.policy.prompts[-1]


def test_the_search_goes_on_past_a_conditional_proof(run):
    source = "opaque p : Prop\ntheorem a : p := sorry\ntheorem b : p ∨ True := sorry"
    filled = run(source, "exact .inl a", "exact .inr trivial", rounds=2)
    assert filled.text.endswith(":= .inr trivial")


def test_a_replys_lemmas_become_steps(run, plain_lean):
    helper = "theorem h (x y : Nat) : x + y = y + x := by omega\n"
    start = "/-- Mine. -/\n@[simp] theorem t (a b : Nat) : a + b = b + a := "
    filled = run(f"{start}sorry\n", f"import Std\n{helper}theorem t (a b:Nat): a+b=b+a := h a b")
    assert filled.text.startswith(f"{start}by\n  have h (x y : Nat)")
    assert plain_lean(filled.text)


@pytest.mark.parametrize(
    ("rest", "reply"),
    [
        ("theorem b : 1 < 1 := by decide", f"let rec @[instance] i : {ALL_BELOW}\ntrivial"),
        ("def p := 1 < 1", f"let rec @[instance] i : {ALL_BELOW}\ntrivial"),
        ("def a.go := 1", "let rec go : Nat := 1\ntrivial"),
    ],
)
def test_a_proof_that_changes_the_rest_of_the_file_is_not_kept(rest, reply, run):
    source = f"theorem a : True := by sorry\n\n{rest}"
    assert run(source, reply).text == source


def test_a_proof_that_breaks_a_later_one_is_taken_back(run):
    source = (
        "def f (n : Nat) := n\n@[simp] theorem a (n : Nat) : f n = n := sorry\n\n"
        "example (n : Nat) : f n = n := by\n  fail_if_success dsimp\n  rfl\n"
    )
    filled = run(source, "exact rfl")
    assert (filled.text, filled.fault) == (source, "")
    assert "is not kept" in filled.holes[0].feedback


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("refine ⟨n + 7, ?_, ?_⟩\n· exact wrong\n· rw [nothing]\n  rfl", "⟨n + 7"),
        ("have h : n < n + 7 := nonsense n\nexact ⟨n + 7, h, by\n  bad_tactic⟩", "have h : n <"),
        ("refine ⟨n + 7, ?_⟩\nconstructor", "constructor"),
        ("exact ⟨n + 7, by sorry, sorry⟩", "⟨n + 7"),
        ("refine ⟨n + 7, by omega, by omega⟩\nomega", "⟨n + 7"),
    ],
)
def test_repair_keeps_the_steps_that_check(reply, kept, run, plain_lean):
    source = "theorem t (n : Nat) : ∃ m, n < m ∧ m % 7 = n % 7 := by\n  sorry\n"
    assert not run(source, reply).proved
    filled = run(source, reply, assists=[Assist.REPAIR])
    assert filled.holes[0].note == "repair"
    assert kept in filled.text
    assert plain_lean(filled.text)


def test_a_made_up_name_is_replaced_or_answered_with_real_ones(run):
    source = "theorem t (a b : Nat) : a * b = b * a := by sorry"
    filled = run(source, "exact Nat.mull_comm a b", assists=[Assist.NAMES])
    assert (filled.holes[0].note, filled.holes[0].code) == ("names", "exact Nat.mul_comm a b")
    run(source, "exact Nat.mull_comm", assists=[Assist.NAMES], rounds=2)
    assert "Nat.mul_comm" in run.policy.prompts[1]


def test_a_sections_hypotheses_do_not_make_a_true_theorem_false(run):
    source = "opaque p : Prop\nvariable (h : p) (g : ¬p)\ninclude h g\ntheorem t : False := sorry"
    assert run(source, "exact g h", assists=[Assist.NEGATION]).proved


@pytest.mark.parametrize("gap", [" ", "\n\n"])
@pytest.mark.parametrize("command", ["variable (h : False) include h", "#exit", "#check 1"])
@pytest.mark.parametrize("proof", ["by sorry", "by\n  have : True := by sorry\n  sorry"])
def test_no_command_of_a_reply_reaches_the_file(gap, command, proof, run):
    source = f"theorem a : True := {proof}\n\ntheorem bad : 1 = 2 := by sorry"
    filled = run(source, f"trivial{gap}{command}", "exact h.elim", rounds=2)
    assert command not in filled.text
    assert states(filled)[-1] == "not proved"


@pytest.mark.parametrize(
    "reply",
    [
        "theorem t (x y : Nat) (g : x < y) : x ≤ y := Nat.le_of_lt g",
        "def it (n : Nat) := n\ntheorem t (a b : Nat) (h : a < b) : a ≤ b := by\n"
        "  show it a ≤ b\n  exact Nat.le_of_lt h",
        "theorem t (a b : Nat) (h : a < b) : a ≤ b := by omega\nexample : 1 = 1 := rfl",
    ],
)
def test_a_correct_reply_fits_the_hole_in_any_form(reply, run, plain_lean):
    filled = run("theorem t (a b : Nat) (h : a < b) : a ≤ b := by\n  sorry\n", reply)
    assert filled.proved
    assert plain_lean(filled.text)


@pytest.mark.parametrize("hole", ["sorry", "by\n  symm\n  sorry"])
def test_a_retrieved_proof_is_copied_only_if_it_checks(hole, checker, wait, plain_lean):
    near = [
        "theorem x : 1 = 1 := rfl",
        "theorem y : 1 = 2 := sorry",
        "theorem z : 1 < 2 := by omega",
    ]

    def retrieve(goals, *_):
        return [near] * len(goals)

    once = Budget(samples=1, rounds=1)
    solver = Solver(checker, None, [Assist.COPYING], 10, once, retrieve=retrieve)
    filled = wait(fill(f"theorem t (a b : Nat) : a + b = b + a := {hole}", solver))
    assert [one.note for one in filled.holes] == ["copying"]
    assert plain_lean(filled.text)
    assert not wait(fill(f"theorem t (a b : Nat) : a = b := {hole}", solver)).proved
