"""A theorem to prove, and how the code of a reply becomes an attempt at it."""

import re
import textwrap
from dataclasses import dataclass, field

from lean_repl import Checker, Verdict
from oprover.problems.lexer import blanked, commands, tokens
from oprover.problems.theorem import Theorem, last_theorem, signature, statement_name, theorems
from oprover.prover.site import Site

SKETCH = " := by sorry"

_EQUATIONS = re.compile(r"\s*(?:\||where\b)")
_BY = re.compile(r"\s*(?::=\s*)?by\b")


@dataclass(frozen=True)
class Goal:
    name: str
    source: str = field(repr=False)
    start: int
    """`source` up to here is the context. The goals of one file share its text."""
    statement: str
    library_rank: int | None = None
    """For a library's theorem: its place in an order in which no theorem rests on a later one."""
    hole: Site | None = None
    """If given, a proof goes there and all else stays. `statement` then only describes it."""
    unnamed: tuple[str, ...] = ()
    """What `statement` calls the hole's inaccessible variables."""

    @classmethod
    def of(cls, theorem: Theorem) -> Goal:
        return cls(theorem.name, theorem.source, theorem.start, theorem.statement)

    @property
    def site(self) -> Site:
        return self.hole or Site(f"{self.statement} := by\n  ", "")

    @property
    def is_step(self) -> bool:
        if not self.hole:
            return False
        around = self.hole.before.removeprefix(self.statement) + self.hole.after
        return tokens(around) not in ([":="], [":=", "by"])

    @property
    def problem(self) -> str:
        hole = self.hole or Site(f"{self.statement} := by ", "")
        return f"{self.source[: self.start]}{hole.before}sorry{hole.after}\n"

    @property
    def shown_context(self) -> str:
        """A library file is not shown: it holds proofs that are meant to be hidden."""
        return self.source[: self.start] if self.library_rank is None else ""

    def attempt(self, code: str) -> str:
        """`code` is a whole declaration, all that follows the statement, or bare tactics."""
        theorem = last_theorem(code)
        if self.hole:
            tactics = self._inlined(theorem) if theorem else _as_tactics(code)
            if not set(self.unnamed).isdisjoint(tokens(tactics)):
                tactics = f"rename_i {' '.join(self.unnamed)}\n{tactics}"
            return self.hole.filled(tactics)
        if theorem:
            return self._under_own_name(code, theorem)
        if _EQUATIONS.match(code):
            return f"{self.statement.rstrip()}\n{code}"
        if code.lstrip().startswith(":="):
            return f"{self.statement} {code.lstrip()}"
        return self.site.filled(_as_tactics(code))

    async def compiles(self, checker: Checker) -> Verdict:
        """Its status is `unknown` if the problem does not."""
        return await checker.check(self.problem, self.site.filled("sorry"))

    async def judge(self, checker: Checker, attempt: str) -> tuple[bool, Verdict]:
        """Whether the attempt solves this goal, and Lean's verdict."""
        if self.hole:
            return await self.hole.judge(checker, self.problem, attempt)
        verdict = await checker.check(self.problem, attempt)
        return verdict.verified, verdict

    def _under_own_name(self, code: str, theorem: Theorem) -> str:
        """A model may call the theorem something else. The checker compares what it states."""
        wanted, given = statement_name(self.statement), statement_name(theorem.statement)
        if not (wanted and given) or any(one.name == wanted for one in theorems(code)):
            return code
        own = re.sub(
            rf"(?<=\s){re.escape(given)}(?![\w'])", lambda _: wanted, code[theorem.start :]
        )
        return theorem.context + own

    def _inlined(self, theorem: Theorem) -> str:
        """A reply's lemmas become steps of its proof, so that the file gains no declaration."""
        context = self.source[: self.start]
        known = {statement_name(context[one.start : one.stop]) for one in commands(context)}
        steps = [
            f"have {lemma.name} {parts[1].strip()} : {' '.join(parts[2].split())} := by\n"
            + textwrap.indent(_as_tactics(lemma.proof), "  ")
            for lemma in theorems(theorem.context)
            if lemma.name not in known and (parts := signature(lemma.statement))
        ]
        return "\n".join([*steps, _as_tactics(theorem.proof)])


def _as_tactics(code: str) -> str:
    if by := _BY.match(code):
        first, _, rest = code[by.end() :].partition("\n")
        if not blanked(first).strip():
            return _as_tactics(code[by.end() :].lstrip(" "))
        # After `by tac ... := by`, the next lines belong to `tac`, and must stay further in.
        is_open = first.rstrip().endswith((" by", "=>", ":=", "<;>", ","))
        return f"{first.strip()}\n{textwrap.indent(textwrap.dedent(rest), '  ' * is_open)}".strip()
    if code.lstrip().startswith(":="):
        return "exact " + code.lstrip().removeprefix(":=").lstrip()
    if _EQUATIONS.match(code):
        return "exact fun\n" + textwrap.indent(textwrap.dedent(code).strip(), "  ")
    start = len(code) - len(blanked(code).lstrip())
    margin = start - code.rfind("\n", 0, start) - 1
    return re.sub(rf"\n {{0,{margin}}}", "\n", code[start:]).rstrip()
