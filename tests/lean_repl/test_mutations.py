"""Mutated proofs and statements get the same verdict with reuse, without it, and from `lean`."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lean_repl import BlockingChecker, Checker, Reason, mine

CONTEXT = "def double : Nat → Nat\n  | 0 => 0\n  | n + 1 => double n + 2\n"
PROOFS = [
    """theorem t (a b c : Nat) (h : a + 1 ≤ b) (g : b + 2 ≤ c) : a + 3 ≤ c ∧ a < b := by
  have h1 : a < b := by omega
  have h2 : 2 * a < 2 * b := by
    simp only [Nat.two_mul]
    omega
  have h3 : (a + 1) * b = b + a * b := by grind
  constructor
  · omega
  · first | exact h2 | assumption""",
    """theorem t (n : Nat) : double n = 2 * n := by
  induction n with
  | zero => rfl
  | succ k ih =>
    have step : double (k + 1) = double k + 2 := by simp [double]
    rw [step]
    omega""",
    """theorem helper (xs : List Nat) : (xs ++ [1]).length = xs.length + 1 := by simp
theorem t (xs : List Nat) (p : Nat → Prop) (h : ∀ n, 0 < n → p n) : p (xs ++ [1]).length := by
  have small : ∀ k < 9, k * k < 99 := by decide
  apply h
  try decide +kernel
  rw [helper]
  match xs with
  | [] => simp
  | _ :: _ => omega""",
]
WORDS = ["omega", "simp", "grind", "rfl", "sorry", "skip", "decide", "a", "h", "1", "2", "<", "="]
WORDS += ["classical", "(", "", "\n ", "; trivial", "-- note\n   "]
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from([*WORDS, "drop", "swap"])), max_size=2
)


def mutated(text, edits):
    for place, word in edits:
        lines = text.split("\n")
        line = place % len(lines)
        if word == "drop":
            text = "\n".join(lines[:line] + lines[line + 1 :])
        elif word == "swap":
            lines[line - 1], lines[line] = lines[line], lines[line - 1]
            text = "\n".join(lines)
        elif tokens := list(re.finditer(r"\w+|\S", text)):
            token = tokens[place * 7 % len(tokens)]
            text = text[: token.start()] + word + text[token.end() :]
    return text


def parts(proof):
    """The text up to the target's `:= by`, the target's statement, and its tactics."""
    match = re.fullmatch(r"(.*(theorem t .*?)):= by(.*)", proof, re.DOTALL)
    return match[1], match[2], match[3]


def said(verdict):
    return verdict.reason, re.sub(r"\?(\w)\.\d+", r"?\1", verdict.feedback)


@pytest.fixture(scope="module")
def plain():
    with BlockingChecker(Checker(1, reuse=False)) as checker:
        yield checker


@pytest.fixture(scope="module")
def hasty():
    with BlockingChecker(Checker(1, first_error=True)) as checker:
        yield checker


@settings(max_examples=150)
@given(proof=st.sampled_from(PROOFS), edits=EDITS, comment=st.sampled_from(["", "", "-- plan\n"]))
def test_no_earlier_attempt_changes_a_verdict(proof, edits, comment, checker, wait, plain, hasty):
    head, statement, tactics = parts(proof)
    problem = f"{CONTEXT}{statement}:= sorry"
    attempt = f"{comment}{head}:= by{mutated(tactics, edits)}"
    expected = plain.check(problem, attempt)
    assert said(wait(checker.check(problem, attempt))) == said(expected)
    first = hasty.check(problem, attempt)
    assert first.status is expected.status
    assert said(first)[1] in said(expected)[1]


@settings(max_examples=25)
@given(proof=st.sampled_from(PROOFS), edits=EDITS)
def test_plain_lean_agrees_on_a_mutated_proof(proof, edits, checker, wait, plain_lean):
    head, statement, tactics = parts(proof)
    attempt = f"{head}:= by{mutated(tactics, edits)}"
    verdict = wait(checker.check(f"{CONTEXT}{statement}:= sorry", attempt))
    assert verdict.verified == plain_lean(CONTEXT + attempt)


@settings(max_examples=40)
@given(proof=st.sampled_from(PROOFS), edits=EDITS)
def test_a_verified_statement_is_the_posed_one(proof, edits, checker, wait, plain_lean):
    _, statement, _ = parts(proof)
    attempt = proof.replace(statement, mutated(statement, edits))
    if wait(checker.check(f"{CONTEXT}{statement}:= sorry", attempt)).verified:
        posed = statement.replace("theorem t", "theorem posed")
        same = f"{posed}:= sorry\nexample : type_of% @t = type_of% @posed := rfl"
        assert plain_lean(f"{CONTEXT}{attempt}\nset_option warn.sorry false in\n{same}")
    else:
        assert attempt != proof


@pytest.fixture(scope="module")
def library(checker):
    [module] = mine(checker.toolchain, ["Init.Data.Nat.Gcd"])
    return module


@settings(max_examples=150)
@given(index=st.integers(0, 24), edits=EDITS)
def test_reuse_agrees_on_mutated_library_proofs(index, edits, library, checker, wait, plain):
    theorem = library.theorems[index]
    problem = f"{library.source[: theorem.start]}{theorem.statement} := sorry"
    attempt = theorem.statement + mutated(theorem.proof, edits)
    verdict = wait(checker.check(problem, attempt))
    assert said(verdict) == said(plain.check(problem, attempt))
    assert edits or verdict.verified


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("have h : a < 3 := by skip\n  omega", "have h : a < 9 := by skip\n  omega"),
        ("have h : a < 9 := by skip\n  omega", "-- moved\n  have h : a < 9 := by done\n  omega"),
        ("let k := 9\n  have : k = 9 := by grind", "let k := 8\n  have : k = 9 := by grind"),
        ("have : ∀ x, x < a := by grind", "have : ∀ y, y < a := by grind"),
        ("omega", "exact t._proof_1 a"),
    ],
    ids=["hypothesis", "position", "value", "binder", "internal name"],
)
def test_a_remembered_tactic_needs_the_same_goal(first, second, checker, wait, plain):
    statement = "theorem t (a : Nat) : a + a < 7 := by\n  "
    for tactics in (first, second):
        problem, attempt = f"{statement}sorry", statement + tactics
        assert said(wait(checker.check(problem, attempt))) == said(plain.check(problem, attempt))


def test_a_remembered_proof_does_not_outlive_its_helper(checker, wait):
    target = "theorem t (a : Nat) : a + a < 7 := by "
    for claim, reason in [("False := sorry", Reason.SORRY), ("True := trivial", Reason.ERROR)]:
        attempt = f"theorem h : {claim}\n{target}have := h; grind"
        assert wait(checker.check(f"{target}sorry", attempt)).reason is reason


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("claim", "wrapper", "tactic"),
    [
        ("f a + f b = b + a", "open scoped X in", "grind"),
        ("fib k = 6765", "with_unfolding_all", "decide"),
    ],
)
def test_a_remembered_tactic_needs_the_same_surroundings(claim, wrapper, tactic, order, wait):
    statement = (
        "def fib : Nat → Nat | 0 => 0 | 1 => 1 | n + 2 => fib (n + 1) + fib n\n"
        "@[irreducible] def k := 20\ndef f (n : Nat) := n\n"
        "namespace X\n@[scoped grind =] theorem f_eq : f n = n := rfl\nend X\n"
        f"theorem t (a b : Nat) : {claim} := by all_goals "
    )

    async def verdicts():
        async with Checker(workers=1) as one:
            attempts = [f"{statement}{wrapper} {tactic}", statement + tactic][::order]
            return [(await one.check(statement + "sorry", text)).verified for text in attempts]

    assert wait(verdicts()) == [True, False][::order]
