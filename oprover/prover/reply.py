"""Finds the Lean code in a model's reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from oprover.problems.lexer import blanked, has_hole
from oprover.problems.theorem import theorems

_FENCE = re.compile(r"(?<!`)`{3,}+[ \t]*+(?:([\w+-]++)[ \t]*+(?=\n|\Z)|(?![\w+-]))")
_THEOREM_LINE = re.compile(r"^(?:theorem|lemma) (?=.*:=)", re.MULTILINE | re.DOTALL)
_LEAN_LABELS = ("lean4", "lean", "")
_LEAN_START = re.compile(r"\s*+(?:[a-z][\w'?!.]*+(?![^\n]*[a-z][.:]$)|[·(|]|:=|@\[)", re.MULTILINE)


@dataclass(frozen=True)
class Reply:
    code: str
    """Empty if the reply holds none."""
    well_formed: bool
    """A plan, then the proof in a closed Lean block."""


@dataclass(frozen=True)
class _Block:
    code: str
    start: int
    is_closed: bool
    label: str | None
    """None for code that goes on from the prompt, with no fence before it."""


def parse_reply(text: str, name: str = "") -> Reply:
    """The likeliest proof of the theorem `name`, after any reasoning. Of equals, the last."""
    text = text.replace("\r\n", "\n")
    reasoning, end, answer = text.rpartition("</think>")

    def merit(block: _Block) -> tuple[bool, bool, int, int]:
        names = [theorem.name for theorem in theorems(block.code)]
        is_named = bool(names) and (name in names or not name)
        kind = 3 if is_named else 2 if block.label is None else int(bool(names))
        return not has_hole(block.code), block.is_closed, kind, block.start

    blocks = [block for block in _blocks(answer) if block.code.strip()]
    lean = [block for block in blocks if block.label in (None, *_LEAN_LABELS)]
    if not (lean := lean or [block for block in blocks if block.label == "tactics"]):
        return Reply("", well_formed=False)
    best = max(lean, key=merit)
    has_plan = bool((reasoning + end + answer[: best.start]).strip())
    is_fenced = best.is_closed and best.label is not None
    return Reply(best.code.strip("\n").rstrip(), well_formed=has_plan and is_fenced)


def _blocks(text: str) -> Iterator[_Block]:
    fences = list(_FENCE.finditer(text))
    opening: re.Match[str] | None = None
    first = text[: fences[0].start()] if fences else text
    # One bare fence after code closes a block that the prompt opened.
    is_closed = bool(fences) and not fences[0][1]
    if (is_closed or not fences) and _LEAN_START.match(blanked(first)):
        yield _Block(_with_first_indent(first), 0, is_closed, None)
        fences = fences[1:]
    elif is_closed and len(fences) == 1 and (theorem := _THEOREM_LINE.search(first)):
        yield _Block(first[theorem.start() :], 0, is_closed, None)
    for fence in fences:
        if opening:
            yield _fenced(opening, fence.start(), is_closed=not fence[1])
        opening = fence if fence[1] or not opening else None
    if opening:
        yield _fenced(opening, len(text), is_closed=False)


def _fenced(opening: re.Match[str], stop: int, is_closed: bool) -> _Block:
    code = opening.string[opening.end() : stop]
    return _Block(code, opening.start(), is_closed, (opening[1] or "").lower())


def _with_first_indent(code: str) -> str:
    """Servers strip a reply, which takes the indentation off its first line alone."""
    later = [line for line in blanked(code).split("\n")[1:] if line.strip()]
    is_stripped = later and all(line.startswith("  ") for line in later) and not code[0].isspace()
    return f"  {code}" if is_stripped and not theorems(code) else code
