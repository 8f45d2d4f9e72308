"""A policy with no model."""

from collections.abc import Sequence

from oprover.policy.base import Message, Sample, Sampling

TACTICS = ("rfl", "omega", "decide", "simp", "simp_all", "grind", "ext <;> simp", "exact?")


class TacticsPolicy:
    """Consecutive seeds go through Lean's own automation, the cheapest first."""

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return 0

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        return Sample(f"```lean4\n{TACTICS[seed % len(TACTICS)]}\n```")
