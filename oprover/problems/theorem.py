"""A theorem of a Lean text, cut into its context, its statement and its proof."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from oprover.problems.lexer import THEOREMS, Command, blanked, commands, outermost

# A few benchmark problems ask for a construction.
_POSED = (*THEOREMS, "def", "instance")
_NAME = re.compile(r"\s*((?:«[^»\n]*»|[^\s({\[⦃:«])*?)(?:\.\{[^{}]*\})?(?=[\s({\[⦃:]|$)")
_NO_PROOF = re.compile(r":=\s*+(?:by\b\s*+)?(?:sorry\s*+|admit\s*+)?\Z")
_DECLARED = re.compile(r"\b(?:theorem|lemma)\s+([^\s({\[⦃:]+)")
_ALTERNATIVE = re.compile(r"\|\s[^\n]*=>")


@dataclass(frozen=True)
class Theorem:
    name: str
    source: str = field(repr=False)
    start: int
    """`source` up to here is the context."""
    statement: str
    proof: str
    """All that follows the statement. It may be unfinished, or empty."""

    @property
    def context(self) -> str:
        return self.source[: self.start]

    @property
    def problem(self) -> str:
        return f"{self.context}{self.statement} := by sorry\n"

    @property
    def lacks_proof(self) -> bool:
        code = blanked(self.proof).strip()
        return not code or bool(_NO_PROOF.match(code))


def theorems(source: str) -> list[Theorem]:
    return [cut(source, command) for command in commands(source) if command.keyword in THEOREMS]


def last_theorem(source: str) -> Theorem | None:
    """What the text poses. Earlier declarations are its context."""
    posed = [command for command in commands(source) if command.keyword in _POSED]
    return cut(source, posed[-1]) if posed else None


def cut(source: str, command: Command) -> Theorem:
    text = source[command.start : command.stop]
    code, head = blanked(text, literals=True), command.after_keyword - command.start
    name = _NAME.match(code, head) if command.keyword != "example" else None
    split = len(code[: _proof_start(code, head)].rstrip())
    return Theorem(
        (name and name[1]) or command.keyword, source, command.start, text[:split], text[split:]
    )


def statement_name(statement: str) -> str:
    return found[1] if (found := _DECLARED.search(statement)) else ""


def statements_in(document: str) -> Iterator[str]:
    """Of the theorems that any text declares, also amid prose."""
    starts = [head.start() for head in _DECLARED.finditer(document)]
    for start, stop in zip(starts, [*starts[1:], len(document)], strict=False):
        text = document[start:stop].partition("```")[0].partition("\n\n")[0]
        yield cut(text, Command("theorem", 0, len(text.split()[0]), len(text))).statement


def signature(statement: str) -> tuple[str, str, str] | None:
    """What comes before the binders, the binders, and the conclusion; all without comments."""
    if not (found := commands(statement)):
        return None
    code, head = blanked(statement), found[-1].after_keyword
    if found[-1].keyword != "example" and (name := _NAME.match(code, head)):
        head = name.end()
    colon = next((token for token in outermost(code, head) if token[0] == ":"), None)
    return colon and (code[:head].strip(), code[head : colon.start()], code[colon.end() :])


def _proof_start(code: str, head: int) -> int:
    unfinished = _NO_PROOF.search(code, head)
    if unfinished and code.count(":=") == 1:
        return unfinished.start()
    open_definitions, has_matched = 0, False
    for token in outermost(code, head):
        match token[0]:
            case "let" | "have" | "letI" | "haveI":
                open_definitions += 1
            case ":=" if open_definitions:
                open_definitions -= 1
            case "match" | "fun" | "λ":
                has_matched = True
            case ":=" | "where":
                return token.start()
            case "|" if not has_matched and _ALTERNATIVE.match(code, token.start()):
                if not code[code.rfind("\n", 0, token.start()) + 1 : token.start()].strip():
                    return token.start()
    return unfinished.start() if unfinished else len(code)


def proofs_in(codes: Iterable[str]) -> list[str]:
    """What follows the statement of each code's last theorem."""
    return [theorem.proof for theorem in map(last_theorem, codes) if theorem]
