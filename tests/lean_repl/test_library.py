import pytest

from lean_repl import Reason, SetupError, mine


def test_a_mined_theorem_is_posed_before_itself(checker, wait):
    root = ["Init.Data.Sum"]
    modules = {module.name: module for module in mine(checker.toolchain, root, under=root)}
    assert list(modules).index("Init.Data.Sum.Basic") < list(modules).index("Init.Data.Sum.Lemmas")
    module = modules["Init.Data.Sum.Lemmas"]
    assert len(module.theorems) > 50
    cites = {theorem.name: theorem.cites for theorem in module.theorems}
    assert "Sum.Lex.mono" in cites["Sum.Lex.mono_left"]
    for theorem in module.theorems:
        problem = f"{module.source[: theorem.start]}{theorem.statement} := sorry"
        assert wait(checker.check(problem, theorem.statement + theorem.proof)).verified, theorem
        circular = f"{theorem.statement} := by apply {theorem.name} <;> assumption"
        assert wait(checker.check(problem, circular)).reason is Reason.ERROR


def test_an_unknown_module_is_named(checker):
    with pytest.raises(SetupError, match="Absent"):
        list(mine(checker.toolchain, ["Absent"]))
