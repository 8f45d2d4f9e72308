import json
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lean_repl import Checker
from oprover import __version__
from oprover.assist.solver import Assist
from oprover.cli.checking import checker_for
from oprover.cli.modelling import agent_settings_for, strategy_for
from oprover.cli.problems import problems_for
from oprover.errors import UserError
from oprover.evaluate.evaluation import Evaluation, Method, require_mathlib
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.rollouts import Rollouts
from oprover.evaluate.summary import summarise
from oprover.prover.prompt import Template
from oprover.prover.rollout import Budget
from oprover.terminal import printable

_NOTES = {
    "false": "shown to be false",
    "does_not_compile": "do not compile on this Lean, and count as unsolved",
    "notation_updated": "had `∑ x in s` updated to `∑ x ∈ s`",
    "unknown": "could not be judged, and count as unsolved: the same line tries them again",
    "unknown_rollouts": "rollouts could not be judged, and count as failures",
    "cut_off_rollouts": "rollouts were cut off by a cap, and count as failures",
}
_AGENT_TOKENS, _AGENTS_AT_ONCE = 100_000, 16


@dataclass(frozen=True)
class _Contestant:
    method: Method
    lanes: int
    budget: Budget
    terms: dict[str, Any]


async def run(options: Namespace) -> int:
    problems, folder = problems_for(options), EvaluationFolder(options.output)
    folder.check_can_hold()
    async with checker_for(options, Path(options.benchmark)) as checker:
        require_mathlib(problems, checker.toolchain)
        sources = list({posed.theorem.context for posed in problems})
        opened = _rollouts if options.method == "rollouts" else _agent
        async with opened(options, checker, sources) as one:
            terms = one.terms | one.budget.model_dump() | _common_terms(options, checker)
            with folder.claimed(terms, [posed.name for posed in problems]):
                await Evaluation(checker, one.method, one.lanes, folder).run(problems)
                folder.finish(summary := summarise(folder.results(), one.budget))
    print(json.dumps(summary) if options.json else printable(_table(summary)))
    return 0


@asynccontextmanager
async def _rollouts(
    options: Namespace, checker: Checker, sources: list[str]
) -> AsyncIterator[_Contestant]:
    strategy = strategy_for(options, assists_a_model=False)
    async with strategy.solver(checker, sources) as (solver, model):
        terms = {
            "model": model,
            **strategy.model_dump(mode="json", include={"seed", "max_tokens", "max_time"}),
            "assists": [assist.value for assist in Assist if assist in solver.assists],
            "automation_time": solver.automation_seconds if solver.assists else None,
        }
        if prover := solver.prover:
            terms |= prover.settings.model_dump()
            terms["template"] = Template(prover.settings.template).source
            prompting = {"feedback", "corpus", "retrieval", "embedder"}
            terms |= strategy.model_dump(mode="json", include=prompting)
        yield _Contestant(method := Rollouts(solver), method.lanes, solver.budget, terms)


@asynccontextmanager
async def _agent(
    options: Namespace, checker: Checker, sources: list[str]
) -> AsyncIterator[_Contestant]:
    from oprover.agent.contest import Contest
    from oprover.agent.crew import Crew

    if options.corpus:
        raise UserError("a benchmark's lemmas must not reach a corpus: drop --corpus")
    settings = agent_settings_for(options, {"max_tokens": _AGENT_TOKENS})
    async with Crew.opened(settings, checker, sources) as crew:
        terms = settings.model_dump(mode="json", exclude={"corpus", "project", "lean", "memory"})
        terms |= {"model": crew.name, "template": crew.prompts.source}
        contest = Contest(crew, checker, options.method, options.output / "runs")
        yield _Contestant(contest, _AGENTS_AT_ONCE, Budget(samples=1, rounds=1), terms)


def _common_terms(options: Namespace, checker: Checker) -> dict[str, Any]:
    return {
        "benchmark": Path(options.benchmark).resolve().name,
        "method": options.method,
        "oprover": __version__,
        "lean": checker.toolchain.version,
        "project": checker.project and checker.project.resolve().name,
        "packages": checker.package_revisions(),
        "timeout": options.timeout,
        "paranoid": options.paranoid,
        "first_error": options.first_error,
        "allowed_axioms": options.allow_axiom,
    }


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
