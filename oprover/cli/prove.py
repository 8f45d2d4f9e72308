import difflib
import sys
import textwrap
from argparse import Namespace

from lean_repl import Checker, ProblemError, normalize
from oprover.cli.checking import checker_for
from oprover.cli.terminal import printable
from oprover.errors import UserError
from oprover.files import is_stream, read_text, write_text
from oprover.policy.tactics import TACTICS, TacticsPolicy
from oprover.prover.fill import fill_file
from oprover.prover.rollout import Budget, Prover, ProverSettings


async def run(options: Namespace) -> int:
    original = read_text(options.file)
    if options.output and options.output.is_dir():
        raise UserError(f"--output {options.output} is a folder: name a file")
    async with checker_for(options.file, options) as checker:
        prover, budget = _prover(options, checker)
        filled, outcomes = original, []
        try:
            async for outcome, filled in fill_file(original, prover, checker, budget, options.seed):
                outcomes.append(outcome)
                if outcome.proved and options.output and not is_stream(options.output):
                    write_text(options.output, filled)  # So that an interruption loses no proof.
        except ProblemError as error:
            cause = str(error).removeprefix("problem.lean:")
            raise UserError(f"{options.file} does not compile: {cause}") from error

    for outcome in outcomes:
        state = "proved" if outcome.proved else "not proved"
        report = f"{options.file}:{outcome.line}: {outcome.name}: {state}\n"
        print(printable(report + textwrap.indent(outcome.feedback, "  ")).rstrip(), file=sys.stderr)
    if not outcomes:
        print(f"{options.file} has no `sorry` to fill", file=sys.stderr)
    if options.output:
        write_text(options.output, filled)
    else:
        before, after = normalize(original).splitlines(), normalize(filled).splitlines()
        name = str(options.file)
        for line in difflib.unified_diff(before, after, name, name, lineterm=""):
            print(printable(line))
    return 0 if all(outcome.proved for outcome in outcomes) else 1


def _prover(options: Namespace, checker: Checker) -> tuple[Prover, Budget]:
    if options.model == "tactics":
        budget = Budget(samples=1, rounds=len(TACTICS))
        return Prover(TacticsPolicy(), checker, ProverSettings()), budget
    from oprover.evolve.trained import load_trained  # Needs torch, which `tactics` does not.

    trained = load_trained(options.model)
    budget = Budget(samples=options.samples, rounds=options.rounds)
    return Prover(trained.policy, checker, trained.settings, trained.retrieve), budget
