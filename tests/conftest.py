import asyncio
import contextlib
import copy
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from accelerate import Accelerator
from hypothesis import settings

from lean_repl import Checker, Limits
from oprover.evolve.recipe import load_recipe
from oprover.policy.base import Sample
from oprover.policy.model import Model, device
from oprover.train.ranks import Ranks
from oprover.train.scratch import new_model
from oprover.train.settings import Architecture
from oprover.train.trainer import Trainer
from retrieval.embedder import SentenceEmbedder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--vllm", metavar="COMMAND", help="test a real vLLM, and not a recording")
    parser.addoption("--record", action="store_true", help="with --vllm: renew the recording")


@pytest.fixture(scope="session")
def wait():
    """Runs a coroutine on the one loop that the shared checker lives on."""
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(scope="session")
def checker(wait):
    checker = wait(Checker(workers=2, limits=Limits(seconds=4)).__aenter__())
    yield checker
    wait(checker.__aexit__())


@pytest.fixture(scope="session")
def plain_lean(checker, tmp_path_factory):
    def compile_file(source):
        file = tmp_path_factory.mktemp("plain") / "File.lean"
        file.write_bytes(source.encode())
        lean = checker.toolchain.prefix / "bin" / "lean"
        result = subprocess.run([lean, file], capture_output=True, text=True)
        return result.returncode == 0 and "warning: declaration uses" not in result.stdout

    return compile_file


@pytest.fixture(scope="session")
def embedder():
    return SentenceEmbedder("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture
def model():
    architecture = Architecture(vocabulary=300, width=64, layers=2, heads=2, key_value_heads=1)
    random = new_model(architecture, ["theorem t (a b : Nat) : a + b = b + a := by omega"], seed=0)
    return Model(random.network.to(device()), random.chat, "float32")


@pytest.fixture
def trainer_for():
    def build(model, **changes):
        settings = load_recipe().model.model_copy(update={"precision": "float32", **changes})
        return Trainer(copy.deepcopy(model), Ranks(), settings)

    return build


@pytest.fixture
def gradients(monkeypatch):
    """For each optimiser step from now on, its whole gradient, before it is clipped."""
    seen = []

    def keep(_, parameters, limit):
        seen.append(torch.cat([p.grad.flatten() for p in parameters if p.requires_grad]))
        return seen[-1].norm()

    monkeypatch.setattr(Accelerator, "clip_grad_norm_", keep)
    return seen


@pytest.fixture(scope="session")
def oprover():
    def run(*arguments, **options):
        command = [sys.executable, "-m", "oprover", *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(command, text=True, **streams | options)

    return run


@pytest.fixture
def launch():
    """Starts a script under `accelerate launch`: on two CPU processes, or on one GPU."""
    started = []

    def start(config, *arguments, on_gpu=False):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = [
                "--main_process_ip=127.0.0.1",
                f"--main_process_port={free.getsockname()[1]}",
            ]
        options = [f"--config_file=configs/accelerate/{config}.yaml", *address]
        options.append(f"--num_processes={1 if on_gpu else 2}")
        command = [sys.executable, "-m", "accelerate.commands.launch", *options, *arguments]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
        environment |= {} if on_gpu else {"CUDA_VISIBLE_DEVICES": ""}
        started.append(subprocess.Popen(command, cwd=Path(__file__).parents[1], env=environment))
        return started[-1]

    yield start
    for launcher in started:
        launcher.terminate()
        launcher.wait()


@pytest.fixture(scope="session")
def miniature(oprover, tmp_path_factory):
    """The folder of a finished miniature run, and what it printed."""
    folder = tmp_path_factory.mktemp("runs") / "miniature"
    result = oprover("evolve", "miniature", "--output", folder)
    assert result.returncode == 0, result.stderr
    return folder, result.stdout


@pytest.fixture
def server():
    """Starts a server of OpenAI's protocol on loopback. `answer` takes a prompt, and steers.

    It gives a text, a status with a body, or the deltas of a stream.
    """
    started = []

    def start(answer, sees_all=False):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send(200, {"data": [{"id": "scripted"}]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                http.requests.append(body | {"key": self.headers["Authorization"]})
                if "input" in body:
                    vectors = answer(body["input"]).tolist()
                    self.send(200, {"data": [{"embedding": vector} for vector in vectors]})
                    return
                text = answer(body if sees_all else body["messages"][-1]["content"])
                if isinstance(text, tuple):
                    self.send(*text)
                elif not isinstance(text, str):
                    self.stream(text)
                else:
                    choices = [{"message": {"content": text}}]
                    self.send(200, {"choices": choices, "usage": {"completion_tokens": 10}})

            def send(self, status, content):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(content).encode())

            def stream(self, deltas):
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                with contextlib.suppress(ConnectionError):
                    for delta in deltas:
                        choice = {"delta": delta, "finish_reason": delta.get("end")}
                        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
                    self.wfile.write(b"data: [DONE]\n\n")

            def log_message(self, *_):
                pass

        started.append(http := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        http.socket.listen(256)
        http.url, http.requests = f"http://127.0.0.1:{http.server_port}/v1", []
        threading.Thread(target=http.serve_forever, args=[0.02], daemon=True).start()
        return http

    yield start
    for http in started:
        http.shutdown()
        http.server_close()


@pytest.fixture(scope="session")
def scripted():
    class Scripted:
        """Gives the replies in the order of the seeds, to steer the rollout loop."""

        def __init__(self, *replies):
            self.replies = replies
            self.prompts = []

        def count_tokens(self, messages):
            return len(messages[0]["content"])

        async def sample(self, messages, sampling, seed):
            self.prompts.append(messages[0]["content"])
            return Sample(self.replies[seed % len(self.replies)])

    return Scripted
