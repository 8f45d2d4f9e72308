import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from oprover import __version__
from oprover.assist.solver import Assist, Solver
from oprover.cli.checking import checker_for
from oprover.cli.modelling import strategy_for
from oprover.cli.problems import problems_for
from oprover.cli.terminal import printable
from oprover.evaluate.evaluation import Evaluation, require_mathlib
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.summary import summarise
from oprover.prover.prompt import Template
from oprover.strategy import Strategy

_NOTES = {
    "false": "shown to be false",
    "does_not_compile": "do not compile on this Lean, and count as unsolved",
    "notation_updated": "had `∑ x in s` updated to `∑ x ∈ s`",
    "unknown": "could not be judged, and count as unsolved: the same line tries them again",
    "unknown_rollouts": "rollouts could not be judged, and count as failures",
}


async def run(options: Namespace) -> int:
    problems, strategy = problems_for(options), strategy_for(options, assists_a_model=False)
    folder = EvaluationFolder(options.output)
    folder.check_can_hold()
    async with checker_for(Path(options.benchmark, "here"), options) as checker:
        require_mathlib(problems, checker.toolchain)
        sources = {posed.theorem.context for posed in problems}
        async with strategy.solver(checker, sources) as (solver, model):
            terms = _terms(options, strategy, solver, model)
            with folder.claimed(terms, [posed.name for posed in problems]):
                await Evaluation(solver, folder).run(problems)
                folder.finish(summary := summarise(folder.results(), solver.budget))
    print(json.dumps(summary) if options.json else printable(_table(summary)))
    return 0


def _terms(options: Namespace, strategy: Strategy, solver: Solver, model: str) -> dict[str, Any]:
    checker = solver.checker
    terms = {
        "benchmark": Path(options.benchmark).resolve().name,
        "model": model,
        **solver.budget.model_dump(),
        **strategy.model_dump(mode="json", include={"seed", "max_tokens", "max_time"}),
        "assists": [assist.value for assist in Assist if assist in solver.assists],
        "automation_time": solver.automation_seconds if solver.assists else None,
        "oprover": __version__,
        "lean": checker.toolchain.version,
        "project": checker.project and checker.project.resolve().name,
        "packages": checker.package_revisions(),
        "timeout": options.timeout,
        "paranoid": options.paranoid,
        "allowed_axioms": options.allow_axiom,
    }
    if prover := solver.prover:
        terms |= prover.settings.model_dump() | {
            "template": Template(prover.settings.template).source
        }
        terms |= strategy.model_dump(mode="json", include={"feedback", "corpus", "retrieval"})
    return terms


def _table(summary: dict[str, Any]) -> str:
    credits = ", ".join(f"{count} by {name}" for name, count in summary["solved_by"].items())
    lines = [
        f"solved {summary['solved']} of {summary['problems']}" + f" ({credits})" * bool(credits)
    ]
    for k, share in summary["pass_at"].items():
        low, high = summary["pass_at_interval"][k]
        lines.append(f"pass@{k:<4}{share:6.1%}  (95%: {low:.1%} to {high:.1%})")
    if len(by_round := summary["pass_by_round"]) > 1:
        lines.append(f"by round  {', '.join(f'{share:.1%}' for share in by_round.values())}")
        best = (f"B={attempts} {one['pass']:.1%}" for attempts, one in summary["best_pass"].items())
        lines.append(f"BestPass  {', '.join(best)}")
    if tokens := summary["tokens_per_solved"]:
        lines.append(f"{tokens:,.0f} tokens a solved problem")
    lines += [f"{summary[key]} {note}" for key, note in _NOTES.items() if summary[key]]
    return "\n".join(lines)
