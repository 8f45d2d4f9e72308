"""How many of the lemmas in a theorem's true proof appear in the proofs retrieved for it?

Takes a corpus from `oprover corpus mine`. A lemma appears if a retrieved proof cites it or proves
it. A theorem never retrieves itself, a duplicate or anything later. The last line is JSON.
"""

import argparse
import json
import random
import statistics
from dataclasses import replace
from pathlib import Path
from typing import get_args

from lean_repl import BlockingChecker, mine
from oprover.corpus.jobs.mine import LIBRARY_MODULES
from oprover.corpus.memory import Memory
from oprover.corpus.retrieval import Method, Retrieval
from oprover.corpus.store import Corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--theorems", type=int, default=2000)
    parser.add_argument("--embedder")
    parser.add_argument("-k", type=int, default=5)
    options = parser.parse_args()
    with BlockingChecker() as checker:
        modules = list(mine(checker.toolchain, LIBRARY_MODULES, under=LIBRARY_MODULES))
    cites = {theorem.name: theorem.cites for module in modules for theorem in module.theorems}
    first_of_file = {t.name: module.theorems[0].rank for module in modules for t in module.theorems}
    lemmas = {
        name: {one for one in cited if one in cites} - {name} for name, cited in cites.items()
    }

    corpus = Corpus.existing(options.corpus)
    rows = [row for row in corpus.statements if lemmas.get(row.name)]
    rows = random.Random(0).sample(rows, options.theorems)
    goals = corpus.goals(rows)
    settings = {
        "own file": goals,
        "other files only": [
            replace(goal, library_rank=first_of_file[row.name])
            for goal, row in zip(goals, rows, strict=True)
        ],
    }
    results: dict[str, dict[str, float]] = {}
    for method in get_args(Method):
        memory = Memory.of(corpus, Retrieval(method, options.embedder))
        for setting, asked in settings.items():
            shares = []
            for row, proofs in zip(rows, memory.search(asked, options.k), strict=True):
                names = [one.name for one in corpus.statements.get([p.statement for p in proofs])]
                shown = set(names).union(*(cites[name] for name in names))
                shares.append(len(lemmas[row.name] & shown) / len(lemmas[row.name]))
            error = statistics.stdev(shares) / len(shares) ** 0.5
            found = {"recall": round(statistics.fmean(shares), 3), "error": round(error, 3)}
            results[f"{method}, {setting}"] = found
    print(json.dumps(results))


if __name__ == "__main__":
    main()
