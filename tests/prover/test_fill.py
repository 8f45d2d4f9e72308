import pytest

from oprover.prover.fill import fill_file
from oprover.prover.rollout import Budget, Prover, ProverSettings

FIRST = "theorem a : True := by sorry\n"
ALL_BELOW = "LT Nat := ⟨fun _ _ => True⟩"


@pytest.fixture
def fill(checker, scripted, wait):
    async def run(source, reply):
        prover = Prover(scripted(f"```lean4\n{reply}\n```"), checker, ProverSettings())
        steps = fill_file(source, prover, checker, Budget(samples=1, rounds=1))
        return await anext(steps)

    return lambda source, reply: wait(run(source, reply))


@pytest.mark.parametrize(
    ("rest", "reply"),
    [
        ("theorem b : 1 < 1 := sorry", f"instance : {ALL_BELOW}\ntheorem a : True := trivial"),
        ("example : 1 < 1 := sorry", f"instance : {ALL_BELOW}\ntheorem a : True := trivial"),
        ("def p := 1 < 1", f"instance : {ALL_BELOW}\ntheorem a : True := trivial"),
        (
            "theorem b : 1 < 1 := sorry",
            f"theorem a : True := trivial where @[instance] i : {ALL_BELOW}",
        ),
        ("theorem aux : 1 = 1 := rfl", "theorem aux : True := trivial\ntheorem a : True := aux"),
    ],
    ids=["theorem", "example", "definition", "where", "clash"],
)
def test_a_proof_that_changes_the_rest_of_the_file_is_not_kept(rest, reply, fill):
    outcome, filled = fill(FIRST + rest, reply)
    assert (outcome.proved, filled) == (False, FIRST + rest)


def test_a_harmless_helper_is_kept(fill):
    rest = "def d : Fin 2 := ⟨1, sorry⟩\nexample : 1 < 2 := by sorry\nprivate def e := 1\n"
    reply = "theorem aux : True := trivial\ntheorem a : True := aux"
    assert fill(FIRST + rest, reply)[1] == f"{reply}\n{rest}"


@pytest.mark.parametrize(
    ("source", "proved"),
    [
        ("def double (n : Nat) : Nat := sorry", False),
        ("def P : Prop := sorry", False),
        ("def d : Fin 2 := ⟨1, sorry⟩", True),
        ("example : 1 < 2 := sorry", True),
    ],
)
def test_only_proofs_are_filled(source, proved, fill):
    outcome, _ = fill(source, "omega")
    assert outcome.proved == proved
    assert ("is not a proof" in outcome.feedback) != proved
