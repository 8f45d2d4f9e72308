"""A theorem to prove, and how the code of a reply becomes an attempt at it."""

import re
import textwrap
from dataclasses import dataclass, field

from lean_repl import Hole

_DECLARATION = re.compile(
    r"^[ \t]*(?:@\[.*\]\s*)?(?:(?:private|protected|public|noncomputable|nonrec) )*"
    r"(?:theorem|lemma|example|def|abbrev|instance)\b",
    re.MULTILINE,
)
_EQUATIONS = re.compile(r"\s*(?:\||where\b)")
_BY = re.compile(r"\s*(?::=\s*)?by\b")


@dataclass(frozen=True)
class Goal:
    name: str
    source: str = field(repr=False)
    start: int
    """`source` up to here is the context. The goals of one file share its text."""
    statement: str
    sketch: str = " := by sorry"
    """What follows the statement in the problem."""
    holes: tuple[Hole, ...] = ()
    """Places in `sketch`. Where given, a proof goes into them and the rest of the sketch stays."""
    library_rank: int | None = None
    """For a library's theorem: its place in an order in which no theorem rests on a later one."""

    @property
    def problem(self) -> str:
        return f"{self.source[: self.start]}{self.statement}{self.sketch}\n"

    @property
    def shown_context(self) -> str:
        """A library file is not shown: it holds proofs that are meant to be hidden."""
        return self.source[: self.start] if self.library_rank is None else ""

    def attempt(self, code: str) -> str:
        """`code` is a whole declaration, all that follows the statement, or bare tactics."""
        if _DECLARATION.search(code):
            return code
        if _EQUATIONS.match(code):
            return f"{self.statement.rstrip()}\n{code}"
        if self.holes:
            return self._fill(_as_tactics(code))
        if code.lstrip().startswith(":="):
            return f"{self.statement} {code.lstrip()}"
        return f"{self.statement} := by\n{textwrap.indent(_as_tactics(code), '  ')}"

    def _fill(self, tactics: str) -> str:
        text, position = self.statement, 0
        for hole in self.holes:
            text += self.sketch[position : hole.span.start]
            position = hole.span.stop
            opening, closing = "", ""
            if not hole.is_tactic:
                is_whole = self.sketch.split() == [":=", "sorry"]
                opening, closing = ("by ", "") if is_whole else ("(by ", ")")
            text += opening
            column = len(text) - text.rfind("\n") - 1
            text += tactics.replace("\n", "\n" + " " * column) + closing
        return text + self.sketch[position:]


def _as_tactics(code: str) -> str:
    if by := _BY.match(code):
        first, _, rest = code[by.end() :].partition("\n")
        return f"{first.strip()}\n{textwrap.dedent(rest)}".strip()
    if code.lstrip().startswith(":="):
        return "exact " + code.lstrip().removeprefix(":=").lstrip()
    return textwrap.dedent(code).strip()
