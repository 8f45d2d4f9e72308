"""The bodies of the Kimina Lean server's requests and replies."""

import time
from typing import Any

from pydantic import BaseModel, Field, NonNegativeFloat, model_validator

from lean_repl import Checker, Reason, normalize
from oprover.problems.lexer import imports

_AT_THE_START: dict[str, Any] = {key: {"line": 1, "column": 0} for key in ("pos", "endPos")}
_USES_SORRY = "declaration uses 'sorry'"


class Snippet(BaseModel):
    id: str
    code: str


class CheckBody(BaseModel):
    snippets: list[Snippet] = Field(min_length=1)
    timeout: NonNegativeFloat = 30
    infotree: None = None


class OldCode(BaseModel):
    custom_id: str | int
    proof: str | None = None
    code: str | None = None

    @model_validator(mode="after")
    def _has_text(self) -> OldCode:
        if self.proof is None and self.code is None:
            raise ValueError("give `proof` or `code`")
        return self


class OldBody(BaseModel):
    codes: list[OldCode]
    timeout: NonNegativeFloat = 300
    infotree_type: None = None


async def result_of(snippet: Snippet, checker: Checker, seconds: float) -> dict[str, Any]:
    started, code = time.monotonic(), normalize(snippet.code)
    transcript = await checker.run(imports_to_load(code), code, seconds)
    result: dict[str, Any] = {"id": snippet.id, "time": round(time.monotonic() - started, 6)}
    messages, sorries, fault = list(transcript.messages), list(transcript.holes), transcript.fault
    if fault and fault.reason is Reason.TIMEOUT:  # The client looks for these words.
        return result | {"error": f"Lean timed out: {fault.feedback.strip()}"}
    if fault and fault.reason in (Reason.CHECKER_FAULT, Reason.CRASH, Reason.MEMORY):
        return result | {"error": fault.feedback.strip()}
    if fault:
        messages.append(_AT_THE_START | {"severity": "error", "data": fault.feedback})
    # One client looks for a hole, and another for this warning as older Leans worded it.
    if transcript.uses_sorry:
        sorries = sorries or [_AT_THE_START | {"goal": ""}]
        messages = [one | {"data": one["data"].replace("`sorry`", "'sorry'")} for one in messages]
        if all(one["data"] != _USES_SORRY for one in messages):
            messages.append(_AT_THE_START | {"severity": "warning", "data": _USES_SORRY})
    lists = {"messages": messages, "sorries": sorries}
    return result | {"response": {"env": 0, **{key: one for key, one in lists.items() if one}}}


async def old_result_of(code: OldCode, checker: Checker, seconds: float) -> dict[str, Any]:
    text = code.code if code.proof is None else code.proof
    result = await result_of(Snippet(id=str(code.custom_id), code=text or ""), checker, seconds)
    if "error" in result:
        return {"custom_id": result["id"], "error": result["error"]}
    return {"custom_id": result["id"], "response": result["response"] | {"time": result["time"]}}


def imports_to_load(code: str) -> list[str]:
    """As for Kimina, any part of Mathlib stands for the whole."""
    names = ("Mathlib" if name.startswith("Mathlib.") else name for name in imports(code))
    return list(dict.fromkeys(names))
