"""Whether a server holds the trainer's weights. vLLM can report success and keep old ones."""

from statistics import fmean

from oprover.errors import UserError
from oprover.policy.base import Message
from oprover.policy.chat import ChatTokenizer
from oprover.policy.vllm import Server
from oprover.train.packing import Example
from oprover.train.trainer import Trainer

_QUESTION = Message(role="user", content="theorem swap (a b : Nat) : a + b = b + a")
_ANSWER = (
    "Use induction.\n```lean4\nby\n  induction a with\n  | zero => simp\n  | succ => omega\n```"
)
_NOTICEABLE_CHANGE = 1e-3


class Probe:
    def __init__(self, chat: ChatTokenizer, tolerance: float) -> None:
        self._example = Example.of(chat.prompt([_QUESTION]), chat.reply(_ANSWER))
        self._tolerance = tolerance
        self._last: dict[str, tuple[list[float], list[float]]] = {}
        """By server, what it gave when it last changed, and what the trainer gave then."""

    def expect(self, trainer: Trainer) -> list[float]:
        found = trainer.log_probabilities([self._example])
        return trainer.ranks.gather([value for row in found.values() for value in row.tolist()])

    async def compare(self, server: Server, expected: list[float]) -> float:
        """Returns the mean gap between log-probabilities, or stops the run."""
        tokens, target = self._example.tokens.tolist(), self._example.target.tolist()
        choice = await server.complete(tokens, max_tokens=1, prompt_logprobs=0)
        rows = zip(choice["prompt_logprobs"][-len(target) :], target, strict=True)
        found = [row[str(token)]["logprob"] for row, token in rows]
        gap = _gap(found, expected)
        if not gap <= self._tolerance:
            raise UserError(
                f"the vLLM server {server.url} did not take the new weights: its log-probabilities "
                f"are {gap:.3f} from the trainer's, and vllm.tolerance is {self._tolerance}"
            )
        # One update may move them by less than the tolerance, but not by nothing at all.
        found_before, expected_before = self._last.get(server.url, ([], []))
        if found != found_before:
            self._last[server.url] = found, expected
        elif _gap(expected, expected_before) > _NOTICEABLE_CHANGE:
            raise UserError(
                f"the vLLM server {server.url} did not take the new weights: "
                "the trainer's log-probabilities have changed, and its own have not"
            )
        return gap


def _gap(first: list[float], second: list[float]) -> float:
    return fmean(abs(a - b) for a, b in zip(first, second, strict=True))
