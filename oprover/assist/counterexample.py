"""Refutations by small values."""

from collections.abc import Iterator
from itertools import islice, product

from oprover.assist.feedback import ProofState

_NATURALS = ("0", "1", "2", "3", "4", "5", "10", "100")
_INTEGERS = ("0", "1", "(-1)", "2", "(-2)", "3", "10")
_VALUES = {
    **dict.fromkeys(["Nat", "ℕ"], _NATURALS),
    **dict.fromkeys(["Int", "ℤ", "Rat", "ℚ", "ℝ"], _INTEGERS),
    **dict.fromkeys(["List Nat", "List ℕ", "List Int"], ("[]", "[0]", "[1, 0]", "[0, 1, 1]")),
    "Bool": ("true", "false"),
    "Prop": ("True", "False"),
}
_MOST_VARIABLES, _MOST_TRIES = 5, 64


def refutations(state: ProofState, has_mathlib: bool) -> Iterator[str]:
    """Tactics that may prove the negation of `state` with all its variables quantified."""
    evaluate = "(by norm_num)" if has_mathlib else "(by decide)"
    choices = [_VALUES.get(kind, (evaluate,)) for _, kind in state.variables]
    if 0 < sum(len(values) > 1 for values in choices) <= _MOST_VARIABLES:
        smallest_first = sorted(product(*(range(len(values)) for values in choices)), key=sum)
        for picks in islice(smallest_first, _MOST_TRIES):
            arguments = " ".join(values[pick] for values, pick in zip(choices, picks, strict=True))
            yield f"exact fun holds => absurd (@holds {arguments}) {evaluate}"
