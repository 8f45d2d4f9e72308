"""Questions to a model, from a file of prompts that the user may replace."""

from dataclasses import dataclass
from pathlib import Path

from oprover.policy.base import Message, Policy, PromptTooLong, Sampling
from oprover.prover.macros import Macros

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Asker:
    name: str
    policy: Policy
    sampling: Sampling
    prompts: Macros

    async def __call__(self, macro: str, seed: int, **fields: object) -> str:
        """The answer, without the reasoning before it."""
        messages = [Message(role="user", content=self.prompts(macro, **fields))]
        try:
            sample = await self.policy.sample(messages, self.sampling, seed)
        except PromptTooLong:
            return ""
        return sample.text.rpartition("</think>")[2].partition("<think>")[0]
