"""The arguments of `oprover corpus` and `oprover search`."""

import argparse
from pathlib import Path

from oprover.cli.options import (
    add_checker_options,
    add_model_options,
    add_reading_options,
    add_retrieval_options,
    add_search_options,
    count,
    fraction,
    whole,
)

Parser = argparse.ArgumentParser


def add_jobs(corpus: Parser) -> dict[str, Parser]:
    jobs = corpus.add_subparsers(dest="job", required=True, metavar="JOB")

    def job(name: str, summary: str) -> Parser:
        added = jobs.add_parser(name, help=summary, description=summary)
        added.add_argument("--corpus", type=Path, required=True, metavar="DIR")
        return added

    add = job("add", "add statements and proofs from datasets, Lean files or LeanDojo")
    add.add_argument("--trust", action="store_true", help="take the proofs unchecked, marked so")
    add.add_argument("--lean-version", help="what the publisher checked them with")
    add.add_argument("--benchmark", action="store_true", help="register problems to keep out")

    mine = job("mine", "add the theorems of a built Lake project, or of Lean's library")
    mine.add_argument(
        "modules", nargs="*", metavar="MODULE|DIR", help="default: the whole project, or Init Std"
    )

    formalize = job("formalize", "turn informal statements into Lean, with a model")
    formalize.add_argument("--critic", metavar="M", help="judges the meaning (default: the model)")
    formalize.add_argument("--rounds", type=count, default=4, help="for each statement")

    prove = job("prove", "roll a policy out on the statements that have no proof")
    add_search_options(prove, "statement")
    prove.add_argument(
        "--no-screen", action="store_true", help="do not look for false or vacuous statements"
    )

    label = job("label", "give each statement a domain and a level, with a model")

    recall = job("recall", "find the raw text that is like some seeds")
    recall.add_argument("--seeds", metavar="INPUT", help="default: the corpus's statements")
    recall.add_argument("--field", help="the column that holds the text")
    recall.add_argument("--rounds", type=count, default=3, help="of training the classifier")
    recall.add_argument("--min-score", type=fraction, default=0.5, help="of the classifier")
    recall.add_argument("--min-similarity", type=fraction, default=0.3, help="to the nearest seed")
    recall.add_argument("--embedder", metavar="NAME|URL")

    index = job("index", "bring the retrieval index up to date")

    stats = job("stats", "count what the corpus holds")
    stats.add_argument("--json", action="store_true")
    stats.add_argument("--removed", action="store_true", help="list what is flagged or duplicate")

    export = job("export", "write a dataset to train on, with its card")
    export.add_argument("--output", type=Path, required=True, metavar="DIR|FILE")
    export.add_argument("--format", type=str.lower, choices=["oproofs", "sft"], default="oproofs")
    export.add_argument("--verified-only", action="store_true", help="leave out trusted proofs")
    export.add_argument("--template", default="paper", help="a prompt template's name or file")
    export.add_argument("--references", type=whole, default=0, help="retrieved into each prompt")

    for reading in (add, formalize, recall):
        reading.add_argument("inputs", nargs="+", metavar="INPUT", help="file, folder or hub name")
        reading.add_argument("--config", help="of a hub dataset")
        reading.add_argument("--split", default="train", help="of a hub dataset")
    for posing in (add, formalize):
        add_reading_options(posing)
    for adding in (add, mine, formalize, recall):
        adding.add_argument("--origin", help="where the rows are from (default: the input's name)")
        adding.add_argument("--licence", "--license")
    for checking in (add, formalize, prove):
        add_checker_options(checking)
    for running_lean in (add, mine, formalize, prove):
        running_lean.add_argument(
            "--project", type=Path, metavar="DIR", help="a built Lake project"
        )
    for asking in (formalize, prove, label):
        add_model_options(asking)
    for retrieving in (prove, index, export):
        add_retrieval_options(retrieving)
    for looking_back in (stats, export):
        looking_back.add_argument("--snapshot", help="default: the newest")
    return jobs.choices


def add_search(search: Parser) -> None:
    search.add_argument("statement", help="a theorem, or just what it says")
    search.add_argument("--corpus", type=Path, required=True, metavar="DIR")
    search.add_argument("-k", type=count, default=5, help="how many proofs (default: 5)")
    search.add_argument("--json", action="store_true", help="print a JSON line for each")
    add_retrieval_options(search)
