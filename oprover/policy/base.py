from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypedDict

from pydantic import Field, PositiveFloat, PositiveInt

from oprover.settings import Settings

REQUESTS_AT_ONCE = 256
LEAN_BYTES_IN_A_TOKEN = 2.5
"""For where there is no tokenizer to ask."""


class Message(TypedDict):
    role: str
    content: str


class Sampling(Settings):
    max_tokens: PositiveInt = 4096
    temperature: PositiveFloat = 1.0
    top_p: float = Field(default=0.999, gt=0, le=1)


@dataclass(frozen=True)
class Sample:
    text: str
    truncated: bool = False
    prompt_ids: Sequence[int] = ()
    reply_ids: Sequence[int] = ()
    """As sampled, stop token included. Encoding `text` again may give others."""
    log_probabilities: Sequence[float] = ()
    """Of each reply token, under the distribution that it was drawn from."""
    version: int = 0
    """How many steps of GSPO the weights had taken since their checkpoint."""
    counted_tokens: int = 0
    """From a server that gives no ids."""

    @property
    def tokens(self) -> int:
        return len(self.reply_ids) or self.counted_tokens


class PromptTooLong(Exception):
    """For the model's context, which a server may only reveal by refusing."""


class Policy(Protocol):
    def count_tokens(self, messages: Sequence[Message]) -> int:
        """The length of the prompt that these messages make."""

    async def sample(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Sample:
        """One reply. Call it many times at once: batching is the policy's business."""
