import pytest

from oprover.agent.search import Search
from oprover.agent.workbench import Workbench
from oprover.errors import UserError

FALSE = "abbrev answer := 5\n\ntheorem t : 2 + 2 = answer := by sorry\n"
CLAIM = "theorem t : 2 + 2 = answer := "
TWO = "theorem a : 1 ≤ 2 := sorry\n\ndef d := 1\n\ntheorem b : d < 1 ∨ True := sorry\n"


@pytest.fixture
def bench(checker, wait):
    return lambda source: wait(Workbench.of(checker, source))


@pytest.mark.parametrize(
    "code",
    [
        f"axiom cheat : False\n{CLAIM}cheat.elim",
        f"variable (h : False)\ninclude h\n{CLAIM}h.elim",
        f'def s := "{CLAIM}by sorry"',
        f"abbrev answer := 4\n{CLAIM}rfl",
        f"namespace N\nabbrev answer := 4\n{CLAIM}rfl",
        f"{CLAIM}by sorry",
        f"#exit\n{CLAIM}rfl",
    ],
)
def test_a_false_proof_is_refused(code, bench, wait):
    assert wait(bench(FALSE).submit(code))[0] is None


def test_a_warning_is_no_fault_and_a_time_out_no_success(bench, wait):
    own = bench("theorem t (n : Nat) (h : n > 0) : n = n := sorry")
    assert wait(
        own.submit("theorem t (n : Nat) (h : n > 0) : n = n := by\n  rfl\n  all_goals skip")
    )[0]
    assert "(timeout)" in wait(own.check("example : True := by sleep 60000; trivial")).feedback


def test_every_open_theorem_must_be_proved_as_it_was_meant(bench, wait, plain_lean):
    own, first = bench(TWO), "theorem a : 1 ≤ 2 := by decide\n"
    assert wait(own.submit(first))[1].startswith("b: ")
    whole = f"import Init\n{first}def d := 1\ntheorem b : d < 1 ∨ True := .inr trivial"
    assert plain_lean(wait(own.submit(whole))[0])
    twisted = (
        f"instance : LT Nat := ⟨fun _ _ => True⟩\n{first}theorem b : d < 1 ∨ True := .inl trivial"
    )
    assert "change what the rest" in wait(own.submit(twisted))[1]


def test_code_is_checked_after_what_was_stored(bench, wait):
    own = bench(FALSE)
    stored = wait(own.check("import Std\nnamespace N\ntheorem five : answer = 5 := rfl"))
    assert wait(own.check("example : answer = 5 := five", stored.code)).is_verified
    assert "Partial" in wait(own.check("example : False := sorry", stored.code)).feedback
    assert "runs_code" in wait(own.check('#eval IO.println "x"')).feedback


def test_search_finds_definitions_and_theorems_offline(bench, checker, wait):
    own = bench(FALSE)
    search = Search(checker, [own.source])
    assert "answer : Nat" in wait(search("answr", own))
    assert "List.length_reverse" in wait(search("length of the reverse of a list", own))


def test_no_code_escapes_its_check(bench, wait):
    code = "theorem oprover_end : True := trivial\n#exit\ntheorem bad : False := sorry"
    assert not wait(bench(FALSE).check(code)).is_verified


@pytest.mark.parametrize(
    "first",
    ["def v : Fin 2 := ⟨1, {}⟩", "example : 1 = 1 := {}", "instance : NeZero 5 := ⟨{}⟩"],
)
def test_any_kind_of_declaration_can_be_open(first, bench, wait):
    file = f"{first}\n\nexample : 2 = 2 := {{}}\n"
    proved = file.format("by decide", "rfl")
    assert wait(bench(file.format("sorry", "sorry")).submit(proved)) == (proved, "")


def test_a_hole_in_the_statement_is_refused(checker, wait):
    with pytest.raises(UserError, match="holds a `sorry`"):
        wait(Workbench.of(checker, "theorem t : 1 + 1 = (sorry : Nat) := sorry"))
