"""Every problem of a benchmark by one method."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from lean_repl import Checker, Reason, Toolchain, Verdict
from oprover.errors import UserError
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.results import Result, Standing
from oprover.problems.lexer import imports
from oprover.problems.rows import Posed
from oprover.problems.theorem import Theorem
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.tasks import together

_OLD_BIG_OPERATOR = re.compile(r"([∑∏](?:[^,()∈]|\([^()]*\))*?\s)in(?=\s)")


def require_mathlib(problems: Sequence[Posed], toolchain: Toolchain) -> None:
    roots = {name.split(".")[0] for posed in problems for name in imports(posed.theorem.source)}
    if "Mathlib" in roots and not toolchain.has_mathlib:
        raise UserError(
            "these problems import Mathlib. Get it, then pass `--project mathlib4`:\n"
            "git clone --depth 1 --branch v4.33.0 https://github.com/leanprover-community/mathlib4"
            " && (cd mathlib4 && lake exe cache get)"
        )


type Method = Callable[[Posed, Result], Awaitable[tuple[Result, str | None]]]
"""Fills in the result of a problem that compiles, and gives the file of its proof."""


@dataclass(frozen=True)
class Evaluation:
    checker: Checker
    method: Method
    lanes: int
    folder: EvaluationFolder

    async def run(self, problems: Sequence[Posed]) -> None:
        """Leaves out what the folder has settled."""
        left = [posed for posed in problems if not self._is_settled(posed)]
        queue = iter(left)

        async def work() -> None:
            for posed in queue:
                self.folder.save(*await self._result(posed))
                bar.update()

        with progress("Evaluating", len(problems), len(problems) - len(left)) as bar:
            await together(work() for _ in range(self.lanes))

    def _is_settled(self, posed: Posed) -> bool:
        if not (result := self.folder.result(posed.name)):
            return False
        asked = _updated(posed.theorem) if result.is_updated else posed.theorem
        is_judged = result.standing is not Standing.UNKNOWN and not result.unknown_rollouts
        return is_judged and result.problem == asked.problem

    async def _result(self, posed: Posed) -> tuple[Result, str | None]:
        started = time.monotonic()
        theorem, verdict = await _compiled(posed.theorem, self.checker)
        is_updated, file = theorem is not posed.theorem, None
        result = Result(posed.name, theorem.problem, Standing.UNKNOWN, 0, is_updated)
        earlier = self.folder.result(posed.name)
        if earlier and earlier.problem == result.problem and earlier.unknown_rollouts:
            result = earlier
        if verdict.reason is Reason.BAD_PROBLEM:
            result = replace(result, standing=Standing.DOES_NOT_COMPILE, feedback=verdict.feedback)
        elif verdict.reason is Reason.CHECKER_FAULT:
            result = replace(result, feedback=verdict.feedback)
        else:
            result, file = await self.method(replace(posed, theorem=theorem), result)
        return replace(result, seconds=round(time.monotonic() - started, 2)), file


async def _compiled(theorem: Theorem, checker: Checker) -> tuple[Theorem, Verdict]:
    """As it stands if Lean takes it so, or else in today's notation."""
    verdict = await Goal.of(theorem).compiles(checker)
    if verdict.reason is Reason.BAD_PROBLEM and (updated := _updated(theorem)) != theorem:
        return updated, await Goal.of(updated).compiles(checker)
    return theorem, verdict


def _updated(theorem: Theorem) -> Theorem:
    context, statement = (
        _OLD_BIG_OPERATOR.sub(r"\1∈", text) for text in (theorem.context, theorem.statement)
    )
    if (context, statement) == (theorem.context, theorem.statement):
        return theorem
    return replace(theorem, source=context, start=len(context), statement=statement)
