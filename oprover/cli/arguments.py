import argparse
import contextlib
from pathlib import Path

from oprover import __version__


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="oprover", description="Train a Lean 4 prover, and prove theorems with it."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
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

    prove = command("prove", "fill each `sorry` of a file")
    prove.add_argument("file", type=Path, metavar="FILE.lean")
    prove.add_argument(
        "--model", required=True, help="a run, a checkpoint, a hub name, or `tactics` for no model"
    )
    prove.add_argument("--output", type=Path, metavar="OUT.lean", help="default: print a diff")
    prove.add_argument("--samples", type=_count, default=8, help="rollouts for each declaration")
    prove.add_argument("--rounds", type=_count, default=4, help="rounds in each rollout")
    prove.add_argument("--seed", type=int, default=0)

    for checking in (check, prove):
        checking.add_argument("--workers", type=_count, metavar="N", help="default: one a core")
        checking.add_argument(
            "--timeout",
            type=_positive,
            default=30,
            metavar="S",
            help="for each attempt (default: 30)",
        )
        checking.add_argument(
            "--memory",
            type=_positive,
            default=6,
            metavar="GB",
            help="for each worker (default: 6)",
        )
        checking.add_argument(
            "--paranoid",
            action="store_true",
            help="recheck each accepted proof in a fresh process, with the kernel alone",
        )
        checking.add_argument(
            "--first-error",
            action="store_true",
            help="stop at an attempt's first error, and report no other",
        )
        checking.add_argument(
            "--allow-axiom",
            action="append",
            default=[],
            metavar="NAME",
            help="may be repeated; Lean.ofReduceBool allows native_decide and bv_decide",
        )

    command("doctor", "find or install Lean, test the checker, and report devices and extras")

    if arguments and arguments[0] in commands.choices:
        # Only a parser without subcommands lets options stand between its other arguments.
        chosen = argparse.Namespace(command=arguments[0])
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:], chosen)
    return parser.parse_args(arguments)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.001 <= float(text) <= 1e6:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0.001 to 1,000,000")
