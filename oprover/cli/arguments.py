import argparse
from pathlib import Path

from oprover import __version__
from oprover.cli.agent_arguments import add_agent, add_crew_options
from oprover.cli.corpus_arguments import add_jobs, add_search
from oprover.cli.options import (
    add_checker_options,
    add_model_options,
    add_reading_options,
    add_retrieval_options,
    add_search_options,
    count,
    port,
)

_BENCHMARKS = "the names are miniF2F, MathOlympiadBench, ProofNet, ProverBench and PutnamBench"


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="oprover",
        description="Train a Lean 4 prover, and prove theorems with it.",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, runs_lean: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if runs_lean:
            added.add_argument("--project", type=Path, metavar="DIR", help="a built Lake project")
        return added

    evolve = command("evolve", "run the whole training loop; the same line again resumes it")
    evolve.set_defaults(stage=None)
    train = command("train", "run one stage of training")
    train.add_argument("stage", choices=["cpt", "sft", "gspo"])
    for training in (evolve, train):
        training.add_argument(
            "recipe",
            nargs="*",
            metavar="CONFIG|key=value",
            help="a YAML file or a shipped recipe (default: cpu), then settings to override",
        )
        training.add_argument(
            "--dry-run", action="store_true", help="print the plan and a memory estimate, and stop"
        )
    evolve.add_argument("--output", type=Path, metavar="RUN", help="default: runs/evolve")
    train.add_argument("--output", type=Path, metavar="RUN", help="default: runs/STAGE")

    check = command("check", "judge attempts")
    check.add_argument("cases", type=Path, metavar="CASES.jsonl|PROBLEM.lean")
    check.add_argument("attempt", type=Path, nargs="?", metavar="ATTEMPT.lean")
    check.add_argument("--json", action="store_true", help="print a JSON line for each verdict")

    add_checker_options(check)

    prove = command("prove", "fill each `sorry` of a file, a folder or a statement")
    prove.add_argument("target", metavar="FILE|FOLDER|STATEMENT")
    writing = prove.add_mutually_exclusive_group()
    writing.add_argument("--output", type=Path, metavar="OUT", help="default: print a diff")
    writing.add_argument("--in-place", action="store_true")
    prove.add_argument("--header", help="Lean's imports, for a statement")
    add_checker_options(prove)

    evaluate = command("eval", "measure a model on a benchmark; the same line again resumes it")
    evaluate.add_argument("--output", type=Path, required=True, metavar="DIR")
    evaluate.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_checker_options(evaluate, seconds=240, paranoid=True)
    for solving, subject in ((prove, "hole"), (evaluate, "problem")):
        add_model_options(solving)
        add_search_options(solving, subject)
        add_retrieval_options(solving).add_argument(
            "--corpus", type=Path, metavar="DIR", help="default: the run's, or else the imports"
        )

    evaluate.add_argument(
        "--method",
        type=str.lower,
        choices=["rollouts", "agent", "linear"],
        default="rollouts",
        help="the last two get --max-tokens for each problem (default: 100000)",
    )
    add_crew_options(evaluate)
    add_agent(command("agent", "prove a theorem with a planner, workers and verifiers"))

    problems = command("problems", "print a benchmark's problems as JSON lines", runs_lean=False)
    for reading in (evaluate, problems):
        reading.add_argument("benchmark", metavar="NAME|FILE|FOLDER", help=_BENCHMARKS)
        reading.add_argument("--split", help="default: `test` by name, and else `all`")
        reading.add_argument("--limit", type=count, metavar="N", help="only the first N")
        add_reading_options(reading)
    problems.add_argument("--open-answers", action="store_true", help="leave Putnam's as `sorry`")
    evaluate.set_defaults(open_answers=False)

    report = command("report", "draw an evaluation or a run as one HTML page", runs_lean=False)
    report.add_argument("folder", type=Path, metavar="DIR|RUN")
    report.add_argument("--output", type=Path, metavar="FILE", help="default: DIR/report.html")
    report.add_argument("--rollouts", type=count, default=8, help="shown for each problem")

    summary = "build a corpus of statements and verified proofs"
    jobs = add_jobs(commands.add_parser("corpus", help=summary, description=summary))
    summary = "find the verified proofs nearest to a statement"
    add_search(commands.add_parser("search", help=summary, description=summary))

    serve = command("serve", "offer the checker over HTTP, in the Kimina Lean server's protocol")
    serve.add_argument("--host", default="127.0.0.1", help="any other needs LEAN_SERVER_API_KEY")
    serve.add_argument("--port", type=port, default=8000, help="0 takes a free one")
    serve.add_argument(
        "--queue", type=count, default=8192, metavar="N", help="checks taken on at once"
    )
    serve.add_argument(
        "--trust-problems", action="store_true", help="let /api/verdict's problems run code"
    )
    add_checker_options(serve, seconds=300)

    doctor = command("doctor", "find or install Lean, test the checker, and report on devices")
    doctor.add_argument("--gpu", action="store_true", help="also try CUDA, DeepSpeed and vLLM")

    # Only a parser without subcommands lets options stand between its other arguments.
    match arguments:
        case ["corpus", job, *rest] if job in jobs:
            chosen = argparse.Namespace(command="corpus", job=job)
            return jobs[job].parse_intermixed_args(rest, chosen)
        case [name, *rest] if name in commands.choices and name != "corpus":
            chosen = argparse.Namespace(command=name)
            return commands.choices[name].parse_intermixed_args(rest, chosen)
    return parser.parse_args(arguments)
