"""The loop on two processes under ZeRO-3, killed again and again."""

import json
import shutil
import time

import psutil
import pytest
import yaml
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

PREPARED = ("library", "index", "warm_start_lessons", "initial")
CHANGES = {
    "iterations": 1,
    "model": {"precision": "float32"},
    "cpt": {"tokens": 6 * 8 * 128, "learning_rate": 1e-5},
    "warm_start": {"sft": {"epochs": 0.1, "learning_rate": 1e-5}},
    "iteration": {
        "rollouts": {"rounds": 2},
        "sft": {"epochs": 1},
        "gspo": {"steps": 3, "ahead": 1, "theorems_per_step": 5},
    },
    "snapshots": {"every_seconds": 0, "keep": 2},
    "keep_checkpoints": 4,
    "trackers": ["tensorboard"],
}


def rows(run, name):
    return list(map(json.loads, (run / "metrics" / f"{name}.jsonl").read_text().splitlines()))


@pytest.fixture
def prepared(miniature, tmp_path):
    """Makes runs that have the miniature's library, and start from its warm start."""
    source, recipe = miniature[0], tmp_path / "recipe.yaml"
    recipe.write_text(yaml.safe_dump({"base": "miniature", **CHANGES}))
    steps = json.loads((source / "summary.json").read_text())["steps"]
    summary = {"format": 1, "stages": [], "steps": {name: steps[name] for name in PREPARED}}

    def make(name):
        run = tmp_path / name
        for part in ("corpus", "held_out", "lessons"):
            shutil.copytree(source / part, run / part)
        shutil.copytree(source / "checkpoints" / "warm_start", run / "checkpoints" / "initial")
        shutil.copy(recipe, run / "config.yaml")
        (run / "summary.json").write_text(json.dumps(summary))
        return run, [recipe, "--output", run]

    return make


def kill_when_there_is(path, launcher, whole_tree):
    while not path.exists():
        assert launcher.poll() is None, f"the run ended with no {path}"
        time.sleep(0.001)
    tree = psutil.Process(launcher.pid).children(recursive=True)
    ranks = psutil.Process(launcher.pid).children() if whole_tree else []
    for process in [*ranks, launcher]:
        process.kill()
    launcher.wait()
    assert not psutil.wait_procs(tree, timeout=20)[1]


def test_a_killed_run_resumes_and_trains_as_one_process_does(prepared, launch, oprover):
    run, arguments = prepared("killed")

    def start():
        return launch("zero3", "scripts/train.py", "evolve", *arguments)

    first = start()
    kill_when_there_is(run / "snapshots" / "cpt" / "000000003", first, whole_tree=False)
    assert len(list(run.glob("snapshots/cpt/0*"))) <= 3
    before = rows(run, "cpt")[:3]
    second = start()
    while not (run / "snapshots" / "iteration_1" / "000000001").exists():
        assert second.poll() is None
        time.sleep(0.01)
    kill_when_there_is(run / "snapshots" / "iteration_1" / ".partial", second, whole_tree=True)
    finished = json.loads((run / "summary.json").read_text())["steps"]
    assert start().wait() == 0

    assert finished.items() < json.loads((run / "summary.json").read_text())["steps"].items()
    assert rows(run, "cpt")[:3] == before  # With their times: they were not done again.
    gspo = rows(run, "iteration_1")
    assert [step["step"] for step in gspo] == [0, 1, 2]
    assert all(step["max_lag"] <= 1 and step["sampler_kl"] < 0.01 for step in gspo)
    assert not list(run.glob("snapshots/*"))
    kept = {folder.name for folder in run.glob("checkpoints/*")}
    assert kept == {"cpt", "warm_start", "iteration_1_sft", "iteration_1"}
    tracked = EventAccumulator(str(run / "trackers" / "oprover")).Reload().Tags()["scalars"]
    assert {"cpt/loss", "iteration_1/reward_round_1", "iteration_1/entropy"} <= set(tracked)

    alone, arguments = prepared("alone")
    assert oprover("train", "cpt", *arguments).returncode == 0
    for key in ("loss", "gradient_norm", "target_tokens"):
        expected = [step[key] for step in rows(alone, "cpt")]
        assert [step[key] for step in rows(run, "cpt")] == pytest.approx(expected, rel=1e-4)
    found, expected = (load_file(r / "checkpoints/cpt/model.safetensors") for r in (run, alone))
    assert all((found[name] - expected[name]).abs().mean() < 1e-7 for name in expected)
