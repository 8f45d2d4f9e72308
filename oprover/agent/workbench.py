"""A model's Lean code against the user's file. Until it is verified it is only ever an attempt."""

from dataclasses import dataclass

from lean_repl import Checker, Declaration, ProblemError, Reason, Status, Verdict
from oprover.agent.events import Checked
from oprover.assist.feedback import messages
from oprover.errors import UserError
from oprover.problems.lexer import without_imports
from oprover.problems.theorem import theorems

_END = "theorem _root_.oprover_end : True := "


@dataclass(frozen=True)
class Workbench:
    checker: Checker
    source: str
    """The user's file, or else a header."""
    targets: tuple[Declaration, ...]

    @classmethod
    async def of(cls, checker: Checker, source: str | None) -> Workbench:
        if source is None:
            library = "Mathlib" if checker.toolchain.has_module("Mathlib") else "Std"
            return cls(checker, f"import {library}\n\n", ())
        try:
            targets = await checker.declarations(source)
        except ProblemError as error:
            cause = str(error).removeprefix("problem.lean:")
            raise UserError(f"the Lean statement does not compile: {cause}") from error
        if not targets:
            raise UserError("the Lean statement has no `sorry` to fill")
        for target in targets:
            if target.lacks_data:
                raise UserError(f"the `sorry` of {target.name} is not a proof: give its value")
        return cls(checker, source, tuple(targets))

    @property
    def context(self) -> str:
        """What all scratch code follows: the file above its first open theorem."""
        return self.source[: self.targets[0].span.start] if self.targets else self.source

    def problem(self, prefix: str = "") -> str:
        return f"{self.context}{prefix}\n{_END}sorry\n"

    async def verdict(self, code: str, prefix: str = "") -> Verdict:
        """`prefix` is verified code. A worker elaborates it once, however often it is used."""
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
            cut = len(code) if is_last else _end_of(target, code)
            text, complaint = await self._proved(target, done, code[:cut])
            if text is None:
                return None, f"{target.name}: {complaint}"
            done, code = done + text, code[cut:]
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


def _end_of(target: Declaration, code: str) -> int:
    name = target.name.rpartition(".")[2]
    found = (one for one in theorems(code) if one.name.rpartition(".")[2] == name)
    return next((one.start + len(one.statement + one.proof) for one in found), 0)


def _explained(verdict: Verdict) -> str:
    if verdict.status is Status.UNKNOWN:
        return f"Not judged ({verdict.reason}). {verdict.feedback}".strip()
    heading = "Partial" if verdict.reason is Reason.SORRY else "Rejected"
    return f"{heading} ({verdict.reason}).\n{verdict.feedback}".strip()
