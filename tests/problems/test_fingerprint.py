import pytest
from hypothesis import given
from hypothesis import strategies as st

from oprover.problems.fingerprint import fingerprint
from oprover.problems.theorem import last_theorem
from oprover.prover.reply import parse_reply

BASE = "theorem t (a b : Nat) (h : a < 5) : a + b ≤ b + 5"


@pytest.mark.parametrize(
    "other",
    [
        "lemma u (x y : ℕ) (hx : x<5) :\n  x + y <= y + 5 -- easy",
        "@[simp] theorem u {b : Nat} {a : Nat} : a < 5 → a + b ≤ b + 5",
        "example : ∀ a b : Nat, a < 5 → a + b ≤ b + 5",
    ],
)
def test_names_binders_and_spacing_do_not_count(other):
    assert fingerprint(other).exact == fingerprint(BASE).exact


@pytest.mark.parametrize(
    ("old", "new"), [("< 5", "< 6"), ("≤", "<"), ("Nat", "Int"), ("a + b", "a + a"), ("+ 5", "* 5")]
)
def test_numbers_relations_and_types_do(old, new):
    one, other = fingerprint(BASE), fingerprint(BASE.replace(old, new))
    assert one.exact != other.exact
    assert one.shape != other.shape


PIECES = [*"(){}[]:,|\"'\n ∀→x1", ":=", "theorem ", "by ", "/-", "-/", "--", "```", "sorry", "fun "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_cut_without_loss(text):
    fingerprint(text)
    assert parse_reply(text).code.strip() in text
    if theorem := last_theorem(text):
        assert text.startswith(theorem.context + theorem.statement + theorem.proof)


def claim(text):
    return fingerprint(f"theorem t (f : Nat → Nat) (a b c d e : Nat) : {text}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("f (a + 1) = b", "f a + 1 = b"),
        ("¬ (a = 1 ∧ b = 1)", "¬ a = 1 ∧ b = 1"),
        ("(1 : Rat) / 2 * 2 = 0", "(1 : Nat) / 2 * 2 = 0"),
        ("a * (b + (c + d)) * e = 1", "a * (b + (c + d) * e) = 1"),
        ("(a = 1 ∨ b = 1) ∧ c = 1", "a = 1 ∨ b = 1 ∧ c = 1"),
        ("Nat.gcd a b = 1", "Int.gcd a b = 1"),
    ],
)
def test_brackets_and_ascriptions_that_matter_keep_theorems_apart(one, other):
    assert claim(one).near != claim(other).near


def test_idle_ones_do_not():
    assert claim("(a + b) = (2 : Nat) * (c)").near == claim("a + b = 2 * c").near


@pytest.mark.parametrize("other", ["4 < a → 7 = gcd a b", "(a > 4) → Nat.gcd a b = 7"])
def test_a_benchmark_is_known_when_turned_around(other):
    assert claim(other).bag == claim("a > 4 → Nat.gcd a b = 7").bag
