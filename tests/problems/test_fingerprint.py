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
