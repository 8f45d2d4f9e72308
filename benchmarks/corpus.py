"""Times `oprover corpus add` on generated statements, a tenth of them restatements of earlier ones.

The last line is JSON.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADER = "import Mathlib\nopen Real\n\n"


def statement(seed: int, names: str) -> str:
    """An inequality of the size that Lean-Workbook has."""
    generator = random.Random(seed)

    def term(depth: int) -> str:
        if not depth:
            return generator.choice([*names, str(generator.randrange(1000))])
        return f"({term(depth - 1)} {generator.choice('+-*/^')} {term(depth - 1)})"

    facts = " ".join(f"(h{n} : {term(1)} {generator.choice('<=≤')} {term(1)})" for n in range(2))
    return f"({' '.join(names)} : ℝ) {facts} : {term(3)} ≤ {term(2)}"


def measure(count: int, folder: Path) -> dict[str, float]:
    file, corpus = folder / f"{count}.jsonl", folder / f"corpus-{count}"
    with file.open("w") as rows:
        for number in range(count):
            is_again = number % 10 == 9
            said = statement(number // 20 * 10, "xyz") if is_again else statement(number, "abc")
            row = {"formal_statement": f"{HEADER}theorem t{number} {said} := by sorry"}
            print(json.dumps(row), file=rows)
    command = [sys.executable, "-m", "oprover", "corpus"]
    started = time.monotonic()
    adding = subprocess.Popen([*command, "add", file, "--corpus", corpus], stdout=sys.stderr)
    peak = os.wait4(adding.pid, 0)[2].ru_maxrss
    seconds = time.monotonic() - started
    stats = json.loads(subprocess.check_output([*command, "stats", "--json", "--corpus", corpus]))
    counts = {key: stats[key] for key in ("statements", "duplicates")}
    return counts | {"seconds": round(seconds, 1), "peak_gb": round(peak / 1e6, 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps({size: measure(size, Path(name)) for size in parser.parse_args().sizes}))
