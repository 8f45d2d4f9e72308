"""Keeps the steps of a failed attempt that check, and tries automation on those that fail."""

import re
from collections.abc import Awaitable, Callable

from lean_repl import Checker, Reason, Verdict
from oprover.assist.feedback import Message, messages
from oprover.problems.lexer import CLOSING, OPENING, TOKEN, blanked, outermost
from oprover.prover.goal import Goal
from oprover.prover.site import Site

_MOST_CUTS = 12
_NAMED_STEP = re.compile(r"(?:·\s*)?(?:have|obtain|replace)\b")
_CASE = re.compile(r"(?:·\s*)?(?:\||case\b|next\b)")
_OPENER = re.compile(r"(?:by\b|·|[^\n]*?=>)\s*")
_BEFORE_A_TERM = re.compile(r"(?::=|[(⟨,]|\bexact|\bfrom)\s*\Z")


async def repaired(
    checker: Checker,
    goal: Goal,
    attempt: str,
    verdict: Verdict,
    close: Callable[[Site], Awaitable[str | None]],
) -> str | None:
    """An attempt with no failing step and no hole of its own. It has yet to be judged."""
    frame = goal.hole or Site("", "")
    text = frame.filling(attempt)
    for _ in range(_MOST_CUTS):
        errors = [message for message in messages(verdict.feedback) if message.is_error]
        if verdict.reason is not Reason.ERROR or not errors:
            break
        # Lean reports the goals that a block leaves at its start, before the errors within it.
        error = min(errors, key=lambda error: error.text.startswith("unsolved goals"))
        before = frame.before + text
        cut = _without_failure(before, _offset(before + frame.after, error), error)
        if cut is None or cut == before or not cut.startswith(frame.before):
            return None
        text = cut.removeprefix(frame.before)
        verdict = await checker.check(goal.problem, cut + frame.after)
    if verdict.reason not in (Reason.SORRY, Reason.CONDITIONAL, Reason.VERIFIED):
        return None
    while hole := next((t for t in TOKEN.finditer(blanked(text)) if t[0] == "sorry"), None):
        before, after = frame.before + text[: hole.start()], text[hole.end() :] + frame.after
        site = Site(before, after, is_tactic=not _BEFORE_A_TERM.search(blanked(before)[-200:]))
        if not (tactics := await close(site)):
            return None
        text = frame.filling(site.filled(tactics))
    return frame.before + text + frame.after


def _offset(text: str, message: Message) -> int:
    return sum(len(line) + 1 for line in text.split("\n")[: message.line - 1]) + message.column


def _without_failure(text: str, offset: int, error: Message) -> str | None:
    """With `sorry` for a failing step and the rest of its block, or for what a block left."""
    code = blanked(text, literals=True)
    if error.text.startswith("unsolved goals") and (opener := _OPENER.match(code, offset)):
        stop = _block_end(code, opener.end())
        open_goals = f"\n{' ' * _column(code, opener.end())}sorry" * error.text.count("⊢")
        return text[:stop] + open_goals + text[stop:]
    if (start := _step_start(code, min(offset, len(code.rstrip()) - 1))) is None:
        return None
    stop = _block_end(code, start)
    if error.text.lower().startswith("no goals"):
        return text[:start].rstrip() + text[stop:]
    return f"{text[:start]}sorry{text[stop:]}"


def _step_start(code: str, offset: int) -> int | None:
    """Of the innermost step around `offset` that is not yet a `sorry`."""
    while offset >= 0:
        line_start = code.rfind("\n", 0, offset) + 1
        line = code[line_start:].partition("\n")[0]
        margin = len(line) - len(line.lstrip())
        openers = ["by", *["=>"] * bool(_CASE.match(line, margin))]
        openers += [":="] * bool(_NAMED_STEP.match(line, margin))
        starts = [margin] * bool(margin) + [
            len(line) - len(line[token.end() :].lstrip())
            for token in outermost(line)
            if token[0] in openers or (token.span() == (margin, margin + 1) and token[0] == "·")
        ]
        for start in reversed(starts):
            if line_start + start <= offset and line[start:].strip() not in ("", "sorry"):
                return line_start + start
        # A step that spans lines starts further up.
        offset = len(code[:line_start].rstrip()) - 1
    return None


def _block_end(code: str, start: int) -> int:
    line = code[code.rfind("\n", 0, start) + 1 : start]
    margin = len(line) - len(line.lstrip(" ·"))
    is_inline = bool(line.strip(" ·"))
    outer = re.compile(rf"\n {{0,{max(0, margin - 1 + is_inline)}}}\S").search(code, start)
    stop, depth = outer.start() if outer else len(code), 0
    for token in TOKEN.finditer(code, start, stop):
        if (depth := depth + (token[0] in OPENING) - (token[0] in CLOSING)) < 0:
            stop = token.start()
            break
    return len(code[:stop].rstrip())


def _column(code: str, offset: int) -> int:
    return offset - code.rfind("\n", 0, offset) - 1
