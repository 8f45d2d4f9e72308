"""A model that converses: its reply arrives piece by piece, and may call tools."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

from oprover.policy.base import Message, Policy, PromptTooLong, Sampling
from oprover.policy.chunks import Chunk, Delta
from oprover.policy.http import ServerFault, ServerRefusal
from oprover.policy.server import ServerPolicy

type Turn = Mapping[str, Any]
"""A message in OpenAI's form."""

# On average over a reply, for a server that does not count.
_CHARACTERS_IN_A_TOKEN, _MOST_CHARACTERS_IN_A_TOKEN = 4, 8


@dataclass
class NativeCall:
    name: str = ""
    arguments: str = ""
    """JSON, as the model wrote it."""


@dataclass
class Draft:
    """A reply so far. Whoever stops the request still has it."""

    text: str = ""
    reasoning: str = ""
    calls: dict[int, NativeCall] = field(default_factory=dict)
    tokens: int = 0
    is_cut: bool = False
    on_growth: Callable[[], object] = lambda: None


class ToolsRefused(Exception):
    """The server takes no tools. From now on the dialogue says so."""


class Dialogue(Protocol):
    context: int | None
    """In tokens, if it is known."""
    takes_tools: bool

    def count_tokens(self, turns: Sequence[Turn]) -> int: ...

    async def reply(
        self, turns: Sequence[Turn], tools: Sequence[Turn], sampling: Sampling, draft: Draft
    ) -> None: ...


def dialogue_with(policy: Policy) -> Dialogue:
    return _ServerDialogue(policy) if isinstance(policy, ServerPolicy) else _LocalDialogue(policy)


class _LocalDialogue:
    context: int | None = None
    takes_tools = False

    def __init__(self, policy: Policy) -> None:
        self._policy, self._seeds = policy, count()

    def count_tokens(self, turns: Sequence[Turn]) -> int:
        return self._policy.count_tokens(_as_messages(turns))

    async def reply(
        self, turns: Sequence[Turn], tools: Sequence[Turn], sampling: Sampling, draft: Draft
    ) -> None:
        try:
            sample = await self._policy.sample(_as_messages(turns), sampling, next(self._seeds))
        except asyncio.CancelledError:
            draft.tokens = sampling.max_tokens  # Its batch runs on.
            raise
        draft.text, draft.tokens, draft.is_cut = sample.text, sample.tokens, sample.truncated


class _ServerDialogue:
    def __init__(self, policy: ServerPolicy) -> None:
        self._policy = policy
        self.context, self.takes_tools = policy.max_length, True

    def count_tokens(self, turns: Sequence[Turn]) -> int:
        calls = json.dumps([turn.get("tool_calls") for turn in turns], ensure_ascii=False)
        return self._policy.count_tokens([*_as_messages(turns), Message(role="", content=calls)])

    async def reply(
        self, turns: Sequence[Turn], tools: Sequence[Turn], sampling: Sampling, draft: Draft
    ) -> None:
        body: dict[str, Any] = {"model": self._policy.model, "messages": turns, "stream": True}
        body |= sampling.model_dump() | {"stream_options": {"include_usage": True}}
        body |= {"tools": tools} if tools else {}
        try:
            await self._read(body, sampling.max_tokens, draft)
        except (ServerRefusal, ServerFault) as error:
            if self._policy.is_too_long(error):
                raise PromptTooLong(str(error)) from error
            cause = str(error).partition(" with ")[2].lower()
            if tools and error.is_about_the_request and "tool" in cause:
                self.takes_tools = False
                raise ToolsRefused from error
            raise

    async def _read(self, body: Turn, most: int, draft: Draft) -> None:
        pieces = size = 0
        is_whole = False
        async with self._policy.endpoint.events("/v1/chat/completions", body) as events:
            async for event in events:
                chunk = Chunk.model_validate(event)
                for choice in chunk.choices or ():
                    grown = _extend(draft, choice.delta or choice.message or Delta())
                    pieces, size = pieces + bool(grown), size + grown
                    is_whole |= bool(choice.message or choice.finish_reason)
                    draft.is_cut |= choice.finish_reason == "length"
                counted = chunk.usage and chunk.usage.completion_tokens
                least = size // _MOST_CHARACTERS_IN_A_TOKEN
                likely = max(pieces, size // _CHARACTERS_IN_A_TOKEN)
                draft.tokens = counted or max(least, min(most, likely))
                draft.on_growth()
                if max(pieces, least) > most and not is_whole:  # It ignores the limit.
                    draft.is_cut = is_whole = True
                    break
        if not is_whole:
            raise ServerFault(f"the server {self._policy.endpoint.url} broke off its reply")


def _extend(draft: Draft, delta: Delta) -> int:
    """Returns by how many characters."""
    draft.text += delta.content
    draft.reasoning += delta.reasoning
    grown = len(delta.content + delta.reasoning)
    for piece in delta.tool_calls or ():
        if (key := piece.index) is None:
            is_new = piece.id or (piece.function and piece.function.name)
            key = len(draft.calls) if is_new else max(draft.calls, default=0)
        call = draft.calls.setdefault(key, NativeCall())
        if function := piece.function:
            call.name = call.name or function.name
            call.arguments += function.arguments
            grown += len(function.name + function.arguments)
    return grown


def _as_messages(turns: Sequence[Turn]) -> list[Message]:
    return [Message(role=turn["role"], content=turn["content"]) for turn in turns]
