import pytest
from hypothesis import given
from hypothesis import strategies as st

from oprover.errors import UserError
from oprover.prover.prompt import Prompter, State, Template

PARTS = ("STATEMENT", "NEAR", "FAR", "ATTEMPT", "FIRST ERROR", "LAST ERROR")
STATE = State("", PARTS[0], "", PARTS[1:3], PARTS[3], "\n".join(PARTS[4:]))
NAMES = ("paper", "compact", "brief", "plan-first", "think-first")
TEMPLATES = {name: Template(name) for name in NAMES}


def characters(messages):
    return len(messages[0]["content"])


@pytest.mark.parametrize("name", TEMPLATES)
def test_sections_stand_in_the_papers_order(name):
    text = TEMPLATES[name].messages(STATE)[-1]["content"]
    assert sorted(PARTS, key=text.index) == list(PARTS)


def test_the_brief_template_shows_each_proof_once_and_in_one_spelling():
    proofs = (" := by\n  simp", " := by simp", " :=\n  rfl", " := by\n  cases n\n  simp")
    state = State("", "theorem t : p", "", tuple(f"theorem r : q{proof}" for proof in proofs))
    shown = ":= by simp\n:= rfl\n:= by\n  cases n\n  simp"
    assert TEMPLATES["brief"].messages(state)[0]["content"].endswith(f"References:\n{shown}")
    assert TEMPLATES["brief"].reply("Plan.", "", proofs[0]) == "Plan.\n```lean4\n:= by simp\n```"


@pytest.mark.parametrize("heading", ["error", "a.lean:1:9: error", "a.lean:1:9: error(lean.odd)"])
def test_the_brief_template_starts_with_the_first_complaint(heading):
    feedback = f"Names near `x`: y\n{heading}: Unknown `x`\na.lean:1:2: error: unsolved goals"
    text = TEMPLATES["brief"].messages(State("", "t", "", (), "a", feedback))[0]["content"]
    assert text.endswith("Feedback:\nNames near `x`: y\nUnknown `x`\nunsolved goals")


@given(limit=st.integers(1, 130))
def test_a_long_prompt_loses_the_least_useful_parts(limit):
    messages = Prompter(TEMPLATES["compact"], limit, characters)(STATE)
    by_worth = ["STATEMENT", "ATTEMPT", "FIRST ERROR", "LAST ERROR", "NEAR", "FAR"]
    kept = [part for part in by_worth if part in messages[0]["content"]]
    assert kept == by_worth[: max(1, len(kept))]
    assert characters(messages) <= limit or kept == ["STATEMENT"]


@pytest.mark.parametrize("source", ["{{ oops", "no macros", "{{ ''.__class__.__mro__ }}"])
def test_a_broken_template_is_refused_when_loaded(source, tmp_path):
    (tmp_path / "t.jinja").write_text(source)
    with pytest.raises(UserError, match=r"t\.jinja"):
        Template(str(tmp_path / "t.jinja"))
