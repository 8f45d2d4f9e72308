"""What does Lean's own work add to a model, on the held-out theorems of its run?

The model has the same rollouts with and without it, and stops at the first proof. The last
line is JSON, whose `ratio` is of the theorems solved with all the assists to those with none.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from lean_repl import Checker, Limits
from oprover.assist.solver import Assist
from oprover.corpus.store import Corpus
from oprover.progress import tracked
from oprover.strategy import Strategy


async def measure(run: Path, strategy: Strategy) -> dict[str, Any]:
    held_out = Corpus(run / "held_out")
    goals = tracked("Proving", held_out.goals(list(held_out.statements)))
    credits, tokens, started = Counter[str](), Counter[str](), time.monotonic()
    async with Checker(limits=Limits(seconds=5)) as checker, strategy.solver(checker) as opened:

        async def work() -> None:
            for goal in goals:
                outcome = await opened[0].solve(goal)
                credits.update([outcome.solution.credit] if outcome.solution else [])
                tokens[goal.name] = outcome.group.tokens if outcome.group else 0

        await asyncio.gather(*(work() for _ in range(checker.workers)))
    seconds = round(time.monotonic() - started)
    return {"solved": credits.total(), "by": credits, "tokens": tokens.total(), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--automation-time", type=float, default=5)
    options = parser.parse_args()
    common = {"samples": 4, "rounds": 3, "automation_time": options.automation_time}
    strategies = {
        "plain": Strategy.of(model=str(options.run), assists=(), **common),
        "automation alone": Strategy.of(assists=[Assist.AUTOMATION], **common),
        "assisted": Strategy.of(model=str(options.run), **common),
    }
    results = {name: asyncio.run(measure(options.run, one)) for name, one in strategies.items()}
    ratio = round(results["assisted"]["solved"] / results["plain"]["solved"], 2)
    print(json.dumps({"ratio": ratio, **results}))


if __name__ == "__main__":
    main()
