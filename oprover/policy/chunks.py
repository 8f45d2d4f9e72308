"""A piece of a streamed reply, in the forms that servers of OpenAI's protocol give it."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, model_validator

from oprover.credentials import storable


def _as_text(value: object) -> str:
    return storable(value if isinstance(value, str) else json.dumps(value) if value else "")


type _Text = Annotated[str, BeforeValidator(_as_text)]


class _Function(BaseModel):
    name: _Text = ""
    arguments: _Text = ""


class _CallPiece(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class Delta(BaseModel):
    content: _Text = ""
    reasoning: _Text = ""
    tool_calls: list[_CallPiece] | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_reasoning_apart(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        content = given.get("content")
        reasoning = given.get("reasoning") or given.get("reasoning_content")
        if isinstance(parts := content, list):
            content, reasoning = _joined(parts, "text"), _joined(parts, "thinking") or reasoning
        return given | {"content": content, "reasoning": reasoning}


def _joined(parts: list[Any], kind: str) -> str:
    values = (part.get(kind) or "" for part in parts if isinstance(part, dict))
    return "".join(_joined(one, "text") if isinstance(one, list) else str(one) for one in values)


class _Choice(BaseModel):
    delta: Delta | None = None
    message: Delta | None = None
    """From a server that does not stream."""
    finish_reason: str | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None


class Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
