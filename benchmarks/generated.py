"""Inputs of any size for `commands.py`, and a server that stands in for a chat model."""

import json
import random
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_CLAIMS = (
    ("(a b : Nat) (h : a + {0} ≤ b) : a < b + {1}", "omega"),
    ("(a b : Int) (h : {0} * a = b) : b + {1} > {0} * a", "omega"),
    ("(xs : List Nat) : (xs ++ [{0}, {1}]).length = xs.length + 2", "simp"),
    ("(xs : List Nat) : ({0} :: xs).reverse = xs.reverse ++ [{0} + 0 * {1}]", "simp"),
    ("(p : Nat → Prop) (h : p {0} ∧ p {1}) : p {1} ∨ p 0", "simp_all"),
    (": {0} + {1} = {1} + {0}", "rfl"),
)
_WORDS = "the a of river train bread market winter school paper green opens late near every"


def write_inputs(folder: Path, scale: int, seed: int) -> None:
    generator = random.Random(seed)

    def theorems(count: int) -> Iterator[tuple[str, str]]:
        """Each with a hole, and with its proof."""
        for number in range(count * scale):
            claim, tactic = generator.choice(_CLAIMS)
            head = f"theorem t{number} {claim.format(*generator.sample(range(1, 10**5), 2))} := by "
            yield f"{head}sorry\n", f"{head}{tactic}\n"

    def write(name: str, rows: Iterable[dict[str, str]]) -> None:
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    (folder / "files").mkdir(parents=True, exist_ok=True)
    for number, (posed, _) in enumerate(theorems(20)):
        (folder / "files" / f"F{number}.lean").write_text(posed)
    (folder / "Holes.lean").write_text("\n".join(posed for posed, _ in theorems(20)))
    (folder / "theorem.md").write_text("There are infinitely many primes.\n")
    write("open.jsonl", ({"formal_statement": posed} for posed, _ in theorems(20)))
    write("cases.jsonl", ({"problem": posed, "attempt": done} for posed, done in theorems(200)))
    write("rows.jsonl", ({"statement": posed, "proof": done} for posed, done in theorems(10_000)))
    write("prose.jsonl", ({"informal": f"Show this: {posed}"} for posed, _ in theorems(200)))
    pages = (generator.choice([done, _prose(generator)]) for _, done in theorems(200))
    write("pages.jsonl", ({"text": page} for page in pages))


def _prose(generator: random.Random) -> str:
    return " ".join(generator.choices(_WORDS.split(), k=200))


def _reply(prompt: str) -> str:
    if "You lead" in prompt:
        return '<call name="spawn"><description>Think about the theorem.</description></call>'
    if posed := re.search(r"Show this: (.*)", prompt):
        return f"```lean4\n{posed[1]}\n```\nVerdict: yes"
    return "Domain: algebra\nLevel: elementary\nVERDICT: CORRECT"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._send(json.dumps({"data": [{"id": "instant"}]}))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = {"content": _reply("\n".join(turn["content"] or "" for turn in body["messages"]))}
        choice = {"delta" if body.get("stream") else "message": said, "finish_reason": "stop"}
        answer = json.dumps({"choices": [choice], "usage": {"completion_tokens": 50}})
        self._send(f"data: {answer}\n\ndata: [DONE]\n\n" if body.get("stream") else answer)

    def _send(self, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if text[0] == "d" else "text/json")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def chat_server() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket.listen(1024)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
