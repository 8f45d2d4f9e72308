"""Proofs by trying every value, for natural numbers that the hypotheses bound."""

import math
from collections.abc import Awaitable, Callable

from oprover.assist.feedback import ProofState

_NATURALS = ("Nat", "ℕ")
_MOST_VALUES = 20_000
_BOUNDS = (3, 10, 30, 100, 300, 1000, 3000, 10_000)

type Runs = Callable[[str], Awaitable[list[ProofState] | None]]
"""The goals that some tactics leave, or None if they fail."""


async def by_enumeration(state: ProofState, runs: Runs) -> str | None:
    """A proof that Lean has run, but that is not yet judged."""
    numbers = [name for name, kind in state.variables if kind in _NATURALS]
    facts = [(name, kind) for name, kind in state.variables if kind not in _NATURALS]
    if not 0 < len(numbers) <= 4:
        return None
    bounds: dict[str, tuple[int, str]] = {}
    for name in numbers:
        if not (bound := await _bound(name, runs)):
            return None
        bounds[name] = bound
    if math.prod(limit for limit, _ in bounds.values()) > _MOST_VALUES:
        return None
    facts = [(name, kind) for name, kind in facts if "∀" not in kind and "∃" not in kind]
    claim = "".join(f"∀ {name} < {limit}, " for name, (limit, _) in bounds.items())
    claim += " → ".join([*(f"({kind})" for _, kind in facts), f"({state.target})"])
    given = [f"{name} (by {why})" for name, (_, why) in bounds.items()] + [n for n, _ in facts]
    proof = f"have cases_hold : {claim} := by decide +kernel\nexact cases_hold {' '.join(given)}"
    return proof if await runs(proof) == [] else None


async def _bound(name: str, runs: Runs) -> tuple[int, str] | None:
    """The least of a few limits that `omega` or `grind` can show it to be under."""
    for why in ("omega", "grind"):

        async def is_under(limit: int, why: str = why) -> bool:
            return await runs(f"have : {name} < {limit} := by {why}") is not None

        if await is_under(_BOUNDS[-1]):
            for limit in _BOUNDS:
                if await is_under(limit):
                    return limit, why
    return None
