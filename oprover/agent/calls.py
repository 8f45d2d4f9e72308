"""Tool calls in a reply: a server's native ones, or tags in the text. Both keep LaTeX whole."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from oprover.agent.events import Call
from oprover.credentials import storable
from oprover.policy.dialogue import Draft, NativeCall

_CALL = re.compile(
    r"""<call\s+name\s*=\s*["']?(\w+)["']?\s*(?:/>|>(.*?)(</call>|\Z))""", re.S | re.I
)
_ARGUMENT = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[a-zA-Z]\w*|.)", re.DOTALL)
# These start as JSON's line breaks and tabs do. The second kind may also be a line of prose.
_LATEX = re.compile(r"[rt][a-zA-Z]|n(?:eq|eg|abla|ot|otin|leq|geq|ewline)(?![a-zA-Z]|_[a-z]{2})")
_LATEX_IN_A_FORMULA = ("ne", "nu", "ni", "nmid", "nexists")


@dataclass(frozen=True)
class Tool:
    name: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def schema(self, description: str) -> dict[str, Any]:
        strings = {name: {"type": "string"} for name in self.required + self.optional}
        parameters = {"type": "object", "properties": strings, "required": list(self.required)}
        function = {"name": self.name, "description": description, "parameters": parameters}
        return {"type": "function", "function": function}


def split_reply(draft: Draft, tools: Sequence[Tool]) -> tuple[str, str, tuple[Call, ...]]:
    """Its text without the calls, its reasoning, and the calls."""
    thought, _, text = draft.text.rpartition("</think>")
    text, _, unfinished = text.partition("<think>")
    reasoning = (draft.reasoning + thought.replace("<think>", "") + unfinished).strip()
    if not tools:
        return text.strip(), reasoning, ()
    calls = [*map(_native, draft.calls.values()), *_tagged(text)]
    known = {tool.name: tool for tool in tools}
    return _CALL.sub("", text).strip(), reasoning, tuple(_checked(call, known) for call in calls)


def as_tags(call: Call) -> str:
    arguments = "".join(f"<{name}>\n{text}\n</{name}>\n" for name, text in call.arguments.items())
    return f'<call name="{call.name}">\n{arguments}</call>'


def _tagged(text: str) -> Iterator[Call]:
    for name, body, closing in (found.groups() for found in _CALL.finditer(text)):
        arguments = {key.lower(): _trimmed(value) for key, value in _ARGUMENT.findall(body or "")}
        yield Call(name.lower(), arguments, "it is not closed with </call>" * (closing == ""))


def _trimmed(text: str) -> str:
    return text.replace("\r\n", "\n").strip("\n").rstrip()


def _native(call: NativeCall) -> Call:
    try:
        arguments = json.loads(_with_latex_escaped(call.arguments) or "{}", strict=False)
        texts = {storable(key).lower(): _as_text(value) for key, value in arguments.items()}
    except (ValueError, AttributeError, RecursionError) as error:
        return Call(call.name, fault=f"its arguments are not a JSON object ({error})")
    return Call(call.name.lower(), texts)


def _as_text(value: object) -> str:
    parts = value if isinstance(value, list) else [] if value is None else [value]
    return storable("\n".join(map(str, parts)))


def _with_latex_escaped(text: str) -> str:
    r"""Models write `\frac` in JSON where they should write `\\frac`."""
    dollars = brackets = position = 0

    def mended(escape: re.Match[str]) -> str:
        nonlocal dollars, brackets, position
        dollars += text.count("$", position, position := escape.start())
        word = escape[1]
        brackets += (word in "([") - (word in ")]")
        is_in_formula = dollars % 2 or brackets
        is_latex = _LATEX.match(word) or (word in _LATEX_IN_A_FORMULA and is_in_formula)
        is_json = word[0] in '"\\/nrt' or re.fullmatch("u[0-9a-fA-F]{4}", word)
        return escape[0] if is_json and not is_latex else f"\\{escape[0]}"

    return _ESCAPE.sub(mended, text)


def _checked(call: Call, known: Mapping[str, Tool]) -> Call:
    if call.fault:
        return call
    if not (tool := known.get(call.name)):
        return Call(call.name, call.arguments, f"there is no such call; use {', '.join(known)}")
    if missing := [name for name in tool.required if not call.arguments.get(name, "").strip()]:
        return Call(call.name, call.arguments, f"it lacks {', '.join(missing)}")
    return call
