"""A model's Lean code against the user's file. Until it is verified it is only ever an attempt."""

from dataclasses import dataclass

from lean_repl import Checker, Declaration, ProblemError, Reason, Status, Verdict
from oprover.agent.events import Checked
from oprover.assist.feedback import messages
from oprover.errors import UserError
from oprover.problems.lexer import commands, tokens, without_imports
from oprover.problems.theorem import Theorem, cut, theorems

_END_NAME = "oprover_end"
_END = f"theorem _root_.{_END_NAME} : True := "


@dataclass(frozen=True)
class Workbench:
    checker: Checker
    source: str
    """The user's file, or else a header."""
    targets: tuple[Declaration, ...]

    @classmethod
    async def of(cls, checker: Checker, source: str | None) -> Workbench:
        if source is None:
            library = "Mathlib" if checker.toolchain.has_mathlib else "Std"
            return cls(checker, f"import {library}\n\n", ())
        try:
            targets = await checker.declarations(source)
        except ProblemError as error:
            cause = str(error).removeprefix("problem.lean:")
            raise UserError(f"the Lean statement does not compile: {cause}") from error
        if not targets:
            raise UserError("the Lean statement has no `sorry` to fill")
        for target in targets:
            if target.lacks_data and not theorems(target.span.of(source)):
                raise UserError(f"the `sorry` of {target.name} is not a proof: give its value")
            if target.holes[0].span.start < target.proof.start:
                raise UserError(f"the statement of {target.name} holds a `sorry`: give its value")
        return cls(checker, source, tuple(targets))

    @property
    def context(self) -> str:
        """What all scratch code follows: the file above its first open theorem."""
        return self.source[: self.targets[0].span.start] if self.targets else self.source

    @property
    def rest(self) -> str:
        """If several declarations are open: the file from the first to the last."""
        return (
            self.source[len(self.context) : self.targets[-1].span.stop] if self.targets[1:] else ""
        )

    def problem(self, prefix: str = "") -> str:
        return f"{self.context}{prefix}\n{_END}sorry\n"

    async def verdict(self, code: str, prefix: str = "") -> Verdict:
        """`prefix` is verified code. A worker elaborates it once, however often it is used."""
        if _END_NAME in code:  # Lean would stop looking there.
            return Verdict(Reason.ERROR, f"error: the name `{_END_NAME}` is taken")
        return await self.checker.check(self.problem(prefix), f"{code}\n\n{_END}trivial")

    async def check(self, code: str, prefix: str = "") -> Checked:
        verdict = await self.verdict(code, prefix)
        if verdict.proof:
            return Checked(prefix, verdict.proof.helpers.strip("\n").rstrip(), "", True)
        return Checked(prefix, code, _explained(verdict), False)

    async def output(self, code: str, prefix: str = "") -> str:
        """Of commands such as `#check`. Lean's messages come back only with a rejection."""
        verdict = await self.checker.check(self.problem(prefix), f"{code}\n\n{_END}by fail")
        return "\n".join(one.text for one in messages(verdict.feedback) if not one.is_error)

    async def submit(self, code: str) -> tuple[str | None, str]:
        """The user's file with every open theorem proved by `code`, or else why not.

        Each is checked in the very file that it ends up in.
        """
        code, done, position = without_imports(code), "", 0
        for number, target in enumerate(self.targets, start=1):
            done += self.source[position : target.span.start]
            position, is_last = target.span.stop, number == len(self.targets)
            stop = len(code) if is_last else _end_of(target.span.of(self.source), code)
            text, complaint = await self._proved(target, done, code[:stop])
            if text is None:
                return None, f"{target.name}: {complaint}"
            done, code = done + text, code[stop:]
        return done + self.source[position:], ""

    async def _proved(self, target: Declaration, context: str, code: str) -> tuple[str | None, str]:
        own, rest = target.span.of(self.source), self.source[target.span.stop :]
        verdict = await self.checker.check(context + own, code)
        if not (proof := verdict.proof):
            return None, _explained(verdict)
        # Under the user's own wording, docstring and attributes.
        text = proof.helpers + self.source[target.span.start : target.proof.start] + proof.body
        if not (verdict := await self.checker.check(context + own, text)).verified:
            return None, f"it fails under the file's own statement. {_explained(verdict)}"
        try:
            if await self.checker.keeps_meanings(context, own, text, rest):
                return text, ""
            return None, "its helpers change what the rest of the file states"
        except ProblemError as error:
            return None, f"its helpers break the rest of the file: {error}"


def _end_of(declaration: str, code: str) -> int:
    """Of the first command that states the same or, failing that, has the same name."""
    if not (own := commands(declaration)):
        return 0
    wanted = cut(declaration, own[-1])
    found = [(command.stop, cut(code, command)) for command in commands(code)]
    keys = (_words, _short_name)
    return next((stop for key in keys for stop, one in found if key(one) == key(wanted)), 0)


def _words(theorem: Theorem) -> object:
    return tokens(theorem.statement)


def _short_name(theorem: Theorem) -> object:
    return theorem.name.rpartition(".")[2]


def _explained(verdict: Verdict) -> str:
    if verdict.status is Status.UNKNOWN:
        return f"Not judged ({verdict.reason}). {verdict.feedback}".strip()
    heading = "Partial" if verdict.reason is Reason.SORRY else "Rejected"
    return f"{heading} ({verdict.reason}).\n{verdict.feedback}".strip()
