import asyncio
import json
import subprocess
import sys
import time

import psutil
import pytest
from aiohttp import ClientSession, web

from oprover.errors import UserError
from oprover.evolve.recipe import load_recipe
from oprover.policy.base import Sampling
from oprover.train.packing import Example
from oprover.train.scorer import Scoring
from oprover.train.settings import VllmSettings
from oprover.train.vllm.launch import check_launch, launched
from oprover.train.vllm.sampler import VllmSampler

# Longer than a block of vLLM's prefix cache.
QUESTION = [{"role": "user", "content": "xyz" * 50}]
SAMPLING = Sampling(max_tokens=6, temperature=0.7, top_p=1)


@pytest.fixture
def trainer(model, trainer_for):
    return trainer_for(model)


@pytest.fixture
def attach(relay, trainer, wait, tmp_path, monkeypatch):
    """Runs a scenario on a sampler that has the trainer's first weights."""
    monkeypatch.setattr("oprover.policy.http._RETRY_WAITS", (0, 0, 0))
    recipe = load_recipe(overrides=["model.precision=float32", "prover.max_prompt_tokens=384"])

    async def run(scenario, replicas):
        settings = VllmSettings(urls=relay.urls[:replicas])
        sampler = VllmSampler(settings, recipe.model, recipe.prover, trainer.ranks, tmp_path)
        async with sampler:
            await sampler.publish(trainer, version=0)
            return await scenario(sampler)

    return lambda scenario, replicas=1: wait(run(scenario, replicas))


def scale(trainer, factor):
    """An update that is the same on every machine."""
    for weight in trainer.model.network.parameters():
        weight.data *= factor


def test_samples_follow_the_updates(attach, relay, trainer):
    async def scenario(sampler):
        for version in (1, 2):
            await sampler.policy.sample(QUESTION, SAMPLING, 0)  # Fills the prefix cache.
            scale(trainer, 1.5)
            assert (await sampler.publish(trainer, version))["probe_gap"] < 0.01
            sample = await sampler.policy.sample(QUESTION, SAMPLING, 1)
            assert sample.version == version
            assert tuple(sample.prompt_ids) == trainer.model.chat.prompt(QUESTION)
            example = Example.of(sample.prompt_ids, sample.reply_ids)
            [expected] = trainer.log_probabilities([example], Scoring(0.7)).values()
            assert list(sample.log_probabilities) == pytest.approx(expected.tolist(), abs=0.01)

    attach(scenario)
    salts = [body["cache_salt"] for *_, body in relay.requests if "logprobs" in (body or {})]
    assert salts == ["weights-0", "weights-1", "weights-1", "weights-2"]


@pytest.mark.parametrize(
    ("factor", "cause"),
    [(3, "vllm.tolerance"), (1.01, "its own have not")],
    ids=["large", "small"],
)
def test_ignored_weights_stop_the_run(factor, cause, attach, relay, trainer):
    async def scenario(sampler):
        relay.intercept = lambda _, path: web.json_response() if "rpc" in path else None
        scale(trainer, factor)
        await sampler.publish(trainer, 1)

    with pytest.raises(UserError, match=f"did not take the new weights.*{cause}"):
        attach(scenario)


def test_no_reply_spans_an_update(attach, relay, trainer):
    async def scenario(sampler):
        early = asyncio.create_task(sampler.policy.sample(QUESTION, SAMPLING, 0))
        late = []

        def sample_during_the_update(_, path):
            if "pause" in path:
                assert early.done()
                late.append(asyncio.create_task(sampler.policy.sample(QUESTION, SAMPLING, 1)))

        relay.intercept = sample_during_the_update
        await sampler.publish(trainer, 1)
        return (await early).version, (await late[0]).version

    assert attach(scenario) == (0, 1)
    assert relay.requests[-1][2]["cache_salt"] == "weights-1"


@pytest.mark.parametrize("broken", ["a", "b"])
def test_a_failing_replica_loses_no_request(broken, attach, relay):
    async def scenario(sampler):
        relay.intercept = lambda replica, _: web.Response(status=503) if replica == broken else None
        return await sampler.policy.sample(QUESTION, SAMPLING, 0)

    assert attach(scenario, replicas=2).reply_ids


def test_a_fault_that_passes_is_retried(attach, relay):
    async def scenario(sampler):
        faults = iter([web.Response(status=502), web.Response(text="cut sho")])
        relay.intercept = lambda *_: next(faults, None)
        return await sampler.policy.sample(QUESTION, SAMPLING, 0)

    assert attach(scenario).reply_ids


def test_a_restarted_server_is_not_sampled(attach, relay):
    def restarted(_, path):
        fresh = web.json_response({"weight_version": "default"})
        return fresh if path == "/weight_info" else web.Response(status=502)

    async def scenario(sampler):
        relay.intercept = restarted
        await sampler.policy.sample(QUESTION, SAMPLING, 0)

    with pytest.raises(UserError, match="has lost its weights"):
        attach(scenario)


def test_a_long_prompt_leaves_a_short_reply(attach, relay):
    async def scenario(sampler):
        prompts = ([{"role": "user", "content": "z" * length}] for length in (492, 600))
        return [await sampler.policy.sample(prompt, SAMPLING, 0) for prompt in prompts]

    cut, empty = attach(scenario)
    assert len(cut.prompt_ids) + relay.requests[-1][2]["max_tokens"] == 512
    assert (empty.text, empty.truncated) == ("", True)


@pytest.mark.parametrize(
    ("route", "status", "reply", "cure"),
    [
        ("server_info", 404, {}, "VLLM_SERVER_DEV_MODE=1"),
        ("server_info", 200, {"vllm_config": {"model_config": {"logprobs_mode": "raw"}}}, "--log"),
        ("weight_checker", 200, {"checksums": {"model.embed_tokens.weight": ""}}, "--hf-overrides"),
    ],
    ids=["routes", "scores", "tied"],
)
def test_an_unfit_server_is_refused(route, status, reply, cure, attach, relay):
    relay.intercept = lambda _, path: (
        web.json_response(reply, status=status) if route in path else None
    )
    with pytest.raises(UserError, match=f"start it with {cure}"):
        attach(None)


@pytest.mark.parametrize(
    ("gpus", "cause"),
    [([[4], [4]], "twice"), ([[8]], "sees 8"), ([[3], [4]], "0 to 3"), ([[]], "0 to 3")],
)
def test_a_split_of_the_gpus_that_cannot_work_is_refused(gpus, cause):
    with pytest.raises(UserError, match=cause):
        check_launch(
            VllmSettings(command="true", gpus=gpus, transfer="nccl"), trainers=4, devices=8
        )


def test_a_server_that_fails_to_start_names_its_log(wait, tmp_path):
    async def start():
        async with ClientSession() as session:
            settings = VllmSettings(command="false")
            await launched(settings, (), [], tmp_path / "server.log", session).__aenter__()

    with pytest.raises(UserError, match=r"did not start: see .*server\.log"):
        wait(start())


def test_a_server_gets_its_own_gpus_and_dies_with_a_killed_run(tmp_path):
    command, log = tmp_path / "vllm", tmp_path / "log"
    command.write_text('#!/bin/sh\necho "$$ $CUDA_VISIBLE_DEVICES $RANK|$*"\nexec sleep 99\n')
    command.chmod(0o755)
    run = f"""
import asyncio, os, pathlib, aiohttp
from oprover.train.settings import VllmSettings
from oprover.train.vllm.launch import launched
async def start():
    os.environ.update(RANK="0", CUDA_VISIBLE_DEVICES="4,5,6,7")
    settings, log = VllmSettings(command="{command}"), pathlib.Path("{log}")
    await launched(settings, (2, 3), ["model"], log, aiohttp.ClientSession()).__aenter__()
asyncio.run(start())
"""
    with subprocess.Popen([sys.executable, "-c", run]) as parent:
        while parent.poll() is None and not (log.exists() and log.read_text()):
            time.sleep(0.1)
        (pid, gpus), arguments = (part.split() for part in log.read_text().split("|"))
        server = psutil.Process(int(pid))
        parent.kill()
    assert gpus == "6,7"
    assert {"--host=127.0.0.1", "--tensor-parallel-size=2"} <= set(arguments)
    assert not psutil.wait_procs([server], timeout=10)[1]


def test_the_loop_runs_on_a_real_server(pytestconfig, request, oprover, tmp_path):
    if not (command := pytestconfig.getoption("vllm")):
        pytest.skip("needs --vllm COMMAND")
    start = request.getfixturevalue("miniature")[0] / "checkpoints" / "warm_start"
    settings = [f"model.name={start}", f"vllm.command={command}", "iteration.gspo.steps=3"]
    settings += ["vllm.arguments=[--enforce-eager, --gpu-memory-utilization=0.3]"]
    result = oprover("train", "gspo", "miniature", *settings, "--output", tmp_path)
    assert result.returncode == 0, result.stderr
    steps = list(map(json.loads, (tmp_path / "metrics" / "gspo.jsonl").read_text().splitlines()))
    assert [step["updates"] for step in steps] == [1, 1, 1]
    assert all(step["sampler_kl"] < 0.01 and step["max_lag"] == 0 for step in steps)
