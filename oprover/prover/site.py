"""A hole in a declaration, and how tactics are laid out in its place."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

from lean_repl import STEP_MARK, Checker, Proof, Reason, Verdict, normalize
from oprover.problems.lexer import blanked, has_hole

_STARTS_A_SEQUENCE = re.compile(r"(?:^|\bby|[·.(]|=>)\s*\Z")
_GOES_ON = re.compile(r"\s*(?:;|<;>|\|)")
_PLACE = "\udfff"  # No file holds half of a surrogate pair.
_SPILLS = Verdict(Reason.ERROR, "error: a command cannot stand in the place of the `sorry`\n")


@dataclass(frozen=True)
class Site:
    before: str
    after: str
    is_tactic: bool = True

    @cached_property
    def has_other_holes(self) -> bool:
        return has_hole(self.before + " " + self.after)

    def filled(self, tactics: str) -> str:
        return self.before + self._laid_out(tactics) + self.after

    def filling(self, attempt: str) -> str:
        """What stands in the hole's place in an attempt that `filled` made."""
        return attempt[len(self.before) : len(attempt) - len(self.after)]

    def within(self, before: str, after: str = "") -> Site:
        """A hole between these tactics, which take the place of this one."""
        start, _, end = self.filled(f"{before}{_PLACE}{after}").partition(_PLACE)
        return Site(start, end)

    async def judge(
        self, checker: Checker, problem: str, attempt: str, seconds: float | None = None
    ) -> tuple[bool, Verdict]:
        """Whether the attempt closes this hole without resting on another, and Lean's verdict."""
        verdict = await checker.check(problem, attempt, seconds)
        filling = self.filling(attempt)
        if verdict.proof and not _is_all_of(attempt, verdict.proof):
            return False, _SPILLS
        if verdict.reason is not Reason.SORRY or not self.has_other_holes or has_hole(filling):
            return verdict.verified, verdict
        # The filling keeps its column, which its later lines are aligned with.
        start = len(self.before) + len(filling) - len(filling.lstrip())
        line = "\n" + " " * (start - attempt.rfind("\n", 0, start) - 1)
        mark = f"({line}{STEP_MARK}{'' if self.is_tactic else ';'}{line}"
        marked = f"{self.before}{mark}{filling.lstrip()}){self.after}"
        verdict = await checker.check(problem, marked)
        return verdict.reason is Reason.SORRY, verdict

    def _laid_out(self, tactics: str) -> str:
        tactics = tactics[: len(blanked(tactics).rstrip())]  # A comment would swallow a bracket.
        line = self.before.rpartition("\n")[2]
        rest = blanked(self.after).partition("\n")[0]
        if self.is_tactic:
            is_single = "\n" not in tactics and ";" not in tactics
            is_free = _STARTS_A_SEQUENCE.search(line) and not _GOES_ON.match(rest)
            opening, closing = ("", "") if is_single or is_free else ("(", ")")
        elif rest.strip() or not self.before.rstrip().endswith((":=", "=>")):
            opening, closing = "(by ", ")"
        elif "\n" not in tactics and tactics.startswith("exact ") and ";" not in tactics:
            return tactics.removeprefix("exact ")
        else:
            opening, closing = "by ", ""
        if (
            "\n" in tactics
            and not closing
            and not rest.strip()
            and (line + opening).endswith("by ")
        ):
            margin = len(line) - len(line.lstrip(" ·")) + 2
            return f"{opening.strip()}\n{textwrap.indent(tactics, ' ' * margin)}"
        return opening + tactics.replace("\n", "\n" + " " * len(line + opening)) + closing


def _is_all_of(attempt: str, proof: Proof) -> bool:
    """A command after the declaration would act on the rest of the user's file."""
    return blanked(normalize(attempt)).strip() == blanked(proof.statement + proof.body).strip()
