"""Do mined proofs pass the checker, each in its own file?

Takes a corpus from `oprover corpus mine`, and draws files at random. The last line is JSON.
"""

import argparse
import asyncio
import json
import random
from collections import Counter
from pathlib import Path

from lean_repl import Checker
from oprover.corpus.store import Corpus
from oprover.progress import tracked


async def main(options: argparse.Namespace) -> None:
    corpus, reasons = Corpus.existing(options.corpus), Counter[str]()
    sources = random.Random(options.seed).sample(list(corpus.sources), options.files)
    codes = {proof.statement: proof.code for proof in corpus.proofs}
    statements, files = list(corpus.statements), tracked("Checking", sources)

    async def work(checker: Checker) -> None:
        for source in files:
            rows = [row for row in statements if row.source == source.id and row.id in codes]
            for row, goal in zip(rows, corpus.goals(rows), strict=True):
                verdict = await checker.check(goal.problem, codes[row.id])
                reasons[verdict.reason] += 1
                if not verdict.verified:
                    print(source.name, row.name, verdict.reason, repr(verdict.feedback[:200]))

    async with Checker(project=options.project) as checker:
        await asyncio.gather(*(work(checker) for _ in range(checker.workers)))
    print(json.dumps({"share": round(reasons["verified"] / reasons.total(), 4), **reasons}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    asyncio.run(main(parser.parse_args()))
