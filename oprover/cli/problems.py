import json
from argparse import Namespace

from oprover.problems.benchmarks import load_problems
from oprover.problems.rows import Posed, Reading


async def run(options: Namespace) -> int:
    for posed in problems_for(options):
        print(json.dumps({"name": posed.name, "problem": posed.theorem.problem}))
    return 0


def problems_for(options: Namespace) -> list[Posed]:
    reading = Reading(dict(options.column), options.header, not options.open_answers)
    return load_problems(options.benchmark, options.split, reading)[: options.limit]
