"""Times each command, and the Python API, on a generated input and on one ten times as large.

Each is a process of its own. `--run` is a finished run, whose model does the sampling; a server
that answers at once stands in for a chat model. The last line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from generated import chat_server, write_inputs

_OPROVER = (sys.executable, "-m", "oprover")
_API_PROVE = (
    "from pathlib import Path; from oprover.api import prove\n"
    "assert prove(Path('Holes.lean'), model='tactics').proved"
)
_API_CHECK = """import json, lean_repl
with lean_repl.BlockingChecker() as checker:
    for case in map(json.loads, open('cases.jsonl')):
        assert checker.check(case['problem'], case['attempt']).verified"""
_SERVE = """import kimina_client, json, subprocess, sys
server = subprocess.Popen([sys.executable, *'-m oprover serve --port 0'.split()], stdout=-1)
codes = [json.loads(line)['attempt'] for line in open('cases.jsonl')]
kimina_client.KiminaClient(server.stdout.readline().decode().strip()).check(codes)
server.terminate(); sys.exit(server.wait())"""


def jobs(scale: int, run: Path, url: str) -> Iterator[tuple[str, str, list[str]]]:
    """A name, what it works on, and its command. Later ones read what earlier ones wrote."""

    def oprover(line: str) -> list[str]:
        return [*_OPROVER, *(word.format(run=run, url=url) for word in line.split())]

    some, many, rows = (f"{size * scale:,}" for size in (20, 200, 10_000))
    model = "--model {run} --samples 4 --rounds 3"
    yield "check", f"{many} proofs", oprover("check cases.jsonl")
    yield "BlockingChecker", f"{many} proofs", [sys.executable, "-c", _API_CHECK]
    yield "serve", f"{many} proofs", [sys.executable, "-c", _SERVE]
    yield "prove", f"{some} holes", oprover("prove Holes.lean --model tactics")
    yield "api.prove", f"{some} holes", [sys.executable, "-c", _API_PROVE]
    yield "prove FOLDER", f"{some} files", oprover("prove files --model tactics")
    yield "prove --model RUN", f"{some} holes", oprover(f"prove Holes.lean {model} --assists none")
    yield "eval", f"{some} problems", oprover("eval open.jsonl --model tactics --output tactics")
    yield "eval --model RUN", f"{some} problems", oprover(f"eval open.jsonl {model} --output model")
    yield "report", f"{some} problems", oprover("report model")
    yield "problems", f"{rows} rows", oprover("problems rows.jsonl")
    yield "corpus add", f"{many} proofs", oprover("corpus add cases.jsonl --corpus checked")
    yield "corpus add --trust", f"{rows} rows", oprover("corpus add rows.jsonl --trust --corpus c")
    yield "corpus index", f"{rows} rows", oprover("corpus index --retrieval bm25 --corpus c")
    yield "search", f"{rows} rows", oprover("search a+b≤c*7 --corpus c")
    yield "corpus stats", f"{rows} rows", oprover("corpus stats --corpus c")
    yield "corpus export", f"{rows} rows", oprover("corpus export --corpus c --output plain")
    chats = "corpus export --corpus c --output chats --format sft --references 2"
    yield "corpus export --references 2", f"{rows} rows", oprover(chats)
    yield "corpus index, fused", f"{many} proofs", oprover("corpus index --corpus checked")
    yield "search, fused", f"{many} proofs", oprover("search a+b≤c*7 --corpus checked")
    yield "corpus label", f"{many} rows", oprover("corpus label --corpus checked --model {url}")
    informal = "corpus formalize prose.jsonl --corpus posed --model {url}"
    yield "corpus formalize", f"{many} rows", oprover(informal)
    yield "corpus prove", f"{many} rows", oprover("corpus prove --corpus posed --model tactics")
    yield "corpus recall", f"{many} texts", oprover("corpus recall pages.jsonl --corpus checked")
    modules = "Init.Data.Nat.Basic Init.Data.Bool" if scale == 1 else "Init.Data.List Init.Data.Nat"
    yield "corpus mine", modules, oprover(f"corpus mine {modules} --corpus mined")
    agent = f"agent theorem.md --model {{url}} --headless --max-tokens {4000 * scale} --output a"
    yield "agent", f"{4000 * scale:,} tokens", oprover(agent)
    own = f"miniature retrieval=bm25 corpus.path=checked corpus.held_out={10 * scale}"
    own += f" corpus.pool={20 * scale} cpt.tokens={40_000 * scale}"
    yield "train cpt", f"{40_000 * scale:,} tokens", oprover(f"train cpt {own} --output cpt")
    yield "evolve", f"{many} proofs", oprover(f"evolve {own} --output run")
    yield "report RUN", f"{many} proofs", oprover("report run")
    yield "doctor", "", oprover("doctor")


def measure(command: list[str], folder: Path) -> dict[str, float]:
    """The memory is that of the largest process, which may be Lean."""
    with (log := folder / "log").open("wb") as output:
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    text = log.read_text()
    if os.waitstatus_to_exitcode(status) not in (0, 1) or "Traceback" in text:
        raise SystemExit(f"{command} failed:\n{text[-2000:]}")
    return {"seconds": round(time.monotonic() - started, 1), "gb": round(usage.ru_maxrss / 1e6, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[""], metavar="START", help="of names")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work here, and delete nothing")
    options, results = parser.parse_args(), dict[str, list[object]]()
    with tempfile.TemporaryDirectory() as scratch, chat_server() as url:
        for scale in options.scales:
            write_inputs(folder := Path(options.keep or scratch, str(scale)), scale, options.seed)
            for name, size, command in jobs(scale, options.run.resolve(), url):
                if name.startswith(tuple(options.only)):
                    results.setdefault(name, []).append({"on": size, **measure(command, folder)})
                    print(name, results[name][-1], file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
