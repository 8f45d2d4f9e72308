"""A Lake project with syntax of its own, as Mathlib has."""

import subprocess

import pytest

from lean_repl import Checker, Reason, project_around

LIBRARY = """\
import Lean
open Lean Elab Tactic

macro "lemma " name:declId signature:declSig value:declVal : command =>
  `(theorem $name $signature $value)
elab "crush" : tactic => do evalTactic (← `(tactic| omega))
elab "perform " action:term : tactic => do
  (← unsafe Term.evalTerm (IO Unit) (.app (.const ``IO []) (.const ``Unit [])) action)
"""
STATEMENT = "lemma t (a b : Nat) : a + b = b + a := by "


@pytest.fixture(scope="module")
def project(checker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "lakefile.toml").write_text('name = "own"\n[[lean_lib]]\nname = "Own"\n')
    (folder / "Own.lean").write_text(LIBRARY)
    lake = checker.toolchain.prefix / "bin" / "lake"
    subprocess.run(
        [lake, "build", "Own"], cwd=folder, env=checker.toolchain.environment, check=True
    )
    return folder


def test_own_tactics_work_but_run_no_code_of_the_attempt(project, wait):
    marker = project / "marker"
    writes = f'first | perform IO.FS.writeFile "{marker}" "" | skip\n{" " * len(STATEMENT)}crush'

    async def scenario():
        async with Checker(1, project=project_around(project / "Any.lean")) as checker:
            problem = f"import Own\n{STATEMENT}sorry"
            return [(await checker.check(problem, STATEMENT + p)).reason for p in ("crush", writes)]

    assert wait(scenario()) == [Reason.VERIFIED, Reason.RUNS_CODE]
    assert not marker.exists()
