"""A loopback server that passes requests on to a real vLLM, or answers as one once did."""

import itertools
import json
from contextlib import AsyncExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer

from oprover.train.settings import VllmSettings
from oprover.train.vllm import sampler
from oprover.train.vllm.launch import launched
from oprover.train.weights import collect_weights, write_model

RECORDINGS = Path(__file__).parents[1] / "data" / "vllm"


@pytest.fixture(scope="package")
def real_server(pytestconfig, wait, tmp_path_factory):
    """Starts one for a model, the first time that it is called."""
    stack, folder, urls = AsyncExitStack(), tmp_path_factory.mktemp("vllm"), []

    async def start(model):
        write_model(folder / "model", model, collect_weights(model.network, True), untied=True)
        settings = VllmSettings(command=pytestconfig.getoption("vllm"))
        options = [str(folder / "model"), "--dtype=float32", "--max-model-len=512"]
        options += ["--served-model-name=policy", "--enforce-eager", "--gpu-memory-utilization=0.3"]
        session = await stack.enter_async_context(ClientSession())
        server = launched(settings, (), options, folder / "server.log", session)
        urls.append((await stack.enter_async_context(server)).url)

    def url_for(model):
        if not urls:
            wait(start(model))
        return urls[0]

    yield url_for
    wait(stack.aclose())


class Relay:
    def __init__(self, real_url, exchanges, scrub):
        self.exchanges = exchanges
        self.requests = []
        self.intercept = lambda replica, path: None
        """A test's chance to answer in the server's place."""
        self._real_url, self._scrub = real_url, scrub

    async def handle(self, request):
        text = await request.text()
        replica, path = request.path_qs[1], request.path_qs[2:]
        asked = [request.method, path, json.loads(self._scrub(text) or "null")]
        self.requests.append((replica, *asked[1:]))
        if (answer := self.intercept(replica, path)) is not None:
            return answer
        if self._real_url:
            return web.json_response(await self._forward(asked, json.loads(text or "null")))
        for exchange in self.exchanges:
            if exchange["request"] == asked:
                self.exchanges.remove(exchange)
                return web.json_response(exchange["reply"])
        return web.Response(status=400, text=f"no real server was asked {asked}")

    async def _forward(self, asked, body):
        async with ClientSession(self._real_url, raise_for_status=True) as session:
            response = await session.request(asked[0], asked[1], json=body)
            reply = json.loads(self._scrub(await response.text()) or "null")
        if asked[1].startswith("/server_info"):  # The rest describes the machine.
            mode = reply["vllm_config"]["model_config"]["logprobs_mode"]
            reply = {"vllm_config": {"model_config": {"logprobs_mode": mode}}}
        self.exchanges.append({"request": asked, "reply": reply})
        return reply


@pytest.fixture
def relay(request, real_server, model, wait, tmp_path, monkeypatch):
    """Its `urls` are two replicas, with the one server behind both."""
    names = (SimpleNamespace(hex=f"weights-{number}") for number in itertools.count())
    monkeypatch.setattr(sampler, "uuid", SimpleNamespace(uuid4=names.__next__))
    recording = RECORDINGS / f"{request.node.name.removeprefix('test_')}.jsonl"

    def scrub(text):
        return text.replace(str(tmp_path), "RUN").replace(str(tmp_path.parent), "")

    if request.config.getoption("vllm"):
        relay = Relay(real_server(model), [], scrub)
    else:
        relay = Relay(None, list(map(json.loads, recording.read_bytes().splitlines())), scrub)
    app = web.Application()
    app.router.add_route("*", "/{replica:[ab]}{path:/.*}", relay.handle)
    server = TestServer(app, host="127.0.0.1")
    wait(server.start_server())
    relay.urls = tuple(str(server.make_url(f"/{replica}")) for replica in "ab")
    yield relay
    wait(server.close())
    if request.config.getoption("record"):
        RECORDINGS.mkdir(exist_ok=True)
        recording.write_text("".join(json.dumps(one) + "\n" for one in relay.exchanges))
