"""Goals whose proofs show that a statement is not worth proving."""

from dataclasses import replace

from oprover.problems.theorem import signature
from oprover.prover.goal import Goal


def negation(goal: Goal) -> Goal | None:
    if not (parts := signature(goal.statement)):
        return None
    head, binders, conclusion = parts
    quantifier = f"∀ {binders.strip()}, " if binders.strip() else ""
    return _posed(goal, f"{head} : ¬ ({quantifier}{_in_place(goal, conclusion)})")


def contradiction(goal: Goal) -> Goal | None:
    """That its hypotheses cannot all hold. None if that is what it says, or if it has none."""
    parts = signature(goal.statement)
    if not parts or not parts[1].strip() or parts[2].strip() == "False":
        return None
    return _posed(goal, f"{parts[0]}{parts[1]}: False")


def _in_place(goal: Goal, conclusion: str) -> str:
    """One of several lines keeps its column, since a `let` or a `match` may depend on that."""
    if "\n" not in conclusion.strip():
        return conclusion.strip()
    start = len(goal.statement) - len(conclusion)
    return "\n" + " " * (start - goal.statement.rfind("\n", 0, start) - 1) + conclusion


def _posed(goal: Goal, statement: str) -> Goal:
    return replace(goal, statement=statement, hole=None, unnamed=())
