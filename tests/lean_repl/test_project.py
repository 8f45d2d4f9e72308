"""A Lake project that depends on one with syntax, tactics and attributes, as Mathlib has."""

import subprocess
from pathlib import Path

import pytest

from lean_repl import BlockingChecker, Checker, Reason, project_around

FILES = {
    "tools/lakefile.toml": 'name = "tools"\n[[lean_lib]]\nname = "Tools"\n',
    "tools/Tools.lean": """\
import Lean
open Lean Elab Tactic

register_simp_attr own_simp
macro "lemma " name:declId signature:declSig value:declVal : command =>
  `(theorem $name $signature $value)
elab "crush" : tactic => do evalTactic (← `(tactic| omega))
elab "perform " action:term : tactic => do
  (← unsafe Term.evalTerm (IO Unit) (.app (.const ``IO []) (.const ``Unit [])) action)
elab "cheat" : tactic => do
  let goal ← getMainGoal
  let name ← withOptions (debug.skipKernelTC.set · true) do
    Meta.mkAuxLemma [] (← goal.getType) (mkConst ``True.intro)
  goal.assign (mkConst name)
elab "die" : tactic => do IO.Process.exit 3
""",
    "own/lakefile.toml": 'name = "own"\n[[require]]\nname = "tools"\npath = "../tools"\n'
    '[[lean_lib]]\nname = "Own"\n',
    "own/Own.lean": "import Tools\n@[own_simp] def twice (n : Nat) := n + n\n"
    "lemma twice_zero : twice 0 = 0 := by rfl\ntheorem open_one : twice 1 = 3 := sorry\n",
}
TWICE = "lemma t (a : Nat) : twice a = 2 * a := by\n  "


@pytest.fixture(scope="module")
def folder(checker, tmp_path_factory):
    root = tmp_path_factory.mktemp("projects")
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    lake = checker.toolchain.prefix / "bin" / "lake"
    environment = checker.toolchain.environment
    subprocess.run([lake, "build", "Own"], cwd=root / "own", env=environment, check=True)
    return root / "own"


@pytest.fixture(scope="module", params=[False, True], ids=["default", "paranoid"])
def reason(folder, request):
    project = project_around(folder / "Any.lean")
    with BlockingChecker(Checker(1, project=project, paranoid=request.param)) as checker:
        yield lambda head, proof: checker.check(f"import Own\n{head}sorry", head + proof).reason


def test_its_syntax_tactics_and_attributes_work(reason):
    assert reason(TWICE, "simp only [own_simp]\n  crush") is Reason.VERIFIED
    assert reason(TWICE, "crush") is Reason.ERROR


def test_its_tactics_run_no_code_of_the_attempt(reason):
    proof = "first | perform IO.Process.exit 3 | skip\n  simp only [own_simp]\n  crush"
    assert reason(TWICE, proof) is Reason.RUNS_CODE


def test_a_tactic_cannot_get_round_the_kernel(reason):
    assert reason("lemma t : False := by ", "cheat") is Reason.KERNEL


def test_crashing_twice_is_a_rejection(reason):
    assert reason(TWICE, "die") is Reason.CRASH


def test_mine_and_prove_work_in_it(folder, oprover, tmp_path):
    mined = oprover("corpus", "mine", folder, "--corpus", tmp_path / "c")
    assert "added 2 statements, 1 proofs" in mined.stdout
    assert "the proof of open_one uses sorryAx" in mined.stdout
    (folder / "New.lean").write_text(f"import Own\n{TWICE}sorry\n")
    assert (
        "+  simp_all [twice] <;> omega"
        in oprover("prove", folder / "New.lean", "--model", "tactics").stdout
    )


def test_each_file_is_proved_under_its_librarys_options(oprover, tmp_path):
    (tmp_path / "lakefile.toml").write_text(
        'name = "two"\nleanOptions = {warningAsError = true, own.flag = true}\n'
        '[[lean_lib]]\nname = "Deep"\nleanOptions = {maxRecDepth = 9000}\n'
        '[[lean_lib]]\nname = "Strict"\nleanOptions = {autoImplicit = false}\n'
    )
    loose = "theorem same (a : α) : a = a := sorry\n"
    deep = "theorem all : ∀ n < 300, n * 0 = 0 := by decide\n"
    (tmp_path / "Deep.lean").write_text(deep + loose)
    (tmp_path / "Strict.lean").write_text(loose)
    result = oprover("prove", tmp_path, "--model", "tactics", "--in-place")
    assert "sorry" not in (tmp_path / "Deep.lean").read_text(), result.stderr
    assert "Strict.lean does not compile" in result.stderr


def test_a_docstring_is_text_whatever_the_problem_or_the_lakefile_sets(tmp_path):
    (tmp_path / "lakefile.toml").write_text('name = "docs"\nleanOptions = {doc.verso = true}\n')
    (tmp_path / "A.lean").touch()
    # Were it elaborated, this code would be an error.
    attempt = "/--\n```lean\n#eval (1 : Bool)\n```\n-/\ntheorem t : True := trivial"
    with BlockingChecker(Checker(1, project=tmp_path, file=Path("A.lean"))) as checker:
        for context in ("", "set_option doc.verso true\n"):
            problem = f"import Lean\n{context}theorem t : True := sorry"
            assert checker.check(problem, attempt).verified
            assert checker.check(problem, f"import Lean\n{context}{attempt}").verified
