import json
import os

import pytest

SWAP = "theorem t (a b : Nat) : a + b = b + a := by "
ROWS = [
    {"id": "good", "problem": f"{SWAP}sorry", "attempt": f"{SWAP}omega"},
    {"id": 2, "problem": f"{SWAP}sorry", "attempt": f'{SWAP}fail "\x1b[2J"'},
    {"id": "broken", "problem": "theorem t : := sorry", "attempt": ""},
]
FILE = """\
/-- Not a hole: sorry. -/
@[simp] theorem swap (𝓍 b : Nat) : 𝓍 + b = b + 𝓍 := by
  sorry

theorem steps (n : Nat) : n ≤ n + 1 ∧ n < n + 2 := ⟨sorry, by sorry⟩
theorem wrong : 1 = 2 := sorry
example : 2 = 2 := sorry"""
FILLED = """\
/-- Not a hole: sorry. -/
@[simp] theorem swap (𝓍 b : Nat) : 𝓍 + b = b + 𝓍 := by
  omega

theorem steps (n : Nat) : n ≤ n + 1 ∧ n < n + 2 := ⟨(by omega), by omega⟩
theorem wrong : 1 = 2 := sorry
example : 2 = 2 := by rfl"""


def as_saved_on_windows(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode()


@pytest.mark.parametrize("save", [str.encode, as_saved_on_windows])
def test_check_answers_each_row_in_order(save, oprover, tmp_path):
    (tmp_path / "c.jsonl").write_bytes(save("\n\n".join(map(json.dumps, ROWS))))
    result = oprover("check", tmp_path / "c.jsonl", "--json", "--workers", 2)
    verdicts = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(v["id"], v["verified"], v["status"], v["reason"]) for v in verdicts] == [
        ("good", True, "verified", "verified"),
        (2, False, "rejected", "error"),
        ("broken", False, "unknown", "bad_problem"),
    ]
    assert result.returncode == 1


@pytest.mark.parametrize(("row", "status"), [(ROWS[0], 0), (ROWS[1], 1), (ROWS[2], 2)])
def test_check_two_files(row, status, oprover, tmp_path):
    for key in ("problem", "attempt"):
        (tmp_path / f"{key}.lean").write_text(row[key])
    result = oprover("check", "problem.lean", "attempt.lean", cwd=tmp_path)
    assert result.returncode == status
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n{oops", "c.jsonl:2"),
        (b'{"problem": "x"}', "`attempt` is missing"),
        (b"[]", "expected an object"),
        (b"", "no cases"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (None, "No such file"),
    ],
)
def test_bad_cases_are_named_in_one_line(content, cause, oprover, tmp_path):
    if content is not None:
        (tmp_path / "c.jsonl").write_bytes(content)
    result = oprover("check", tmp_path / "c.jsonl")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


@pytest.mark.parametrize("save", [str.encode, as_saved_on_windows])
def test_prove_changes_only_the_holes_that_it_fills(save, oprover, tmp_path):
    (tmp_path / "A.lean").write_bytes(save(FILE))
    result = oprover("prove", "A.lean", "--model", "tactics", "--output", "B.lean", cwd=tmp_path)
    assert (tmp_path / "B.lean").read_bytes() == save(FILLED)
    assert result.returncode == 1
    assert "A.lean:6: wrong: not proved: false" in result.stderr


def test_prove_writes_no_proof_that_rests_on_an_open_hole(oprover, tmp_path):
    source = "opaque p : Prop\n@[simp] theorem a : p := sorry\ntheorem b : p ∧ p := sorry\n"
    (tmp_path / "A.lean").write_text(source)
    result = oprover("prove", tmp_path / "A.lean", "--model", "tactics")
    assert (result.returncode, result.stdout) == (1, "")
    assert "b: not proved: conditional" in result.stderr


def test_a_broken_lean_on_the_path_is_passed_over(oprover, tmp_path):
    (tmp_path / "lean").symlink_to("/bin/false")
    result = oprover("doctor", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.returncode == 0
    assert "Not using the Lean on PATH" in result.stderr
    assert "version 4.33.0" in result.stdout


def test_prove_writes_through_a_link_and_keeps_the_mode(oprover, tmp_path):
    file, link = tmp_path / "A.lean", tmp_path / "link.lean"
    file.write_text("theorem t : 1 = 1 := by sorry\n")
    file.chmod(0o600)
    link.symlink_to(file)
    assert oprover("prove", file, "--model", "tactics", "--output", link).returncode == 0
    assert link.is_symlink()
    assert file.read_text() == "theorem t : 1 = 1 := by rfl\n"
    assert file.stat().st_mode & 0o777 == 0o600
