"""The code of a reply as tactics, so that it fits a hole and its file gains no declaration."""

import re
import textwrap

from oprover.problems.lexer import THEOREMS, Command, blanked, commands, tokens
from oprover.problems.theorem import Theorem, cut, last_theorem, signature, statement_name, theorems

EQUATIONS = re.compile(r"\s*(?:\||where\b)")

_BY = re.compile(r"\s*(?::=\s*)?by\b")
_BOUND = re.compile(r"[({⦃]([^:(){}⦃⦄]+):")


def tactics_for(statement: str, context: str, code: str) -> str:
    """Helpers that `context` lacks become steps."""
    named = [one for one in theorems(code) if one.name == statement_name(statement)]
    if not (theorem := named[-1] if named else last_theorem(code)):
        stops = (one.start for one in commands(code) if code[one.start - 1 : one.start] == "\n")
        return as_tactics(code[: next(stops, None)])
    known = {cut(context, one).name for one in commands(context)}
    steps = [
        _as_step(code, one)
        for one in commands(theorem.context)
        if cut(code, one).name not in known and one.keyword != "example"
    ]
    own = as_tactics(theorem.proof)
    is_renamed = _bound(theorem.statement) - set(tokens(statement))
    # A reply may also just repeat the variables of a section.
    if is_renamed and _bound(statement) - _bound(theorem.statement):
        own = f"{_as_have('restated', theorem)}\napply restated <;> assumption"
    return "\n".join(filter(None, [*steps, own]))


def as_tactics(code: str) -> str:
    if by := _BY.match(code):
        first, _, rest = code[by.end() :].partition("\n")
        if not blanked(first).strip():
            return as_tactics(code[by.end() :].lstrip(" "))
        # After `by tac ... := by`, the next lines belong to `tac`, and must stay further in.
        is_open = first.rstrip().endswith((" by", "=>", ":=", "<;>", ","))
        return f"{first.strip()}\n{textwrap.indent(textwrap.dedent(rest), '  ' * is_open)}".strip()
    if code.lstrip().startswith(":="):
        return "exact " + code.lstrip().removeprefix(":=").lstrip()
    if EQUATIONS.match(code):
        return "exact fun\n" + textwrap.indent(textwrap.dedent(code).strip(), "  ")
    start = len(code) - len(blanked(code).lstrip())
    margin = start - code.rfind("\n", 0, start) - 1
    return re.sub(rf"\n {{0,{margin}}}", "\n", code[start:]).rstrip()


def _as_step(code: str, command: Command) -> str:
    if command.keyword in THEOREMS:
        return _as_have((lemma := cut(code, command)).name, lemma)
    is_definition = command.keyword in ("def", "abbrev")
    return f"let{code[command.after_keyword : command.stop]}" if is_definition else ""


def _as_have(name: str, lemma: Theorem) -> str:
    if not (parts := signature(lemma.statement)):
        return ""
    head = f"have {name} {parts[1].strip()} : {' '.join(parts[2].split())} := by\n"
    return head + textwrap.indent(as_tactics(lemma.proof), "  ")


def _bound(statement: str) -> set[str]:
    parts = signature(statement)
    return set(" ".join(_BOUND.findall(parts[1])).split()) if parts else set()
