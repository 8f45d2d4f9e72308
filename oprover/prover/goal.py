"""A theorem to prove, and how the code of a reply becomes an attempt at it."""

import re
from dataclasses import dataclass, field

from lean_repl import Checker, Verdict
from oprover.problems.lexer import tokens
from oprover.problems.theorem import Theorem, last_theorem, statement_name, theorems
from oprover.prover.inlining import EQUATIONS, as_tactics, tactics_for
from oprover.prover.site import Site

SKETCH = " := by sorry"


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
        if self.hole:
            tactics = tactics_for(self.statement, self.source[: self.start], code)
            if not set(self.unnamed).isdisjoint(tokens(tactics)):
                tactics = f"rename_i {' '.join(self.unnamed)}\n{tactics}"
            return self.hole.filled(tactics)
        if theorem := last_theorem(code):
            return self._under_own_name(code, theorem)
        if EQUATIONS.match(code):
            return f"{self.statement.rstrip()}\n{code}"
        if code.lstrip().startswith(":="):
            return f"{self.statement} {code.lstrip()}"
        return self.site.filled(as_tactics(code))

    async def compiles(self, checker: Checker) -> Verdict:
        """Its status is `unknown` if the problem does not."""
        return await checker.check(self.problem, self.site.filled("sorry"))

    async def judge(
        self, checker: Checker, attempt: str, seconds: float | None = None
    ) -> tuple[bool, Verdict]:
        """Whether the attempt solves this goal, and Lean's verdict."""
        if self.hole:
            return await self.hole.judge(checker, self.problem, attempt, seconds)
        verdict = await checker.check(self.problem, attempt, seconds)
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
