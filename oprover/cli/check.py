import json
import sys
import textwrap
from argparse import Namespace
from contextlib import AsyncExitStack, aclosing

from lean_repl import Reason, Verdict
from oprover.cli.cases import Case, read_cases
from oprover.cli.checking import checker_for
from oprover.errors import UserError
from oprover.files import read_text
from oprover.progress import tracked
from oprover.tasks import in_order
from oprover.terminal import printable

_IN_FLIGHT = 4096


async def run(options: Namespace) -> int:
    if options.attempt:
        cases = [Case(str(options.attempt), read_text(options.cases), read_text(options.attempt))]
    else:
        cases = read_cases(options.cases)
    all_verified = True
    async with AsyncExitStack() as stack:
        checker = await stack.enter_async_context(
            checker_for(options, options.cases, options.cases)
        )
        checks = (checker.check(case.problem, case.attempt) for case in cases)
        verdicts = await stack.enter_async_context(aclosing(in_order(checks, _IN_FLIGHT)))
        # On a terminal the verdicts themselves show the progress.
        label = None if sys.stdout.isatty() or options.attempt else "Checking"
        for case in tracked(label, cases):
            verdict = await anext(verdicts)
            if options.attempt and verdict.reason is Reason.BAD_PROBLEM:
                raise UserError(f"{options.cases}: {verdict.feedback}")
            print(_as_json(case, verdict) if options.json else _as_text(case, verdict), flush=True)
            all_verified &= verdict.verified
    return 0 if all_verified else 1


def _as_json(case: Case, verdict: Verdict) -> str:
    return json.dumps({"id": case.id, **verdict.as_row()})


def _as_text(case: Case, verdict: Verdict) -> str:
    reason = "" if verdict.reason == verdict.status.value else f" ({verdict.reason})"
    feedback = textwrap.indent(verdict.feedback, "  ")
    return printable(f"{case.id}: {verdict.status}{reason}\n{feedback}".rstrip())
