"""The arguments of `oprover agent`. A run remembers them, so none has a default here."""

import argparse
from pathlib import Path

from oprover.cli.options import add_checker_options, count, positive

_LEAN_EXPLORE = "https://www.leanexplore.com/api/v2"


def add_agent(agent: argparse.ArgumentParser) -> None:
    agent.add_argument("theorem", type=Path, metavar="THEOREM.md|RUN")
    agent.add_argument("--lean", type=Path, metavar="FILE", help="the statement, with `sorry`")
    agent.add_argument("--proof", type=Path, metavar="FILE", help="an informal proof to formalise")
    agent.add_argument("--output", type=Path, metavar="RUN", help="default: runs/agent-THEOREM")
    agent.add_argument("--headless", action="store_true", help="run without the screen")
    agent.add_argument(
        "--manual", action=argparse.BooleanOptionalAction, help="ask before each set of actions"
    )
    agent.add_argument("--browse", action="store_true", help="look at a run, and do not resume it")
    agent.add_argument("--max-tokens", type=count, metavar="N", help="output tokens, of all roles")
    agent.add_argument("--max-time", type=positive, metavar="S", help="default: 14400")
    agent.add_argument("--corpus", type=Path, metavar="DIR", help="gets the lemmas and repairs")
    agent.add_argument("--model", metavar="M", help="a server's URL, a checkpoint or a hub name")
    agent.add_argument("--template", type=Path, metavar="FILE", help="all the prompts")
    agent.add_argument("--reply-tokens", type=count, metavar="N", help="default: 8192")
    agent.add_argument("--temperature", type=positive, metavar="T")
    add_crew_options(agent)
    add_checker_options(agent, seconds=300)
    agent.set_defaults(timeout=None, memory=None, paranoid=None, first_error=None, allow_axiom=None)


def add_crew_options(parser: argparse.ArgumentParser) -> None:
    group, switch = parser.add_argument_group("the agent"), argparse.BooleanOptionalAction
    for role in ("planner", "worker", "verifier"):
        group.add_argument(f"--{role}-model", metavar="M")
    group.add_argument("--literature-model", metavar="M", help="one that searches the web")
    group.add_argument("--prover", metavar="M", help="for `prove_lemma` (default: tactics)")
    group.add_argument("--max-workers", type=count, metavar="N", help="at once (default: 4)")
    group.add_argument("--context", type=count, metavar="N", help="default: the server's, or 32768")
    group.add_argument("--verifier", action=switch)
    group.add_argument("--native-tools", action=switch, help="off: calls are tags in the text")
    group.add_argument(
        "--lean-explore", nargs="?", const=_LEAN_EXPLORE, metavar="URL", help="search through it"
    )
