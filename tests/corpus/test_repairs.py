import pytest

from lean_repl import Reason
from oprover.corpus.repairs import RepairFilter, repairs
from oprover.corpus.trajectories import Trajectories, Trajectory, Turn
from oprover.evaluate.score import score


def turn(code, reason=Reason.ERROR, feedback="error", well_formed=True):
    return Turn(f"reply {code}", code, well_formed, reason, feedback)


def theorem(*rollouts):
    made = [Trajectory(r, "proof" if r[-1].reason is Reason.VERIFIED else None) for r in rollouts]
    return Trajectories("t", "theorem t : True", ("reference",), tuple(made))


GOOD = turn("x y z", Reason.VERIFIED)
LOST = turn("a", Reason.CHECKER_FAULT)


@pytest.mark.parametrize(
    ("rollouts", "expected"),
    [
        ([(turn("a"), turn("b c"), GOOD)], [("a", "reply b c"), ("b c", "reply x y z")]),
        ([(turn("a"), GOOD), (turn("a"), GOOD)], [("a", "reply x y z")]),
        ([(turn("a"), turn("b c"))], []),
        ([(GOOD,)], []),
        ([(turn("", well_formed=False), GOOD)], []),
        ([(turn("a", feedback="long " * 11), GOOD)], []),
        ([(turn("x y w"), GOOD)], []),
    ],
    ids=["each step", "duplicate", "failed", "first try", "malformed", "feedback", "small edit"],
)
def test_the_papers_filters(rollouts, expected):
    limits = RepairFilter(max_feedback_tokens=10)
    found = repairs(theorem(*rollouts), limits, str.split, {"origin": "test"})
    kept = {repair.id: repair for repair in found}.values()
    assert [(repair.attempt, repair.reply) for repair in kept] == expected
    assert all(repair.references == ("reference",) for repair in kept)


def test_unknown_is_not_a_failure():
    assert theorem((GOOD,), (turn("a"),)).is_hard
    assert not theorem((GOOD,), (LOST,)).is_hard
    assert score([theorem((GOOD,), (LOST,)), theorem((turn("a"),))]) == {
        "problems": 2,
        "solved": 1,
        "rollouts": 2,
        "verified_rollouts": 1,
        "unknown_rollouts": 1,
    }
